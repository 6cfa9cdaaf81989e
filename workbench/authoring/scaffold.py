"""The files of a new project: a plugin kind's template, and support files for other editors."""

import json
import re
from pathlib import Path

from workbench.authoring.editor_definitions import lua_definitions, with_hook_types
from workbench.project.folder import read_folder
from workbench.project.project_settings import SETTINGS_FILE, ProjectSettings
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.json_schema import json_schema
from workbench.slurm.declarations import PluginDeclaration
from workbench.slurm.releases import DEFAULT_RELEASE, Behaviour, parse_release

# The folder is hidden, so a run does not read it as part of the project.
EDITOR_FOLDER = ".workbench"
SCHEMA_LINE = f"# yaml-language-server: $schema={EDITOR_FOLDER}/scenario.schema.json"
_NO_SETTINGS = ProjectSettings()
_HOOK_TYPES_PLUGIN = Path(__file__).with_name("hook_types_plugin.lua")


def project_files(
    template: Path, declaration: PluginDeclaration, settings: ProjectSettings = _NO_SETTINGS
) -> dict[str, bytes]:
    files, _ = read_folder(template)
    for name in files:
        if name.endswith(SCENARIO_SUFFIX):
            files[name] = f"{SCHEMA_LINE}\n".encode() + files[name]
    in_release = declaration.for_release(parse_release(settings.slurm or DEFAULT_RELEASE.name))
    if settings.slurm:
        files = _adapt_to_release(files, in_release)
    files[declaration.script] = with_hook_types(files[declaration.script].decode(), in_release).encode()
    if settings != _NO_SETTINGS:
        files[SETTINGS_FILE] = settings.to_yaml()
    return files | editor_files(declaration, settings)


def _adapt_to_release(files: dict[str, bytes], declaration: PluginDeclaration) -> dict[str, bytes]:
    """Give the template's hooks the parameters that the release passes, and set the defaults that differ."""
    script, conf = files[declaration.script].decode(), files["slurm.conf"]
    for hook in declaration.hooks:
        if declaration.release.missing_names(hook.name):
            params = ", ".join(param.name for param in hook.params)
            script = re.sub(rf"function {hook.name}\(.*?\)", f"function {hook.name}({params})", script)
    if not declaration.release.has(Behaviour.DEFAULT_SELECT_IS_CONS_TRES):
        conf = conf.replace(b"SelectTypeParameters", b"SelectType=select/cons_tres\nSelectTypeParameters")
    return files | {declaration.script: script.encode(), "slurm.conf": conf}


def editor_files(
    declaration: PluginDeclaration, settings: ProjectSettings = _NO_SETTINGS, with_plugin: bool = False
) -> dict[str, bytes]:
    """Return the files for language servers. The plugin is for scripts that have no `---@type` comments."""
    release = parse_release(settings.slurm or DEFAULT_RELEASE.name)
    declaration.check_exists_in(release)
    declaration = declaration.for_release(release)
    luarc = {
        "runtime.version": f"Lua {settings.lua or '5.4'}",
        "workspace.library": [EDITOR_FOLDER],
        # A local function gets the types of the arguments that hooks pass to it.
        "type.inferParamType": True,
        # Hooks must be global functions, because that is where Slurm looks for them.
        "diagnostics.disable": ["lowercase-global", "duplicate-set-field"],
    }
    texts = {}
    if with_plugin:
        plugin = luarc["runtime.plugin"] = f"{EDITOR_FOLDER}/{_HOOK_TYPES_PLUGIN.name}"
        texts[plugin] = _HOOK_TYPES_PLUGIN.read_text("utf-8")
    texts |= {
        ".luarc.json": json.dumps(luarc, indent=2) + "\n",
        f"{EDITOR_FOLDER}/{declaration.kind}.d.lua": lua_definitions(declaration),
        f"{EDITOR_FOLDER}/scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }
    return {name: text.encode() for name, text in texts.items()}
