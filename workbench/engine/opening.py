"""From a path that the user names to the `Setup` of a run."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from workbench.engine.bare import SCRIPT_ENDINGS, bare_setup, folder_setup, kind_of, script_in
from workbench.engine.plan import Plan, scripts_in
from workbench.plugins.kind import BARE_SCENARIO, PluginKind
from workbench.project.folder import read_beside, read_file, read_folder
from workbench.project.limits import MAX_FOLDER_DEPTH
from workbench.project.scenario import SUFFIX
from workbench.project.text import suggest
from workbench.trace.model import LuaVersion, Setup
from workbench.trace.problems import BadInput, Problem

_DEFAULT_LUA: LuaVersion = "5.4"


def find_scenarios(path: Path) -> list[Path]:
    """Every scenario under a folder; for a file, or a folder that has none, the path itself."""
    _check_exists(path)
    found = []
    for folder, folders, names in os.walk(path):
        deep = len(Path(folder).relative_to(path).parts) >= MAX_FOLDER_DEPTH
        folders[:] = [] if deep else [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name.endswith(SUFFIX) and not name.startswith(".")]
    return sorted(found) or [path]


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
        setup, seed=own.seed or 0 if seed is None else seed, lua=lua or own.lua or _DEFAULT_LUA
    )


def lint_path(path: Path, lua: LuaVersion | None = None) -> dict[str, list[Problem]]:
    """The findings in each plugin script of a project, or in a bare one, that need no run."""
    from workbench.findings import lint

    _check_exists(path)
    version = lua or _DEFAULT_LUA
    scripts: list[tuple[PluginKind, str]]
    if _is_script(path):
        name, files, links = _script_and_neighbours(path)
        scripts = [(kind_of(name, files, links, version), name)]
    else:
        setup = open_path(path, lua=lua)
        files, version = setup.files, setup.lua
        scripts = [
            (kind, file) for kind, file in scripts_in(files) if file in files and file not in setup.made_up
        ]
        if not scripts and (file := script_in(files)):
            scripts = [(kind_of(file, files, setup.links, version), file)]
    return {
        file: lint(file, files[file], kind.declaration, version, files, kind.rules) for kind, file in scripts
    }


def _storable(name: str) -> str:
    """A file's name need not be UTF-8, as a trace's text must."""
    return os.fsencode(name).decode(errors="replace")


def _script_and_neighbours(path: Path) -> tuple[str, dict[str, bytes], dict[str, str]]:
    files, links = read_beside(path)
    files[_storable(path.name)] = files.pop(path.name)
    return _storable(path.name), files, links


def _check_exists(path: Path) -> None:
    if not os.path.exists(path):
        raise BadInput("There is no such file or folder.", str(path))


def _is_script(path: Path) -> bool:
    if path.is_dir() or path.name.lower().endswith((".yaml", ".yml", ".conf")):
        return False
    if path.name.lower().endswith(SCRIPT_ENDINGS) or ".lua." in path.name.lower():
        return True
    raise BadInput(
        "This is neither a scenario nor a Lua script.",
        str(path),
        fix=f"Name a project folder, a NAME{SUFFIX} or a .lua file.",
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
    scenarios = [file for file in files if file.endswith(SUFFIX) and "/" not in file and file[0] != "."]
    if name is None or (name == BARE_SCENARIO and name not in files):
        return scenarios[0] if scenarios else None
    for file in (name + SUFFIX, name):
        if file in files:
            return file
    raise BadInput(f"The project has no scenario `{name}`.", str(folder), fix=suggest(name, scenarios))
