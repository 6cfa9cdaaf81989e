"""Opens the scenario, project folder or standalone script that the user specifies."""

import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import structs

from workbench.engine.loading.default_project import (
    detect_kind,
    find_plugin_script,
    setup_for_folder,
    setup_for_script,
)
from workbench.engine.loading.plan import RunPlan, configured_scripts, is_project_path
from workbench.engine.loading.unread_links import unread_link_problem, unread_links
from workbench.engine.loading.unrendered_scripts import check_is_rendered, template_warnings
from workbench.findings import lint
from workbench.plugins import KINDS
from workbench.plugins.kind import DEFAULT_SCENARIO, PluginKind
from workbench.project.conf.resources_yaml import read_resources
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.folder import missing_path_error, read_file, read_folder, read_script_and_nearby_files
from workbench.project.project_settings import SETTINGS_FILE, read_project_settings
from workbench.project.scenario.file_names import SCENARIO_SUFFIX, SCENARIO_SUFFIXES, is_scenario_file
from workbench.project.script_paths import (
    SCRIPT_SUFFIXES,
    files_named_like,
    project_file_at,
)
from workbench.project.settings import CONFIG_FILES
from workbench.project.templates import TEMPLATE_SUFFIXES, installed_name
from workbench.slurm.releases import DEFAULT_RELEASE, parse_release
from workbench.trace.file import is_trace
from workbench.trace.model import LuaVersion, Setup
from workbench.util.input_limits import MAX_FOLDER_DEPTH
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.symlinks import OUTSIDE_LINK_FIX, is_inside, outside_link_error
from workbench.util.text import suggest_choice

_DEFAULT_LUA: LuaVersion = "5.4"
_NAMED_LINK_FIX = f"{OUTSIDE_LINK_FIX} If you trust the link, give its own path on the command line."


def find_scenarios(path: Path, on_refused: Callable[[Path, Problem], object] | None = None) -> list[Path]:
    """Return every scenario under a folder, or else the outermost projects in it, or else the path.

    A link that leads out of its project is passed to `on_refused`, or else raises BadInput. It is accepted
    if its target was found too, as when several projects share a scenario.
    """
    _check_exists(path)
    found = _search_folder(path)
    real_files = {os.path.realpath(file) for file in found if not file.is_symlink()}
    accepted = []
    for file in found:
        if file == path or is_inside(file, file.parent) or os.path.realpath(file) in real_files:
            accepted.append(file)
            continue
        error = outside_link_error(file, _NAMED_LINK_FIX)
        if on_refused is None:
            raise error
        on_refused(file, error.problem)
    return accepted


def _search_folder(path: Path) -> list[Path]:
    scenarios: list[Path] = []
    projects: list[Path] = []
    for walked, folders, names in os.walk(path):
        folder = Path(walked)
        too_deep = len(folder.relative_to(path).parts) >= MAX_FOLDER_DEPTH
        folders[:] = [] if too_deep else [name for name in folders if not name.startswith(".")]
        scenarios += [folder / name for name in names if is_scenario_file(name)]
        if scenarios or any(folder.is_relative_to(project) for project in projects):
            continue
        scripts = [name for kind in KINDS for name in files_named_like(kind.declaration.script, names)]
        if set(names) & set(CONFIG_FILES) or (folder == path and scripts):
            projects.append(folder)
        else:
            projects += [folder / name for name in scripts]
    return sorted(scenarios or projects or [path])


def project_folder(path: Path) -> Path:
    path = Path(os.path.abspath(path))
    return path if path.is_dir() else path.parent


def open_path(
    path: Path,
    scenario: str | None = None,
    seed: int | None = None,
    lua: LuaVersion | None = None,
    slurm: str | None = None,
) -> Setup:
    """Return the setup for a path. `scenario` selects a scenario, and the other arguments override it."""
    _check_exists(path)
    if _is_script(path):
        name, files, links = _read_script_folder(path)
        project = read_project_settings(files)
        setup = setup_for_script(name, files, links, lua or project.lua or _DEFAULT_LUA)
    else:
        files, links = read_folder(project_folder(path))
        if not path.is_dir():  # A file that the user names is read even if it is a link out of the project.
            files[_as_utf8(path.name)] = read_file(path)
            links.pop(path.name, None)
        project = read_project_settings(files)
        setup = _project_setup(path, files, links, scenario, lua or project.lua or _DEFAULT_LUA)
    setup = structs.replace(setup, name=_as_utf8(setup.name))
    plan = RunPlan(setup)
    settings = plan.scenario
    chosen = slurm or settings.slurm or project.slurm
    setup = structs.replace(
        setup,
        steps_for_all_hooks=plan.has_default_steps,
        links=setup.links | _template_links(setup, settings.machine.mounts),
        seed=settings.seed or 0 if seed is None else seed,
        lua=lua or settings.lua or project.lua or _DEFAULT_LUA,
        slurm=(parse_release(chosen) if chosen else DEFAULT_RELEASE).name,
        slurm_chosen=bool(chosen),
    )
    for _, script in configured_scripts(setup.files):
        if file := project_file_at(script, setup, settings.machine.mounts):
            check_is_rendered(file, setup.files)
    return setup


def _template_links(setup: Setup, mounts: Mapping[str, str]) -> dict[str, str]:
    """Link each missing script to its template, such as src/job_submit.lua.in, if it has exactly one."""
    links = {}
    for _, script in configured_scripts(setup.files):
        if is_project_path(script) and not project_file_at(script, setup, mounts):
            match files_named_like(script, setup.files):
                case [only] if only.endswith(TEMPLATE_SUFFIXES):
                    links[script] = posixpath.relpath(f"/{only}", posixpath.dirname(f"/{script}"))
    return links


