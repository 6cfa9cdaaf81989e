"""The list of panels. A new one is one line here: it gets a dock, a menu entry and a palette command."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from workbench.trace.declarations import Declaration

# Panels of one slot share it as tabs. The slots of a side stand one above the other.
Slot = Literal["cluster", "jobs", "call", "values", "threads", "timeline", "output"]


class PanelEntry(NamedTuple):
    name: str
    title: str
    widget: (
        str  # "module:Class" below workbench.gui. It is imported, and given the workspace, when first seen.
    )
    slot: Slot
    keys: str = ""
    shown: bool = True  # In the default layout.
    titled: bool = True  # False for one that explains itself and needs the room.
    # If given, it comes forward for a project with such a plugin, and leaves for any other.
    wanted: Callable[[Declaration], bool] | None = None


def _reviews_requests(declaration: Declaration) -> bool:
    params = (param for hook in declaration.hooks if hook.family == "submit" for param in hook.params)
    return any(field.writable and field.user_text for param in params for field in param.fields)


PANELS = (
    PanelEntry("layers", "Layers", "cluster.layers:LayersPanel", "cluster", "Ctrl+2"),
    PanelEntry("project", "Project", "cluster.project_files:ProjectPanel", "cluster"),
    PanelEntry("jobs", "Jobs", "cluster.jobs:JobsPanel", "jobs", "Ctrl+3"),
    PanelEntry("call", "Call", "inspector.call:CallPanel", "call", "Ctrl+4", titled=False),
    PanelEntry("variables", "Variables", "inspector.variables:VariablesPanel", "values", "Ctrl+5"),
    PanelEntry("states", "Lua states", "debug.states:StatesPanel", "values"),
    PanelEntry("threads", "Threads and call stack", "debug.threads:ThreadsPanel", "threads", "Ctrl+6"),
    PanelEntry("breakpoints", "Breakpoints", "debug.breakpoints:BreakpointsPanel", "threads"),
    PanelEntry("timeline", "Timeline", "shell.timeline:timeline_panel", "timeline", "Ctrl+7", titled=False),
    PanelEntry(
        "verdict",
        "Verdict",
        "verdict.panel:VerdictPanel",
        "timeline",
        "Ctrl+Shift+V",
        shown=False,
        wanted=_reviews_requests,
    ),
    PanelEntry("explore", "Explore", "explore.panel:ExplorePanel", "timeline", shown=False),
    PanelEntry("console", "Console", "output.console:ConsolePanel", "output", "Ctrl+8"),
    PanelEntry("log", "Log", "output.log:LogPanel", "output", "Ctrl+9"),
    PanelEntry("problems", "Problems", "output.problems:ProblemsPanel", "output", "Ctrl+Shift+M"),
    PanelEntry("lua", "Lua prompt", "debug.lua_prompt:LuaPanel", "output", "Ctrl+Shift+Y"),
    PanelEntry("files", "Host files", "cluster.files:FilesPanel", "output"),
    PanelEntry("differences", "Differences", "output.differences:DifferencesPanel", "output", shown=False),
)
