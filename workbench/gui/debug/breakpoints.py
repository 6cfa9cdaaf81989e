"""The Breakpoints panel, and the dialog that edits a breakpoint."""

from collections.abc import Sequence

from msgspec import structs
from PySide6.QtWidgets import QCheckBox, QLineEdit

from workbench.gui.dialogs.form import Form
from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme import mono_font
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand
from workbench.gui.workspace import Workspace
from workbench.trace.events import Place
from workbench.worker.protocol import Breakpoint, BreakpointTrigger

_EVENT_TRIGGERS: dict[BreakpointTrigger, str] = {
    "error": "Lua errors",
    "failure": "Non-zero results",
    "timeout": "Timeouts",
}


def _title(breakpoint: Breakpoint) -> str:
    return _EVENT_TRIGGERS.get(breakpoint.on) or breakpoint.hook or f"{breakpoint.file}:{breakpoint.line}"


class BreakpointForm(Form):
    """The dialog that sets a breakpoint's condition and log message."""

    def __init__(self, workspace: Workspace, breakpoint: Breakpoint) -> None:
        super().__init__(workspace, f"Breakpoint: {_title(breakpoint)}", "Set breakpoint")
        self._breakpoints, self._breakpoint = workspace.breakpoints, breakpoint
        self.condition = QLineEdit(breakpoint.condition, placeholderText="job.job_id == 3")
        self.log = QLineEdit(breakpoint.log, placeholderText="job {job.job_id} reached this line")
        self.enabled = QCheckBox("&Enabled")
        self.enabled.setChecked(breakpoint.enabled)
        self.condition.setFont(mono_font())
        self.log.setFont(mono_font())
        self.add_field("&Condition", self.condition, "The run pauses only if this Lua expression is true.")
        self.add_field(
            "&Log message", self.log, "If set, the run prints this in the Lua prompt and does not pause."
        )
        self.add_field("", self.enabled)

    def submit(self) -> None:
        condition, log, enabled = self.condition.text().strip(), self.log.text(), self.enabled.isChecked()
        self._breakpoints.put(
            structs.replace(self._breakpoint, condition=condition, log=log, enabled=enabled)
        )
        self.accept()


def edit_line_breakpoint(workspace: Workspace, file: str | None, line: int) -> None:
    if file:
        existing = workspace.breakpoints.in_file(file).get(line)
        BreakpointForm(workspace, existing or Breakpoint("line", file, line)).open()


def ask_for_hook_breakpoint(workspace: Workspace) -> None:
    def choice(hook: str, kind: str) -> PickItem:
        return PickItem(hook, lambda: workspace.breakpoints.put(Breakpoint("hook", hook=hook)), tail=kind)

    declarations = workspace.project.header.declarations if workspace.project.header else ()
    choices = [choice(hook.name, kind.title) for kind in declarations for hook in kind.hooks]
    workspace.quick_pick("Select a hook. The run pauses whenever it is called.").show_items(choices)


class BreakpointsPanel(TreePanel):
    """Lists the line and hook breakpoints, and the events that can pause a run anywhere."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Breakpoints")
        self.refresh_on(workspace.breakpoints.changed, workspace.breakpoints.verified)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        breakpoints = sorted(self.workspace.breakpoints.all(), key=lambda breakpoint: breakpoint.key)
        on_events = {trigger: Breakpoint(trigger, enabled=False) for trigger in _EVENT_TRIGGERS}
        on_events |= {
            breakpoint.on: breakpoint for breakpoint in breakpoints if breakpoint.on in _EVENT_TRIGGERS
        }
        in_code = [breakpoint for breakpoint in breakpoints if breakpoint.on not in _EVENT_TRIGGERS]
        add = TreeRow("add", [TextSpan("Add a hook breakpoint…", "accent")], "add", "accent")
        add.click = lambda: ask_for_hook_breakpoint(self.workspace)
        return [*map(self._row, (*in_code, *on_events.values())), add]

    def _row(self, breakpoint: Breakpoint) -> TreeRow:
        store = self.workspace.breakpoints
        is_in_code, is_unverified = breakpoint.on not in _EVENT_TRIGGERS, breakpoint.key in store.unverified
        shape = "debug-breakpoint-log" if breakpoint.log else "debug-breakpoint"
        if breakpoint.condition and not breakpoint.log:
            shape = "debug-breakpoint-conditional"
        details = (
            breakpoint.condition and f"if {breakpoint.condition}",
            breakpoint.log and f"log {breakpoint.log}",
        )
        return TreeRow(
            breakpoint.key,
            [TextSpan(_title(breakpoint)), TextSpan(", ".join(filter(None, details)), "muted")],
            (f"{shape}-unverified" if is_unverified else shape) if is_in_code else "",
            "breakpoint" if breakpoint.enabled and not is_unverified else "muted",
            tail=TextSpan("no executable code", "muted") if is_unverified else None,
            picked=SelectionTarget(place=Place(breakpoint.file, breakpoint.line))
            if breakpoint.file
            else None,
            checked=breakpoint.enabled,
            toggle=lambda: store.put(structs.replace(breakpoint, enabled=not breakpoint.enabled)),
            commands=[UiCommand("Edit…", lambda: BreakpointForm(self.workspace, breakpoint).open(), "edit")],
            remove=(lambda: store.remove(breakpoint)) if is_in_code else None,
        )
