"""A project made up around a script that has none, or steps for a project that has no scenario."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from workbench.engine.loading.plan import configured_scripts, default_scenario, read_conf
from workbench.engine.loading.probe import probe_script
from workbench.engine.loading.script_dependencies import referenced_files
from workbench.findings.script_kind import KindMatch, match_kind
from workbench.plugins import KINDS
from workbench.plugins.kind import DEFAULT_SCENARIO, PluginKind
from workbench.project.scenario.file_names import is_scenario_file
from workbench.project.script_paths import SCRIPT_SUFFIXES
from workbench.project.settings import CONFIG_FILES, PROJECT_ROOT
from workbench.trace.model import LuaVersion, Setup
from workbench.util.problems import BadInput


def setup_for_script(
    script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion, modules: Iterable[str] = ()
) -> Setup:
    """Of the other files it keeps `modules`, and those that the scripts name."""
    files, links = referenced_files([script, *modules], files, links)
    kind = detect_kind(script, files, links, lua)
    made_up = kind.default_project(script, files[script])
    files |= {name: text.encode() for name, text in made_up.items()}
    links = {name: target for name, target in links.items() if name not in made_up}
    usual = kind.declaration.script  # Most kinds load no file of another name.
    usual_is_wanted = usual not in made_up and (kind, usual) in configured_scripts(files)
    if usual_is_wanted and script != usual:
        files.pop(usual, None)
        links[usual] = script
    return Setup(script, files, DEFAULT_SCENARIO, links=links, made_up=tuple(made_up))


def setup_for_folder(folder: Path, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> Setup:
    configured = any(name in files for name in CONFIG_FILES)
    if not (configured and (configured_scripts(files) or not read_conf(files))) and (
        script := find_plugin_script(files)
    ):
        return setup_for_script(script, files, links, lua, [name for name in files if name.endswith(".lua")])
    if not configured:
        below = next(filter(is_scenario_file, files), None)
        fix = f"Name one of the projects in it, such as {folder / below}." if below else ""
        message = "This folder has no scenario, slurm.conf or plugin script."
        raise BadInput(message, str(folder), fix=fix or "`slurm-workbench new KIND DIR` makes a project.")
    files = files | {DEFAULT_SCENARIO: default_scenario(files).encode()}
    return Setup(folder.name, files, DEFAULT_SCENARIO, links=links, made_up=(DEFAULT_SCENARIO,))


def find_plugin_script(files: Mapping[str, bytes]) -> str | None:
    """The file at the top of a project that looks most like a plugin script."""
    scores = {
        name: max(match_kind(kind.declaration, name, files[name]) for kind in KINDS)
        for name in files
        if name.endswith(SCRIPT_SUFFIXES) and "/" not in name
    }
    return max(scores, key=lambda name: scores[name], default=None)


def detect_kind(script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> PluginKind:
    """Detect the kind of a file that the user gave as a script. For such a file, even a hint is enough."""

    def match(kind: PluginKind, defined: Collection[str] = ()) -> KindMatch:
        return match_kind(kind.declaration, script, files[script], defined)

    loaded = probe_script(Setup(script, files, "", lua=lua, links=links), script, max(KINDS, key=match))
    best = max(KINDS, key=lambda kind: match(kind, loaded.hooks))
    if any(match(best, loaded.hooks)):
        return best
    if failure := loaded.failure:
        line = failure.place.line if failure.place and failure.place.file == script else None
        if b"\0" in files[script]:
            raise BadInput("This file is not text.", script, fix="Save the script's source as UTF-8.")
        why = failure.message.removeprefix(f"{PROJECT_ROOT}/{script}:{line}: ")
        raise BadInput(f"The script does not load: {why}", script, line, "Correct it at or before this line.")
    firsts = ", ".join(kind.declaration.hooks[0].name for kind in KINDS)
    raise BadInput(
        "The script defines no hook of any Slurm plugin.", script, 1, f"Hooks have names like {firsts}."
    )
