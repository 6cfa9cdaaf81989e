"""Runs a scenario for `run`, and completes its output and trace even if it is interrupted."""

from collections.abc import Callable
from contextlib import suppress

from workbench.cli.interruptions import Terminated, Uninterrupted, leave_soon
from workbench.cli.keeping import TraceWriter
from workbench.cli.run_output import JsonOutput, TextOutput
from workbench.engine.plan import findings_of
from workbench.engine.watchdog import Watchdog
from workbench.reports.verdict import Verdict, judge
from workbench.trace.index import TraceIndex
from workbench.trace.model import Setup, Trace
from workbench.trace.problems import BadInput

_Output = TextOutput | JsonOutput


class RunFollower:
    """Passes a run's events to the output and the trace file as they arrive."""

    def __init__(
        self, new_output: Callable[[TraceIndex], _Output], writer: TraceWriter | None, note: str
    ) -> None:
        self._new_output = new_output
        self._writer = writer
        self._note = note
        self._trace: Trace | None = None
        self._output: _Output | None = None

    def play(self, setup: Setup) -> Verdict:
        try:
            with Watchdog() as watchdog:
                trace = watchdog.play(setup, on_events=lambda trace, _: self._follow(trace, watchdog.settled))
        except (Exception, KeyboardInterrupt) as stop:
            if self._trace:
                self._finish_early(self._trace, stop)
            raise
        assert self._output
        with Uninterrupted() as block:
            verdict = judge(self._index, trace.findings)
            try:
                self._finish_trace(trace)
            finally:
                block.begin_printing()
                self._output.end(trace.findings, verdict)
        return verdict

    def _follow(self, trace: Trace, settled: int) -> None:
        with Uninterrupted() as block:
            if self._trace is None:
                trace.header = trace.header.with_note(self._note)
                self._trace, self._index = trace, TraceIndex(trace.header)
            self._index.extend(trace.events[len(self._index.events) :])
            if self._writer:
                self._writer.catch_up(trace)
            block.begin_printing()
            self._output = self._output or self._new_output(self._index)
            self._output.catch_up(settled)

    def _finish_early(self, trace: Trace, stop: BaseException) -> None:
        """The trace comes first, as the output's reader may be gone or stalled."""
        wants_json = isinstance(self._output, JsonOutput) and isinstance(stop, BadInput | KeyboardInterrupt)
        if not (self._writer or wants_json):
            return
        trace.findings = [*findings_of(trace), *([stop.problem] if isinstance(stop, BadInput) else [])]
        self._finish_trace(trace)
        if isinstance(stop, Terminated):
            leave_soon()
        if wants_json and self._output:  # Whoever reads it still gets a whole object.
            self._index.extend(trace.events[len(self._index.events) :])
            with suppress(OSError):
                self._output.end(trace.findings, judge(self._index, trace.findings))

    def _finish_trace(self, trace: Trace) -> None:
        if self._writer:
            self._writer.finish(trace)
