"""The pickers for the scenario, the Slurm and Lua versions, the speed, the seed and the colour theme."""

from functools import partial
from typing import get_args

from workbench.gui.theme import ThemeChoice, current_theme
from workbench.gui.widgets.quick_pick import PickItem, number_item
from workbench.gui.workspace import Workspace
from workbench.project.project_settings import SETTINGS_FILE, ProjectSettings
from workbench.slurm.releases import RELEASES
from workbench.trace.model import LuaVersion
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput

LUA_VERSIONS = tuple(reversed(get_args(LuaVersion)))
PACES = {"Full speed": 0, "100x real time": 100, "10x real time": 10, "3x real time": 3, "Real time": 1}


def choose_scenario(workspace: Workspace) -> None:
    restart = workspace.debugger.restart_with
    choices = [PickItem(file, partial(restart, scenario=file)) for file in workspace.project.scenarios]
    workspace.quick_pick("Select the scenario to run").show_items(choices)


def choose_slurm(workspace: Workspace) -> None:
    restart = workspace.debugger.restart_with
    choices = [PickItem(f"Slurm {release}", partial(restart, slurm=release.name)) for release in RELEASES]
    workspace.quick_pick("Select the Slurm release that your site runs").show_items(choices[::-1])


def store_versions(workspace: Workspace) -> None:
    """Write the selected Slurm release and Lua version to the project, as the default of every scenario."""
    project = workspace.project
    if project.folder and project.header:
        settings = ProjectSettings(project.header.setup.slurm, project.header.setup.lua)
        path = project.folder / SETTINGS_FILE
        try:
            if path.is_symlink():  # The link could point to any of the user's files.
                raise BadInput(
                    "This file is a symbolic link.", str(path), fix="Edit it in the editor instead."
                )
            write_atomically(path, settings.to_yaml())
        except BadInput as error:
            workspace.session.request_failed.emit(str(error))
        else:
            workspace.debugger.restart()


def choose_lua(workspace: Workspace) -> None:
    choices = [
        PickItem(f"Lua {lua}", partial(workspace.debugger.restart_with, lua=lua)) for lua in LUA_VERSIONS
    ]
    workspace.quick_pick("Select the Lua version that your Slurm is built with").show_items(choices)


def choose_pace(workspace: Workspace) -> None:
    choices = [PickItem(title, partial(workspace.session.set_pace, pace)) for title, pace in PACES.items()]
    workspace.quick_pick("Select how fast simulated time passes").show_items(choices)


def choose_seed(workspace: Workspace) -> None:
    def use(seed: int) -> None:
        workspace.debugger.restart_with(seed=seed)

    next_seed = workspace.project.header.setup.seed + 1 if workspace.project.header else 1
    choices = [
        PickItem(f"Seed {next_seed}", partial(use, next_seed), "next seed"),
        PickItem("Seed 0", partial(use, 0), "default thread order"),
    ]
    prompt = "Select or type a seed. It sets the order of concurrent threads and of pairs()."
    workspace.quick_pick(prompt).show_items(choices, number_item("Seed {}", use))


def choose_theme(workspace: Workspace) -> None:
    def apply(theme: ThemeChoice) -> None:
        workspace.preferences.values.theme = theme
        workspace.preferences.save_soon()
        current_theme().choose(theme)

    choices = [PickItem(theme.capitalize(), partial(apply, theme)) for theme in get_args(ThemeChoice)]
    workspace.quick_pick("Select a colour theme").show_items(choices)