def lint_path(
    path: Path, lua: LuaVersion | None = None, slurm: str | None = None
) -> dict[str, list[Problem]]:
    """Lint a standalone script, or each plugin script of a project. Return the findings by file."""
    _check_exists(path)
    scripts: list[tuple[PluginKind, str]]
    if _is_script(path):
        name, files, links = _read_script_folder(path)
        project = read_project_settings(files)
        version = lua or project.lua or _DEFAULT_LUA
        release = parse_release(slurm or project.slurm or DEFAULT_RELEASE.name)
        check_is_rendered(name, files)
        scripts = [(detect_kind(name, files, links, version), name)]
        project_problems = template_warnings(name, files)
    else:
        setup = open_path(path, lua=lua, slurm=slurm)
        files, links, version, release = setup.files, setup.links, setup.lua, setup.release
        scripts, project_problems = scripts_to_lint(setup), RunPlan(setup).script_problems
        if "slurm.conf" in setup.generated_files:  # Then the site's configuration may enable every script.
            project_problems = [item for item in project_problems if item.rule != RuleId.SCRIPT_NOT_CALLED]
    for kind, file in scripts:
        check_is_rendered(file, files)
        kind.declaration.check_exists_in(release, file)
    # Without its settings, a script may be checked for the wrong Slurm release or Lua version.
    unread_settings = [unread_link_problem(SETTINGS_FILE)] if SETTINGS_FILE in links else []
    return {
        file: unread_settings
        + [problem for problem in project_problems if problem.file == file]
        + lint(file, files[file], kind.declaration.for_release(release), version, files, kind.rules)
        for kind, file in scripts
    }


def scripts_to_lint(setup: Setup) -> list[tuple[PluginKind, str]]:
    """Return the scripts that the configuration loads, and those with the standard name of another kind."""
    files, mounts = setup.files, RunPlan(setup).scenario.machine.mounts
    read_resources(files, read_slurm_conf(files))  # This raises if slurmctld would reject the configuration.
    scripts = [
        (kind, file)
        for kind, path in configured_scripts(files)
        if (file := project_file_at(path, setup, mounts)) and file not in setup.generated_files
    ]
    for kind in KINDS:
        if all(kind is not loaded for loaded, _ in scripts):
            scripts += [(kind, file) for file in files_named_like(kind.declaration.script, files)]
    if not scripts and (file := find_plugin_script(files)):
        scripts = [(detect_kind(file, files, setup.links, setup.lua), file)]
    if not scripts:
        if link := next((name for name in unread_links(setup.links) if name.endswith(SCRIPT_SUFFIXES)), None):
            message = "This script is a symbolic link that is broken or leads out of the project."
            raise BadInput(message, link, fix=_NAMED_LINK_FIX)
        raise BadInput("This project has no plugin script.", setup.name, fix="Specify the .lua file itself.")
    return scripts


def _as_utf8(name: str) -> str:
    """Replace the invalid bytes in a file name, because all text in a trace must be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _read_script_folder(path: Path) -> tuple[str, dict[str, bytes], dict[str, str]]:
    files, links = read_script_and_nearby_files(path)
    files[_as_utf8(path.name)] = files.pop(path.name)
    return _as_utf8(path.name), files, links


def _check_exists(path: Path) -> None:
    if not os.path.exists(path):
        raise missing_path_error(path)


def _is_script(path: Path) -> bool:
    if path.is_dir() or installed_name(path.name.lower()).endswith((".yaml", ".yml", ".conf")):
        return False
    if path.name.lower().endswith(SCRIPT_SUFFIXES) or ".lua." in path.name.lower():
        return True
    if is_trace(path):
        fix = "Use `slurm-workbench trace show` or `trace replay`, or open it in the window."
        raise BadInput("This is a trace, not a scenario or a script.", str(path), fix=fix)
    raise BadInput(
        "This is neither a scenario nor a Lua script.",
        str(path),
        fix=f"Specify a project folder, a NAME{SCENARIO_SUFFIX} file or a .lua file.",
    )


def _project_setup(
    path: Path, files: dict[str, bytes], links: dict[str, str], scenario: str | None, lua: LuaVersion
) -> Setup:
    folder = project_folder(path)
    if (
        not path.is_dir()
        and not installed_name(path.name).endswith((".conf", "resources.yaml"))
        and path.name != SETTINGS_FILE
    ):
        scenario = scenario or _as_utf8(path.name)
    if scenario := _choose_scenario(scenario, files, links, folder):
        return Setup(folder.name, files, scenario, links=links)
    return setup_for_folder(folder, files, links, lua)


def _choose_scenario(
    name: str | None, files: Mapping[str, bytes], links: Mapping[str, str], folder: Path
) -> str | None:
    scenarios = [file for file in files if is_scenario_file(file) and "/" not in file]
    if name is None or (name == DEFAULT_SCENARIO and name not in files):
        return scenarios[0] if scenarios else None
    for file in (*(name + suffix for suffix in SCENARIO_SUFFIXES), name):
        if file in files:
            return file
        if file in links and not is_inside(folder / file, folder):
            raise outside_link_error(folder / file, _NAMED_LINK_FIX)
    raise BadInput(f"The project has no scenario `{name}`.", str(folder), fix=suggest_choice(name, scenarios))
