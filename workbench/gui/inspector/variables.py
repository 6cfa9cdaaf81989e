"""The Variables panel."""

from collections.abc import Sequence

from workbench.gui.inspector.live_values import GLOBALS, LiveValues
from workbench.gui.inspector.value_copier import ValueCopier
from workbench.gui.inspector.value_rows import snapshot_rows
from workbench.gui.panel import TreePanel
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, group_row, note_row
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.trace.records import CallRecord
from workbench.worker.protocol import FrameView
from workbench.worker.whole_value_protocol import ValueAddress


def ask_for_watch(workspace: Workspace) -> None:
    def add(expression: str) -> None:
        workspace.project.set_watches([*workspace.project.settings.watches, expression])
        workspace.actions.show_variables.trigger()

    pick = workspace.quick_pick("Type a Lua expression to watch, such as job.job_id")
    pick.show_items([], lambda text: PickItem(f"Watch {text}", lambda: add(text)))
    view = workspace.editor.view
    pick.input.setText(view.textCursor().selectedText() if view else "")


class VariablesPanel(TreePanel):
    """Shows the selected frame's variables and watches, or the recorded values of a call that has ended."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Variables")
        self._values = LiveValues(self.session, self)
        self._copy = ValueCopier(workspace, self).copy
        self._values.edited.connect(workspace.debugger.run_lua)
        self.refresh_on(self._values.arrived, workspace.selection.changed, workspace.project.watches_changed)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        frame, call = self.session.frame, self.workspace.selected_call()
        if frame and (call is None or call.id == self.session.frame_call):
            return self._live_rows(frame)
        if call and not self.session.is_running:
            return self._recorded_rows(call)
        if self.session.is_running:
            return self.workspace.empty_state(
                "variable-group", "Pause the run to see variables.", self.shared_actions.pause
            )
        return self.workspace.empty_state(
            "variable-group", "Pause in a hook to see its variables.", self.shared_actions.next_hook
        )

    def _live_rows(self, frame: FrameView) -> list[TreeRow]:
        session, live = self.session, self._values
        call = self.recording.index.calls.get(session.frame_call or 0)
        scope = (session.frame_call, len(session.frames) - session.frame_number, frame.function)
        state = call.started.state if call else None
        return [
            group_row("Locals", lambda: live.rows((scope, "locals"), frame.locals), frame.function),
            self._watch_group(),
            group_row("Upvalues", lambda: live.rows((scope, "upvalues"), frame.upvalues), is_open=False),
            group_row("Globals", lambda: live.rows((state, GLOBALS), frame.globals), is_open=False),
        ]

    def _watch_group(self) -> TreeRow:
        project = self.workspace.project

        def row(expression: str) -> TreeRow:
            shown = self._values.evaluated_row(expression)
            shown.remove = lambda: project.set_watches(
                [watch for watch in project.settings.watches if watch != expression]
            )
            return shown

        watches = group_row("Watch", lambda: [row(expression) for expression in project.settings.watches])
        watches.children = watches.children if project.settings.watches else None
        watches.commands = [UiCommand("Add a watch", lambda: ask_for_watch(self.workspace), "add")]
        return watches

    def _recorded_rows(self, call: CallRecord) -> list[TreeRow]:
        debug_link = TreeRow(
            "debug",
            [TextSpan("Debug this call", "accent"), TextSpan("Re-run to this call", "muted")],
            "debug-alt",
            "accent",
            click=lambda: self.workspace.debugger.debug_call(call),
        )
        ended = call.ended if call.end_position <= self.recording.upto else None
        is_paused_in_it = call.id == self.session.frame_call  # The run can pause just after the return.
        rows = [debug_link, self._watch_group()] if is_paused_in_it else [debug_link]
        for depth, frame in enumerate(ended.failure.frames if ended and ended.failure else ()):
            first_local = ValueAddress(call.id, "ended", frame=depth)
            recorded_locals = snapshot_rows(frame.locals, first_local, self._copy) or [note_row("no locals")]
            row = group_row(
                frame.function, recorded_locals.copy, f"{values.place(frame.place)}, at the error"
            )
            row.key = depth
            rows += [row] if frame.place else []
        slots = [value.type for value in call.started.stack]
        start = slots.index("function") + 1 if "function" in slots else len(slots)
        arguments = snapshot_rows(
            call.started.stack[start:], ValueAddress(call.id, "started", start), self._copy
        )
        return [
            *rows,
            group_row("Arguments", lambda: arguments or [note_row("none")], "as recorded"),
        ]
