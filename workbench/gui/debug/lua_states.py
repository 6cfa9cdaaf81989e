"""The Lua states panel."""

from collections.abc import Sequence

from workbench.gui.inspector.live_values import GLOBALS, LiveValues
from workbench.gui.panel import TreePanel
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, note_row, paged
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.trace.events import Observed
from workbench.trace.records import LuaStateRecord


class LuaStatesPanel(TreePanel):
    """Lists the open Lua states, each with its own global variables."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Lua states")
        self._values = LiveValues(self.session, self)
        self.refresh_on(self._values.arrived)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        upto = self.recording.upto
        is_live = self.session.is_alive and self.recording.cursor is None
        views = self.session.halt.states if is_live and self.session.halt else ()
        handles = {view.state: view.globals for view in views}
        all_states = self.recording.index.states.values()
        states = [state for state in all_states if state.position <= upto < state.close_position]
        rows = paged(
            states,
            lambda state: self._row(state, handles.get(state.opened.state)),
            lambda state: str(state.opened.state),
        )
        return rows or self.workspace.empty_state(
            "symbol-namespace", "No Lua state is open.", self.shared_actions.next_hook
        )

    def _row(self, state: LuaStateRecord, handle: int | None) -> TreeRow:
        opened = state.opened
        call = self.recording.index.calls.get(self.session.frame_call or 0)
        is_paused = bool(call and call.started.state == opened.state)
        where = " · ".join(filter(None, (opened.host, opened.resource, opened.file)))
        return TreeRow(
            opened.state,
            [TextSpan(f"{opened.kind} state", bold=is_paused), TextSpan(where, "muted")],
            "debug-stackframe" if is_paused else "symbol-namespace",
            "changed" if is_paused else "muted",
            tail=TextSpan(f"#{opened.state}", "muted"),
            tooltip=f"{opened.kind} state: {where}\nCreated at {values.clock(opened.time_us)}",
            children=lambda: (
                self._recorded_globals(opened.state)
                if handle is None
                else self._values.rows((opened.state, GLOBALS), handle)
            ),
        )

    def _recorded_globals(self, state: int) -> list[TreeRow]:
        observed = (self.recording.events[at] for at in self.recording.positions_since(0, [Observed]))
        assignments = {
            event.name: event
            for event in observed
            if isinstance(event, Observed) and (event.what, event.state) == ("global-set", state)
        }
        rows = [
            TreeRow(
                name, [TextSpan(name), TextSpan(f"set at {values.place(event.place)}", "muted")], mono=True
            )
            for name, event in assignments.items()
        ]
        return [*rows, note_row("Values are shown only while a run is paused.")]
