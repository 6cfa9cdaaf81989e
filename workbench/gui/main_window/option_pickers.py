"""Choosing, by keyboard, what to run and how: scenario, Lua, seed, pace; and the window's colours."""

from functools import partial
from typing import get_args

from workbench.gui.theme import ThemeChoice as Look
from workbench.gui.theme import current_theme
from workbench.gui.widgets.quick_pick import PickItem, number_item
from workbench.gui.workspace import Workspace
from workbench.trace.model import LuaVersion

LUA_VERSIONS = tuple(reversed(get_args(LuaVersion)))
PACES = {"Full speed": 0, "100x real time": 100, "10x real time": 10, "3x real time": 3, "Real time": 1}


def choose_scenario(workspace: Workspace) -> None:
    play = workspace.debugger.restart_with
    choices = [PickItem(file, partial(play, scenario=file)) for file in workspace.project.scenarios]
    workspace.quick_pick("The scenario to play").show_items(choices)


def choose_lua(workspace: Workspace) -> None:
    choices = [
        PickItem(f"Lua {lua}", partial(workspace.debugger.restart_with, lua=lua)) for lua in LUA_VERSIONS
    ]
    workspace.quick_pick("The Lua that your site's Slurm links").show_items(choices)


def choose_pace(workspace: Workspace) -> None:
    choices = [PickItem(title, partial(workspace.session.set_pace, pace)) for title, pace in PACES.items()]
    workspace.quick_pick("How fast cluster time passes").show_items(choices)


def choose_seed(workspace: Workspace) -> None:
    def use(seed: int) -> None:
        workspace.debugger.restart_with(seed=seed)

    following = workspace.project.header.setup.seed + 1 if workspace.project.header else 1
    choices = [
        PickItem(f"Seed {following}", partial(use, following), "the next"),
        PickItem("Seed 0", partial(use, 0), "the plain order"),
    ]
    prompt = "The seed decides the order of threads that could run at once, and of pairs()"
    workspace.quick_pick(prompt).show_items(choices, number_item("Seed {}", use))


def choose_theme(workspace: Workspace) -> None:
    def wear(look: Look) -> None:
        workspace.preferences.values.theme = look
        workspace.preferences.save_soon()
        current_theme().choose(look)

    choices = [PickItem(look.capitalize(), partial(wear, look)) for look in get_args(Look)]
    workspace.quick_pick("The window's colours").show_items(choices)
