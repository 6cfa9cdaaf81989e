"""The rows for a call's side effects: commands, file writes, log lines and changes in the cluster."""

from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.rows import TextSpan, TreeRow, note_row, paged
from workbench.reports import describe, values
from workbench.trace import events as ev
from workbench.trace.records import CallRecord, CommandRecord

_ANSWERED_BY = {
    "stub": "from a stub in the scenario",
    "built-in": "from a built-in command",
    "shell": "from a real shell in the jail",
    "nobody": "with a command that is not simulated (see Problems)",
}
_MAX_LINES = 50


def effect_positions(recording: Recording, call: CallRecord) -> list[int]:
    hidden = (ev.CommandEnded, ev.Observed)
    events = recording.events
    return [
        position
        for position in call.effects
        if position <= recording.upto and not isinstance(events[position], hidden)
    ]


def effect_rows(recording: Recording, call: CallRecord) -> list[TreeRow]:
    rows = paged(
        effect_positions(recording, call),
        lambda position: _effect_row(recording, call, position),
        lambda position: values.clock(recording.events[position].time_us),
    )
    return rows or [note_row("This call has no commands, file writes or log lines.")]


def _effect_row(recording: Recording, call: CallRecord, position: int) -> TreeRow:
    event = recording.events[position]
    description = describe.event(event, recording.index)
    picked = SelectionTarget(call.id, call.started.job, event=position, place=getattr(event, "place", None))
    row = TreeRow(position, [TextSpan(description)], "arrow-right", tooltip=description, picked=picked)
    match event:
        case ev.CommandStarted():
            _fill_command(row, recording.index.commands[event.command], recording.upto)
        case ev.FileChanged():
            row.icon, row.spans = "file", [TextSpan(describe.file_change(event))]
            if content := event.effect.content:
                row.children = lambda: _text_rows(values.payload_text(content[:8192]), "content", "string")
        case ev.Logged() | ev.Printed():
            failed = isinstance(event, ev.Logged) and event.level in ("error", "fatal")
            row.icon, row.spans = "output", [TextSpan(event.text.rstrip(), "error" if failed else "text")]
    return row


def _fill_command(row: TreeRow, command: CommandRecord, upto: int) -> None:
    row.icon, row.mono, row.spans = "terminal", True, [TextSpan(command.started.line)]
    ended = command.ended if command.end_position <= upto else None
    if ended is None:
        row.tail = TextSpan("running", "accent")
        return
    duration = values.duration(ended.time_us - command.started.time_us)
    row.tail = TextSpan(f"exit {ended.status}", "error") if ended.status else TextSpan(duration, "muted")
    row.children = lambda: [
        *_text_rows(ended.stdout, "stdout", "string"),
        *_text_rows(ended.stderr, "stderr", "error"),
        note_row(f"Exit status {ended.status} after {duration}, {_ANSWERED_BY[ended.answered_by]}"),
    ]


def _text_rows(text: str, key: str, role: str) -> list[TreeRow]:
    lines = text.splitlines()
    rows = [
        TreeRow((key, number), [TextSpan(line, role)], mono=True, clipboard_text=text)
        for number, line in enumerate(lines[:_MAX_LINES])
    ]
    return rows + (
        [note_row(f"and {len(lines) - _MAX_LINES:,} more lines of {key}")] if lines[_MAX_LINES:] else []
    )
