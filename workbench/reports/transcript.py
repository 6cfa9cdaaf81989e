"""Turns the events of a run into the lines of a readable transcript."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from workbench.reports import describe, values
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.journal import ShellResult
from workbench.trace.records import CallRecord, JobRecord
from workbench.util.text import one_line

Tone = Literal["plain", "quiet", "strong", "good", "warning", "bad", "change"]  # Selects a line's colour.
_Line = tuple[str, str, str, Tone, str]  # A `TranscriptLine` without its time.
SHORT_CALL_US = 100_000  # A call that ends this soon gets one line, instead of a start and an end line.

_LOG_TONES: dict[str, Tone] = {"error": "bad", "fatal": "bad", "warning": "warning", "info": "plain"}
_ONLY_IN_DETAIL = (
    ev.StateOpened, ev.StateClosed, ev.Observed, ev.FileChanged, ev.TaskChanged, ev.ContainerChanged,
    ev.StepChanged, ev.LinesCovered, ev.ProblemFound, ev.StubWanted,
)  # fmt: skip


class TranscriptLine(NamedTuple):
    """One entry of a transcript. It is shown as `mark`, `text` (which may have line breaks) and `aside`."""

    time_us: int
    host: str
    mark: str
    text: str
    tone: Tone
    aside: str = ""


class Transcript:
    """Produces the transcript of a run. Unless it is `detailed`, it leaves out routine events."""

    def __init__(self, index: TraceIndex, detailed: bool = False) -> None:
        self._index = index
        self._detailed = detailed
        self._next_position = 0

    def next_lines(self, complete: bool) -> Iterator[TranscriptLine]:
        """Return the new lines. The newest events wait until it is known whether their calls are short."""
        index = self._index
        end = len(index.events) if complete else index.position_at(index.end_us - SHORT_CALL_US - 1) + 1
        start, self._next_position = self._next_position, max(end, self._next_position)
        return self.lines(range(start, end))

    def job_lines(self, job: JobRecord) -> Iterator[TranscriptLine]:
        """Return the lines for a job's state changes and calls, their effects and their causes."""
        index = self._index
        positions = {*job.positions, *(position for call in job.calls for position in call.effects)}
        causes = [change.cause for change in job.history]
        for number in (job.submitted and job.submitted.command, *(cause.command for cause in causes)):
            if command := index.commands.get(number or 0):
                positions.add(command.position)
        for cause in causes:
            if call := index.calls.get(cause.call or 0):
                positions.update((call.position, call.end_position, *call.effects))
        return self.lines(sorted(position for position in positions if position < len(index.events)))

    def lines(self, positions: Iterable[int]) -> Iterator[TranscriptLine]:
        for position in positions:
            event = self._index.events[position]
            for host, mark, text, tone, aside in self._event_lines(event):
                yield TranscriptLine(event.time_us, host, mark, text, tone, aside)

    def _event_lines(self, event: ev.Event) -> Iterator[_Line]:
        index = self._index
        if not self._detailed and self._is_detail(event):
            return
        match event:
            case ev.CallStarted() | ev.CallEnded() if event.call in index.calls:
                yield from self._call_lines(index.calls[event.call], event)
            case ev.Logged():
                tone = "quiet" if event.muted else _LOG_TONES.get(event.level, "quiet")
                yield event.host, "│", event.text, tone, ""
            case ev.Printed():
                yield event.host, "│", event.text.rstrip("\n"), "plain", f"({event.stream})"
            case ev.CommandStarted() if event.origin == "script":
                yield event.host, "│", f"$ {event.line}", "quiet", ""
            case ev.CommandStarted():
                yield event.host, "$", event.line, "strong", f"({event.user})"
            case ev.CommandEnded() if event.command in index.commands:
                yield from self._command_output_lines(index.commands[event.command].started, event)
            case ev.CallSkipped():
                yield event.host, "○", describe.skipped_call(event, with_host=False), "quiet", ""
            case ev.ExpectationChecked(ok=True):
                yield "", "✓", describe.event(event, index), "good", ""
            case ev.ExpectationChecked() | ev.LoadFailed() | ev.CallDropped():
                yield "", "✗", describe.event(event, index), "bad", ""
            case _ if change := describe.change(event):
                cause = getattr(event, "cause", None)
                aside = f"← {describe.cause(cause, index)}" if cause else ""
                yield "", "●", change, "quiet" if isinstance(event, ev.LayerChanged) else "change", aside
            case _:
                tone = "quiet" if self._is_detail(event) else "strong"
                yield "", "·", describe.event(event, index), tone, ""

    def _is_detail(self, event: ev.Event) -> bool:
        match event:
            case ev.Logged():
                return event.muted
            case ev.ExpectationChecked():
                return event.ok
            case ev.Journaled():
                return isinstance(event.action, ShellResult)
            case ev.NodeChanged():
                return event.state == "up" and self._index.nodes[event.node].events[0] is event
            case ev.DaemonChanged():
                first_start = all(
                    past.state in ("starting", "running") for past in self._history_until(event)
                )
                return event.state == "starting" or first_start
            case ev.LayerChanged():
                return self._index.layers[event.resource, event.layer].history.events[0] is event
        return isinstance(event, _ONLY_IN_DETAIL)

    def _history_until(self, change: ev.DaemonChanged) -> Iterator[ev.DaemonChanged]:
        for other in self._index.daemons[change.host, change.daemon]:
            yield other
            if other is change:
                return

    def _call_lines(self, call: CallRecord, event: ev.CallStarted | ev.CallEnded) -> Iterator[_Line]:
        started, ended, duration_us = call.started, call.ended, call.duration_us
        subject = describe.call_subject(started)
        title = f"{started.hook} ({subject})" if subject else started.hook
        is_short = duration_us is not None and duration_us <= SHORT_CALL_US and not self._detailed
        if event is started and not is_short:
            limit = (
                started.deadline_us and f", timeout {values.duration(started.deadline_us - event.time_us)}"
            )
            yield started.host, "▶", title, "strong", f"in {started.thread}{limit or ''}"
        elif ended and (event is started) == is_short:
            succeeded = ended.outcome == "ok"
            where = "" if succeeded or not call.last_place else f" at {values.place(call.last_place)}"
            after = "" if is_short else f" after {values.duration(duration_us or 0)}"
            words = f"{title}: {describe.call_ending(ended)}"
            yield (
                started.host,
                "✓" if succeeded else "✗",
                words,
                "good" if succeeded else "bad",
                (where + after).strip(),
            )
        if self._detailed:
            for number, value in enumerate(event.stack, 1):
                yield "", "│", f"{number} {value.type:<8} {values.value(value)}", "quiet", value.name
            if isinstance(event, ev.CallEnded) and event.reading:
                yield "", "│", event.reading, "quiet", ""

    def _command_output_lines(self, started: ev.CommandStarted, event: ev.CommandEnded) -> Iterator[_Line]:
        by_script = started.origin == "script"
        if self._detailed or not by_script or event.status:
            for text in (event.stdout, event.stderr):
                if text.strip():
                    yield started.host, "│" if by_script else "»", text.rstrip(), "plain", ""
        if self._detailed or event.status or event.afresh:
            words = f"{one_line(started.line, 60)} {describe.command_result(event)}"
            yield started.host, "│" if by_script else "»", words, "warning" if event.status else "quiet", ""
