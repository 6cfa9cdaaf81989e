"""A run told line by line: the events worth reading, each with a tone for whoever shows it."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from workbench.reports import describe, values
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.journal import ShellResult
from workbench.trace.records import CallRecord, JobRecord
from workbench.util.text import one_line

Tone = Literal["plain", "quiet", "strong", "good", "warning", "bad", "change"]
SHORT_CALL_US = (
    100_000  # A call that ends this soon gets one line, not one for its start and one for its end.
)

_LOG_TONES: dict[str, Tone] = {"error": "bad", "fatal": "bad", "warning": "warning", "info": "plain"}
_ONLY_IN_DETAIL = (
    ev.StateOpened, ev.StateClosed, ev.Observed, ev.FileChanged, ev.TaskChanged, ev.ContainerChanged,
    ev.StepChanged, ev.LinesCovered, ev.ProblemFound, ev.StubWanted,
)  # fmt: skip


class TranscriptLine(NamedTuple):
    """`mark`, `text` and `aside` are read in that order; `text` may have line breaks."""

    time_us: int
    host: str
    mark: str
    text: str
    tone: Tone
    aside: str = ""


class Transcript:
    def __init__(self, index: TraceIndex, detailed: bool = False) -> None:
        self._index = index
        self._detailed = detailed
        self._told = 0

    def next_lines(self, complete: bool) -> Iterator[TranscriptLine]:
        """Until the trace is `complete`, its newest events wait: their calls may yet prove brief."""
        index = self._index
        end = len(index.events) if complete else index.position_at(index.end_us - SHORT_CALL_US - 1) + 1
        start, self._told = self._told, max(end, self._told)
        return self.lines(range(start, end))

    def job_lines(self, job: JobRecord) -> Iterator[TranscriptLine]:
        """Its changes and calls, what those did, and the commands that caused any of it."""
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
            for host, mark, text, tone, aside in self._tell(event):
                yield TranscriptLine(event.time_us, host, mark, text, tone, aside)

    def _tell(self, e: ev.Event) -> Iterator[tuple[str, str, str, Tone, str]]:
        index = self._index
        if not self._detailed and self._is_detail(e):
            return
        match e:
            case ev.CallStarted() | ev.CallEnded() if e.call in index.calls:
                yield from self._call(index.calls[e.call], e)
            case ev.Logged():
                yield e.host, "│", e.text, "quiet" if e.muted else _LOG_TONES.get(e.level, "quiet"), ""
            case ev.Printed():
                yield e.host, "│", e.text.rstrip("\n"), "plain", f"({e.stream})"
            case ev.CommandStarted() if e.origin == "script":
                yield e.host, "│", f"$ {e.line}", "quiet", ""
            case ev.CommandStarted():
                yield e.host, "$", e.line, "strong", f"({e.user})"
            case ev.CommandEnded() if e.command in index.commands:
                yield from self._answer(index.commands[e.command].started, e)
            case ev.CallSkipped():
                yield e.host, "○", describe.skipped_call(e, with_host=False), "quiet", ""
            case ev.ExpectationChecked():
                yield "", "✓" if e.ok else "✗", describe.event(e, index), "good" if e.ok else "bad", ""
            case ev.LoadFailed() | ev.CallDropped():
                yield "", "✗", describe.event(e, index), "bad", ""
            case _ if change := describe.change(e):
                cause = getattr(e, "cause", None)
                aside = f"← {describe.cause(cause, index)}" if cause else ""
                yield "", "●", change, "quiet" if isinstance(e, ev.LayerChanged) else "change", aside
            case _:
                yield "", "·", describe.event(e, index), "quiet" if self._is_detail(e) else "strong", ""

    def _is_detail(self, e: ev.Event) -> bool:
        match e:
            case ev.Logged():
                return e.muted
            case ev.ExpectationChecked():
                return e.ok
            case ev.Journaled():
                return isinstance(e.action, ShellResult)
            case ev.NodeChanged():
                return e.state == "up" and self._index.nodes[e.node].events[0] is e
            case ev.DaemonChanged():
                first_start = all(it.state in ("starting", "running") for it in self._earlier(e))
                return e.state == "starting" or first_start
            case ev.LayerChanged():
                return self._index.layers[e.resource, e.layer].history.events[0] is e
        return isinstance(e, _ONLY_IN_DETAIL)

    def _earlier(self, change: ev.DaemonChanged) -> Iterator[ev.DaemonChanged]:
        for other in self._index.daemons[change.host, change.daemon]:
            yield other
            if other is change:
                return

    def _call(
        self, call: CallRecord, e: ev.CallStarted | ev.CallEnded
    ) -> Iterator[tuple[str, str, str, Tone, str]]:
        started, ended, took = call.started, call.ended, call.duration_us
        subject = describe.call_subject(started)
        title = f"{started.hook} ({subject})" if subject else started.hook
        brief = took is not None and took <= SHORT_CALL_US and not self._detailed
        if e is started and not brief:
            limit = (
                started.deadline_us and f", with {values.duration(started.deadline_us - e.time_us)} to finish"
            )
            yield started.host, "▶", title, "strong", f"in {started.thread}{limit or ''}"
        elif ended and (e is started) == brief:
            fine = ended.outcome == "ok"
            where = "" if fine or not call.last_place else f" at {values.place(call.last_place)}"
            after = "" if brief else f" after {values.duration(took or 0)}"
            words = f"{title}: {describe.call_ending(ended)}"
            yield (
                started.host,
                "✓" if fine else "✗",
                words,
                "good" if fine else "bad",
                (where + after).strip(),
            )
        if self._detailed:
            for number, value in enumerate(e.stack, 1):
                yield "", "│", f"{number} {value.type:<8} {values.value(value)}", "quiet", value.name
            if isinstance(e, ev.CallEnded) and e.reading:
                yield "", "│", e.reading, "quiet", ""

    def _answer(
        self, started: ev.CommandStarted, e: ev.CommandEnded
    ) -> Iterator[tuple[str, str, str, Tone, str]]:
        by_script = started.origin == "script"
        if self._detailed or not by_script or e.status:
            for text in (e.stdout, e.stderr):
                if text.strip():
                    yield started.host, "│" if by_script else "»", text.rstrip(), "plain", ""
        if self._detailed or e.status or e.afresh:
            words = f"{one_line(started.line, 60)} {describe.command_result(e)}"
            yield started.host, "│" if by_script else "»", words, "warning" if e.status else "quiet", ""
