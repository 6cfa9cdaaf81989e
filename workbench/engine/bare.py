"""A project made up around a script that has none, or steps for a project that has no scenario."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from workbench.engine.neighbours import belonging
from workbench.engine.plan import one_job_each, read_conf, scripts_in
from workbench.engine.probe import probe
from workbench.findings.script_kind import KindMatch, match_kind
from workbench.plugins import KINDS
from workbench.plugins.kind import BARE_SCENARIO, PluginKind
from workbench.project.scenario_names import is_scenario_file
from workbench.project.scripts import SCRIPT_ENDINGS
from workbench.project.settings import CONFIGURATION, PROJECT_ROOT
from workbench.trace.model import LuaVersion, Setup
from workbench.trace.problems import BadInput


def bare_setup(
    script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion, modules: Iterable[str] = ()
) -> Setup:
    """Of the other files it keeps `modules`, and those that the scripts name."""
    files, links = belonging([script, *modules], files, links)
    kind = kind_of(script, files, links, lua)
    made_up = kind.bare_project(script, files[script])
    files |= {name: text.encode() for name, text in made_up.items()}
    links = {name: target for name, target in links.items() if name not in made_up}
    usual = kind.declaration.script  # Most kinds load no file of another name.
    usual_is_wanted = usual not in made_up and (kind, usual) in scripts_in(files)
    if usual_is_wanted and script != usual:
        files.pop(usual, None)
        links[usual] = script
    return Setup(script, files, BARE_SCENARIO, links=links, made_up=tuple(made_up))


def folder_setup(folder: Path, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> Setup:
    configured = any(name in files for name in CONFIGURATION)
    if not (configured and (scripts_in(files) or not read_conf(files))) and (script := script_in(files)):
        return bare_setup(script, files, links, lua, [name for name in files if name.endswith(".lua")])
    if not configured:
        below = next(filter(is_scenario_file, files), None)
        fix = f"Name one of the projects in it, such as {folder / below}." if below else ""
        message = "This folder has no scenario, slurm.conf or plugin script."
        raise BadInput(message, str(folder), fix=fix or "`slurm-workbench new KIND DIR` makes a project.")
    files = files | {BARE_SCENARIO: one_job_each(files).encode()}
    return Setup(folder.name, files, BARE_SCENARIO, links=links, made_up=(BARE_SCENARIO,))


def script_in(files: Mapping[str, bytes]) -> str | None:
    """The file at the top of a project that looks most like a plugin script."""
    scores = {
        name: max(match_kind(kind.declaration, name, files[name]) for kind in KINDS)
        for name in files
        if name.endswith(SCRIPT_ENDINGS) and "/" not in name
    }
    return max(scores, key=lambda name: scores[name], default=None)


def kind_of(script: str, files: dict[str, bytes], links: dict[str, str], lua: LuaVersion) -> PluginKind:
    """Detect the kind of a file that the user gave as a script. For such a file, even a hint is enough."""

    def match(kind: PluginKind, defined: Collection[str] = ()) -> KindMatch:
        return match_kind(kind.declaration, script, files[script], defined)

    loaded = probe(Setup(script, files, "", lua=lua, links=links), script, max(KINDS, key=match))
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
