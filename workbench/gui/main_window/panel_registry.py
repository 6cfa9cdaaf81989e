"""The list of panels. Each entry gets a dock, a menu item and a command in the palette."""

from collections.abc import Callable
from typing import Generic, Literal, NamedTuple, TypeVar

from PySide6.QtWidgets import QWidget

from workbench.gui.cluster.host_files import HostFilesPanel
from workbench.gui.cluster.jobs import JobsPanel
from workbench.gui.cluster.layers import LayersPanel
from workbench.gui.debug.breakpoints import BreakpointsPanel
from workbench.gui.debug.lua_prompt import LuaPromptPanel
from workbench.gui.debug.lua_states import LuaStatesPanel
from workbench.gui.debug.threads import ThreadsPanel
from workbench.gui.explore.panel import ExplorePanel
from workbench.gui.files.panel import ProjectFilesPanel
from workbench.gui.impact.panel import ImpactPanel
from workbench.gui.inspector.call import CallPanel
from workbench.gui.inspector.payload import PayloadPanel
from workbench.gui.inspector.variables import VariablesPanel
from workbench.gui.main_window.docked_timeline import DockedTimeline
from workbench.gui.navigation.search_panel import SearchPanel
from workbench.gui.output.commands import CommandsPanel
from workbench.gui.output.console import ConsolePanel
from workbench.gui.output.differences import DifferencesPanel
from workbench.gui.output.log import LogPanel
from workbench.gui.output.problems import ProblemsPanel
from workbench.gui.upgrade.panel import UpgradePanel
from workbench.gui.verdict.panel import VerdictPanel
from workbench.gui.workspace import Workspace
from workbench.slurm.declarations import PluginDeclaration

# The panels in one slot are its tabs. The slots on one side of the window are stacked vertically.
DockSlot = Literal["cluster", "jobs", "call", "values", "threads", "timeline", "output"]


P = TypeVar("P", bound=QWidget, covariant=True)


class PanelEntry(NamedTuple, Generic[P]):
    """Describes a panel and its place in the default layout."""

    name: str  # The saved layout in the settings refers to the dock by this name.
    title: str
    widget: Callable[[Workspace], P]  # The panel's class, which also identifies the dock in the code.
    slot: DockSlot
    keys: str = ""  # A panel whose action is in `SharedActions` has its shortcut there.
    shown_by_default: bool = True
    has_title: bool = True  # This is False for a panel that needs the space and is clear without a title.
    # If this is set, the panel is shown for projects that have a matching plugin and hidden for all others.
    shown_for: Callable[[PluginDeclaration], bool] | None = None


def reviews_requests(declaration: PluginDeclaration) -> bool:
    """Return whether the plugin can change the fields of a user's job request."""
    params = (param for hook in declaration.hooks if hook.family == "submit" for param in hook.params)
    return any(field.writable and field.user_text for param in params for field in param.fields)


PANELS: tuple[PanelEntry[QWidget], ...] = (
    PanelEntry("layers", "Layers", LayersPanel, "cluster", keys="Ctrl+2"),
    PanelEntry("project", "Project", ProjectFilesPanel, "cluster", keys="Ctrl+0"),
    PanelEntry("search", "Search", SearchPanel, "cluster", shown_by_default=False),
    PanelEntry("jobs", "Jobs", JobsPanel, "jobs", keys="Ctrl+3"),
    PanelEntry("call", "Call", CallPanel, "call", keys="Ctrl+4", has_title=False),
    PanelEntry("variables", "Variables", VariablesPanel, "values"),
    PanelEntry("states", "Lua states", LuaStatesPanel, "values"),
    PanelEntry("threads", "Threads and call stack", ThreadsPanel, "threads", keys="Ctrl+6"),
    PanelEntry("breakpoints", "Breakpoints", BreakpointsPanel, "threads"),
    PanelEntry("timeline", "Timeline", DockedTimeline, "timeline", keys="Ctrl+7", has_title=False),
    PanelEntry(
        "verdict",
        "Verdict",
        VerdictPanel,
        "timeline",
        shown_by_default=False,
        shown_for=reviews_requests,
    ),
    PanelEntry("explore", "Explore", ExplorePanel, "timeline", shown_by_default=False),
    PanelEntry("impact", "Impact", ImpactPanel, "timeline", shown_by_default=False),
    PanelEntry("upgrade", "Upgrade", UpgradePanel, "timeline", shown_by_default=False),
    PanelEntry("payload", "Payload", PayloadPanel, "timeline", shown_by_default=False),
    PanelEntry("console", "Console", ConsolePanel, "output"),
    PanelEntry("commands", "Commands", CommandsPanel, "output"),
    PanelEntry("log", "Log", LogPanel, "output", keys="Ctrl+9"),
    PanelEntry("problems", "Problems", ProblemsPanel, "output"),
    PanelEntry("lua", "Lua prompt", LuaPromptPanel, "output", keys="Ctrl+Shift+Y"),
    PanelEntry("files", "Host files", HostFilesPanel, "output"),
    PanelEntry("differences", "Differences", DifferencesPanel, "output", shown_by_default=False),
)
