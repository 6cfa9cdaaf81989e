"""Generates a project for a standalone script, or a scenario for a project that has none."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec import structs

from workbench.engine.loading.plan import (
    configured_scripts,
    default_scenario,
    files_for_default_steps,
    read_conf,
)
from workbench.engine.loading.probe import probe_script
from workbench.engine.loading.script_dependencies import referenced_files
from workbench.engine.loading.unread_links import unread_links
from workbench.engine.loading.unrendered_scripts import check_is_rendered
from workbench.findings.lua_versions import syntax_slip_fix
from workbench.findings.script_kind import KindMatch, match_kind
from workbench.plugins import KINDS
from workbench.plugins.kind import DEFAULT_SCENARIO, PluginKind
from workbench.project.folder import read_file
from workbench.project.project_settings import SETTINGS_FILE
from workbench.project.scenario.file_names import is_scenario_file
from workbench.project.script_paths import SCRIPT_SUFFIXES
from workbench.project.settings import CONFIG_FILES, PROJECT_ROOT
from workbench.project.templates import file_or_template
from workbench.trace.model import LuaVersion, Setup
from workbench.util.problems import BadInput
from workbench.util.symlinks import path_inside


def setup_for_script(
    script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion, modules: Iterable[str] = ()
) -> Setup:
    """Generate a project around a script. Of the other files, keep only `modules` and referenced ones."""
    check_is_rendered(script, files)
    settings_link = {name: target for name, target in links.items() if name == SETTINGS_FILE}
    files, links = referenced_files([script, *modules], files, links)
    links |= settings_link  # The run then reports that it did not use these settings.
    kind = detect_kind(script, files, links, lua)
    generated = kind.default_project(script, files[script])
    files |= {name: text.encode() for name, text in generated.items()}
    links = {name: target for name, target in links.items() if name not in generated}
    standard_name = kind.declaration.script  # Most plugins only load a script that has this name.
    if standard_name not in (script, *generated) and (kind, standard_name) in configured_scripts(files):
        files.pop(standard_name, None)
        links[standard_name] = script
    return Setup(script, files, DEFAULT_SCENARIO, links=links, generated_files=tuple(generated))


def setup_for_folder(folder: Path, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> Setup:
    """Return the setup for a folder that has no scenario."""
    configured = any(name in files for name in CONFIG_FILES)
    for name in unread_links(links):  # Otherwise generated files would silently take their place.
        if name == "slurm.conf" or not (configured or find_plugin_script(files)):
            read_file(path_inside(folder, name))  # This raises the error for an outside or a broken link.
    conf = read_conf(files) if configured else None
    # A placeholder or a missing include may be what enables the script.
    may_enable_script = not configured or (conf and conf.is_incomplete and not configured_scripts(files))
    if may_enable_script and (script := find_plugin_script(files)):
        modules = [name for name in files if name.endswith(".lua")]
        setup = setup_for_script(script, files, links, lua, modules)
        return structs.replace(setup, replaced_conf=file_or_template("slurm.conf", files) or "")
    if not configured:
        nested = next(filter(is_scenario_file, files), None)
        fix = "Create a project with `slurm-workbench new KIND DIR`."
        if nested:
            fix = f"Specify one of the projects in it, such as {folder / nested}."
        raise BadInput("This folder has no scenario, slurm.conf or plugin script.", str(folder), fix=fix)
    generated = files_for_default_steps(files)
    generated[DEFAULT_SCENARIO] = default_scenario(files | generated).encode()
    links = {name: target for name, target in links.items() if name not in generated}
    return Setup(
        folder.name, files | generated, DEFAULT_SCENARIO, links=links, generated_files=tuple(generated)
    )


def find_plugin_script(files: Mapping[str, bytes]) -> str | None:
    """Return the file in the project's top folder that looks most like a plugin script."""
    scores = {
        name: max(match_kind(kind.declaration, name, files[name]) for kind in KINDS)
        for name in files
        if name.endswith(SCRIPT_SUFFIXES) and "/" not in name
    }
    return max(scores, key=lambda name: scores[name], default=None)


def detect_kind(script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> PluginKind:
    """Detect the plugin kind of a file that the user gave as a script. Even a weak match is accepted."""

    def match(kind: PluginKind, defined: Collection[str] = ()) -> KindMatch:
        return match_kind(kind.declaration, script, files[script], defined)

    loaded = probe_script(Setup(script, files, "", lua=lua, links=links), script, max(KINDS, key=match))
    # If the script has hooks of several kinds, its name says which plugin loads it.
    matches = [(kind, match(kind, loaded.hooks)) for kind in KINDS]
    best, _ = max(matches, key=lambda pair: (pair[1].has_usual_name and pair[1].hooks_defined > 0, pair[1]))
    if any(match(best, loaded.hooks)):
        return best
    if failure := loaded.failure:
        line = failure.place.line if failure.place and failure.place.file == script else None
        if b"\0" in files[script]:
            raise BadInput("This is not a text file.", script, fix="Save the script's source code as UTF-8.")
        error = failure.message.removeprefix(f"{PROJECT_ROOT}/{script}:{line}: ")
        fix = syntax_slip_fix(files[script], lua) or "Correct the error at or before this line."
        raise BadInput(f"The script does not load: {error}", script, line, fix)
    examples = ", ".join(kind.declaration.hooks[0].name for kind in KINDS)
    fix = f"Define a hook, for example one of these: {examples}."
    raise BadInput("The script does not define a hook of any Slurm plugin.", script, 1, fix)
