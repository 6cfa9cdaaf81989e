"""Runs a scenario for `run`, and completes its output and trace even if it is interrupted."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from workbench.cli.output.run_report import JsonOutput, TextOutput
from workbench.cli.signals import DeferredSignals, Terminated, discard_output_after_timeout
from workbench.engine.loading.plan import analyse_trace
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.reports.run_result import RunResult, evaluate_run
from workbench.trace.index import TraceIndex
from workbench.trace.model import Setup, Trace
from workbench.util.problems import BadInput

if TYPE_CHECKING:  # A run without --trace does not need the redaction code that this module imports.
    from workbench.cli.output.trace_output import TraceWriter

_Output = TextOutput | JsonOutput


class RunFollower:
    """Passes a run's events to the output and the trace file as they arrive."""

    def __init__(
        self,
        new_output: Callable[[TraceIndex], _Output],
        writer: "TraceWriter | None",
        note: str,
        strict: bool = False,
    ) -> None:
        self._new_output = new_output
        self._writer = writer
        self._note = note
        self._strict = strict
        self._trace: Trace | None = None
        self._output: _Output | None = None

    def run(self, setup: Setup) -> RunResult:
        try:
            with SupervisedRunner() as runner:
                trace = runner.run(
                    setup, on_events=lambda trace, _: self._on_events(trace, runner.final_event_count)
                )
        except (Exception, KeyboardInterrupt) as error:
            if self._trace:
                self._finish_early(self._trace, error)
            raise
        assert self._output
        with DeferredSignals() as signals:
            run_result = evaluate_run(self._index, trace.findings, self._strict)
            try:
                self._finish_trace(trace)
            finally:
                signals.begin_printing()
                self._output.end(trace.findings, run_result)
        return run_result

    def _on_events(self, trace: Trace, settled: int) -> None:
        with DeferredSignals() as signals:
            if self._trace is None:
                trace.header = trace.header.with_note(self._note)
                self._trace, self._index = trace, TraceIndex(trace.header)
            self._index.extend(trace.events[len(self._index.events) :])
            if self._writer:
                self._writer.update(trace)
            signals.begin_printing()
            self._output = self._output or self._new_output(self._index)
            self._output.update(settled)

    def _finish_early(self, trace: Trace, error: BaseException) -> None:
        """Complete the trace after an error. It comes first, because the output may be blocked."""
        wants_json = isinstance(self._output, JsonOutput) and isinstance(error, BadInput | KeyboardInterrupt)
        if not (self._writer or wants_json):
            return
        trace.findings = [*analyse_trace(trace), *([error.problem] if isinstance(error, BadInput) else [])]
        self._finish_trace(trace)
        if isinstance(error, Terminated):
            discard_output_after_timeout()
        if wants_json and self._output:  # The reader must still get a complete JSON object.
            self._index.extend(trace.events[len(self._index.events) :])
            with suppress(OSError):
                self._output.end(trace.findings, evaluate_run(self._index, trace.findings))

    def _finish_trace(self, trace: Trace) -> None:
        if self._writer:
            self._writer.finish(trace)
