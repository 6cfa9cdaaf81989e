"""The files of a new project: a plugin kind's template, and support files for other editors."""

import json
from pathlib import Path

from workbench.authoring.editor_definitions import lua_definitions
from workbench.project.folder import read_folder
from workbench.project.project_settings import SETTINGS_FILE, ProjectSettings
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.json_schema import json_schema
from workbench.slurm.declarations import PluginDeclaration
from workbench.slurm.releases import DEFAULT_RELEASE, parse_release

# The folder is hidden, so a run does not read it as part of the project.
EDITOR_FOLDER = ".workbench"
SCHEMA_LINE = f"# yaml-language-server: $schema={EDITOR_FOLDER}/scenario.schema.json"
_NO_SETTINGS = ProjectSettings()


def project_files(
    template: Path, declaration: PluginDeclaration, settings: ProjectSettings = _NO_SETTINGS
) -> dict[str, bytes]:
    files, _ = read_folder(template)
    for name in files:
        if name.endswith(SCENARIO_SUFFIX):
            files[name] = f"{SCHEMA_LINE}\n".encode() + files[name]
    if settings != _NO_SETTINGS:
        files[SETTINGS_FILE] = settings.to_yaml()
    return files | editor_files(declaration, settings)


def editor_files(
    declaration: PluginDeclaration, settings: ProjectSettings = _NO_SETTINGS
) -> dict[str, bytes]:
    declaration = declaration.for_release(parse_release(settings.slurm or DEFAULT_RELEASE.name))
    luarc = {
        "runtime.version": f"Lua {settings.lua or '5.4'}",
        "workspace.library": [EDITOR_FOLDER],
        # Hooks must be global functions, because that is where Slurm looks for them.
        "diagnostics.disable": ["lowercase-global", "duplicate-set-field"],
    }
    texts = {
        ".luarc.json": json.dumps(luarc, indent=2) + "\n",
        f"{EDITOR_FOLDER}/{declaration.kind}.d.lua": lua_definitions(declaration),
        f"{EDITOR_FOLDER}/scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }
    return {name: text.encode() for name, text in texts.items()}
