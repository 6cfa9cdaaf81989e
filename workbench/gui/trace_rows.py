"""Tree rows for hook calls and state changes, which several panels share."""

from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.reports.hook_names import short_hook_name
from workbench.trace.events import Cause, Outcome
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, E, EventHistory

_OUTCOME_ICONS: dict[Outcome | None, tuple[str, str]] = {
    None: ("debug-stackframe", "accent"),
    "ok": ("check", "success"),
    "failed": ("close", "error"),
    "error": ("error", "error"),
    "timeout": ("watch", "error"),
    "dropped": ("discard", "warning"),
    "killed": ("circle-slash", "warning"),
}


def outcome_icon(outcome: Outcome | None) -> tuple[str, str]:
    """Return the icon name and the colour role for a call's outcome."""
    return _OUTCOME_ICONS[outcome]


def history_until(history: EventHistory[E], upto: int) -> list[tuple[int, E]]:
    """Return the events up to the position `upto`, each with its position."""
    return list(zip(history.positions, history.until(upto), strict=False))


def call_selection(call: CallRecord) -> SelectionTarget:
    return SelectionTarget(call=call.id, job=call.started.job)


def call_row(workspace: Workspace, call: CallRecord) -> TreeRow:
    index, upto = workspace.recording.index, workspace.recording.upto
    outcome = call.outcome_at(upto)
    icon, role = outcome_icon(outcome)
    kind = call.started.plugin if len(index.header.declarations) > 1 else ""
    summary = values.duration(call.duration_us or 0) if outcome == "ok" else describe.outcome(outcome)
    if outcome is None and workspace.session.pause:
        summary = "paused"
    return TreeRow(
        ("call", call.id),
        [TextSpan(short_hook_name(index, call.started.plugin, call.started.hook)), TextSpan(kind, "muted")],
        icon,
        role,
        tail=TextSpan(summary, "muted" if outcome == "ok" else role),
        tail_is_optional=outcome == "ok",
        tooltip=f"{describe.call_title(call)}\n{describe.call_result(call, upto)}",
        picked=call_selection(call),
        commands=[UiCommand("Go back to this call", lambda: workspace.debugger.go_to_call(call))],
        menu=[UiCommand("Debug this call", lambda: workspace.debugger.debug_call(call))],
    )


def cause_selection(
    index: TraceIndex, cause: Cause, position: int, job: int | None = None
) -> SelectionTarget:
    """Return a selection of a state change and of the call and line, or the command, that caused it."""
    call = index.calls.get(cause.call) if cause.call is not None else None
    return SelectionTarget(
        call=cause.call,
        job=job,
        command=cause.command,
        event=position,
        place=call.last_place if call else None,
    )


def change_row(
    index: TraceIndex, position: int, state: TextSpan, cause: Cause, job: int | None = None
) -> TreeRow:
    event = index.events[position]
    return TreeRow(
        ("change", position),
        [TextSpan(values.clock(event.time_us, 1), "muted"), state, TextSpan(cause.text, "muted")],
        tooltip=describe.event(event, index),
        picked=cause_selection(index, cause, position, job),
    )
