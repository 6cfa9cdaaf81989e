"""The files of a new project: a plugin kind's template, and support files for other editors."""

import json
from pathlib import Path

from workbench.authoring.editor_definitions import lua_definitions
from workbench.project.folder import read_folder
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.json_schema import json_schema
from workbench.slurm.declarations import PluginDeclaration

# The folder is hidden, so a run does not read it as part of the project.
EDITOR_FOLDER = ".workbench"
SCHEMA_LINE = f"# yaml-language-server: $schema={EDITOR_FOLDER}/scenario.schema.json"


def project_files(template: Path, declaration: PluginDeclaration) -> dict[str, bytes]:
    files, _ = read_folder(template)
    for name in files:
        if name.endswith(SCENARIO_SUFFIX):
            files[name] = f"{SCHEMA_LINE}\n".encode() + files[name]
    return files | editor_files(declaration)


def editor_files(declaration: PluginDeclaration) -> dict[str, bytes]:
    settings = {
        "runtime.version": "Lua 5.4",
        "workspace.library": [EDITOR_FOLDER],
        # Hooks must be global functions, because that is where Slurm looks for them.
        "diagnostics.disable": ["lowercase-global", "duplicate-set-field"],
    }
    texts = {
        ".luarc.json": json.dumps(settings, indent=2) + "\n",
        f"{EDITOR_FOLDER}/{declaration.kind}.d.lua": lua_definitions(declaration),
        f"{EDITOR_FOLDER}/scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }
    return {name: text.encode() for name, text in texts.items()}
