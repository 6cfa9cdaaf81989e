"""From a path that the user names to the `Setup` of a run."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from workbench.engine.bare import bare_setup, folder_setup, kind_of, script_in
from workbench.engine.plan import Plan, is_project_path, scripts_in
from workbench.findings import lint
from workbench.plugins import KINDS
from workbench.plugins.kind import BARE_SCENARIO, PluginKind
from workbench.project.folder import no_such_path, read_beside, read_file, read_folder
from workbench.project.limits import MAX_FOLDER_DEPTH
from workbench.project.resources import read_resources
from workbench.project.scenario_names import SCENARIO_SUFFIX, SCENARIO_SUFFIXES, is_scenario_file
from workbench.project.scripts import SCRIPT_ENDINGS, TEMPLATE_ENDINGS, file_at, namesakes
from workbench.project.settings import CONFIGURATION
from workbench.project.slurm_conf import read_slurm_conf
from workbench.trace.file import is_trace
from workbench.trace.model import LuaVersion, Setup
from workbench.trace.problems import BadInput, Problem
from workbench.util.text import suggest_choice

_DEFAULT_LUA: LuaVersion = "5.4"


def find_scenarios(path: Path) -> list[Path]:
    """Every scenario under a folder. If it has none: the outermost projects in it, or the path itself."""
    _check_exists(path)
    scenarios: list[Path] = []
    others: list[Path] = []
    for walked, folders, names in os.walk(path):
        folder = Path(walked)
        deep = len(folder.relative_to(path).parts) >= MAX_FOLDER_DEPTH
        folders[:] = [] if deep else [name for name in folders if not name.startswith(".")]
        scenarios += [folder / name for name in names if is_scenario_file(name)]
        if scenarios or any(folder.is_relative_to(it) for it in others):
            continue
        scripts = [name for kind in KINDS for name in namesakes(kind.declaration.script, names)]
        if set(names) & set(CONFIGURATION) or (folder == path and scripts):
            others.append(folder)
        else:
            others += [folder / name for name in scripts]
    return sorted(scenarios or others or [path])


def folder_of(path: Path) -> Path:
    path = Path(os.path.abspath(path))
    return path if path.is_dir() else path.parent


def open_path(
    path: Path, scenario: str | None = None, seed: int | None = None, lua: LuaVersion | None = None
) -> Setup:
    """`scenario` picks one of a project's. `seed` and `lua` win over the scenario's own."""
    _check_exists(path)
    if _is_script(path):
        setup = bare_setup(*_script_and_neighbours(path), lua or _DEFAULT_LUA)
    else:
        setup = _project_setup(path, scenario, lua or _DEFAULT_LUA)
    setup = structs.replace(setup, name=_storable(setup.name))
    own = Plan(setup).scenario
    return structs.replace(
        setup,
        links=setup.links | _template_links(setup, own.machine.mounts),
        seed=own.seed or 0 if seed is None else seed,
        lua=lua or own.lua or _DEFAULT_LUA,
    )


def _template_links(setup: Setup, mounts: Mapping[str, str]) -> dict[str, str]:
    """A script that the project lacks is its one template of that name, such as src/job_submit.lua.in."""
    links = {}
    for _, script in scripts_in(setup.files):
        if is_project_path(script) and not file_at(script, setup, mounts):
            match namesakes(script, setup.files):
                case [only] if only.endswith(TEMPLATE_ENDINGS):
                    links[script] = posixpath.relpath(f"/{only}", posixpath.dirname(f"/{script}"))
    return links


def lint_path(path: Path, lua: LuaVersion | None = None) -> dict[str, list[Problem]]:
    """The findings in each plugin script of a project, or in a bare one, that need no run."""
    _check_exists(path)
    version = lua or _DEFAULT_LUA
    scripts: list[tuple[PluginKind, str]]
    if _is_script(path):
        name, files, links = _script_and_neighbours(path)
        scripts = [(kind_of(name, files, links, version), name)]
    else:
        setup = open_path(path, lua=lua)
        files, version = setup.files, setup.lua
        scripts = _scripts_to_lint(setup)
    return {
        file: lint(file, files[file], kind.declaration, version, files, kind.rules) for kind, file in scripts
    }


def _scripts_to_lint(setup: Setup) -> list[tuple[PluginKind, str]]:
    """Those that the configuration loads, and for each other kind those that have its usual name."""
    files, mounts = setup.files, Plan(setup).scenario.machine.mounts
    read_resources(files, read_slurm_conf(files))  # What slurmctld would refuse must not pass.
    scripts = [
        (kind, file)
        for kind, path in scripts_in(files)
        if (file := file_at(path, setup, mounts)) and file not in setup.made_up
    ]
    for kind in KINDS:
        if all(kind is not loaded for loaded, _ in scripts):
            scripts += [(kind, file) for file in namesakes(kind.declaration.script, files)]
    if not scripts and (file := script_in(files)):
        scripts = [(kind_of(file, files, setup.links, setup.lua), file)]
    if not scripts:
        raise BadInput("This project has no plugin script.", setup.name, fix="Name the .lua file itself.")
    return scripts


def _storable(name: str) -> str:
    """A file's name need not be UTF-8, as a trace's text must."""
    return os.fsencode(name).decode(errors="replace")


def _script_and_neighbours(path: Path) -> tuple[str, dict[str, bytes], dict[str, str]]:
    files, links = read_beside(path)
    files[_storable(path.name)] = files.pop(path.name)
    return _storable(path.name), files, links


def _check_exists(path: Path) -> None:
    if not os.path.exists(path):
        raise no_such_path(path)


def _is_script(path: Path) -> bool:
    if path.is_dir() or path.name.lower().endswith((".yaml", ".yml", ".conf")):
        return False
    if path.name.lower().endswith(SCRIPT_ENDINGS) or ".lua." in path.name.lower():
        return True
    if is_trace(path):
        fix = "Use `slurm-workbench trace show` or `trace replay`, or open it in the window."
        raise BadInput("This is a trace.", str(path), fix=fix)
    raise BadInput(
        "This is neither a scenario nor a Lua script.",
        str(path),
        fix=f"Name a project folder, a NAME{SCENARIO_SUFFIX} or a .lua file.",
    )


def _project_setup(path: Path, scenario: str | None, lua: LuaVersion) -> Setup:
    folder = folder_of(path)
    files, links = read_folder(folder)
    if not path.is_dir() and not path.name.endswith((".conf", "resources.yaml")):
        files[_storable(path.name)] = read_file(path)
        links.pop(path.name, None)
        scenario = scenario or _storable(path.name)
    if scenario := _chosen(scenario, files, folder):
        return Setup(folder.name, files, scenario, links=links)
    return folder_setup(folder, files, links, lua)


def _chosen(name: str | None, files: Mapping[str, bytes], folder: Path) -> str | None:
    scenarios = [file for file in files if is_scenario_file(file) and "/" not in file]
    if name is None or (name == BARE_SCENARIO and name not in files):
        return scenarios[0] if scenarios else None
    for file in (*(name + suffix for suffix in SCENARIO_SUFFIXES), name):
        if file in files:
            return file
    raise BadInput(f"The project has no scenario `{name}`.", str(folder), fix=suggest_choice(name, scenarios))
