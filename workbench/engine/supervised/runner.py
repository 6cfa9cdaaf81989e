"""Runs simulations in a worker process, so that the trace survives if a script hangs or crashes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

from workbench.engine.loading.plan import analyse_trace
from workbench.engine.options import RunOptions, RunRequest
from workbench.engine.simulation import Simulation
from workbench.engine.supervised.crash_diagnosis import diagnose_crash
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, Heartbeat, RunReporter
from workbench.trace.interning import Interner
from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup, Trace
from workbench.util.problems import BadInput
from workbench.worker.framing import Channel
from workbench.worker.process import EXIT_LOW_MEMORY, is_memory_low, set_cpu_limit
from workbench.worker.protocol import EventBatch, FindingsUpdate, Finished, RequestFailed, Running, RunStarted
from workbench.worker.supervisor import Supervisor

_Report = RequestFailed | RunStarted | EventBatch | FindingsUpdate | Finished
_SHARE_FOR_ANALYSIS = 0.2  # This part of the memory stays free, to analyse a run that has to be stopped.
OnEvents = Callable[[Trace, int], object]  # Takes the trace so far and the position of its first new event.


class SupervisedRunner:
    """Runs any number of simulations in one worker process, and replaces that process if it dies."""

    def __init__(self) -> None:
        self.final_event_count = 0  # The value from the latest `EventBatch`.
        self._heartbeat = Heartbeat()
        self._supervisor = Supervisor[_Report](report_type=_Report, request_type=RunRequest)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop()

    def run(
        self,
        setup: Setup,
        journal: Iterable[JournalEntry] = (),
        coverage: bool = False,
        settle: bool = True,
        on_events: OnEvents | None = None,
    ) -> Trace:
        options = RunOptions(settle=settle, coverage=coverage)
        return self.run_request(RunRequest(setup, tuple(journal), options), on_events)

    def run_request(self, request: RunRequest, on_events: OnEvents | None = None) -> Trace:
        if not self._supervisor.has_child:
            self._supervisor.start(lambda channel: _serve(channel, self._heartbeat))
        self._heartbeat.step = self.final_event_count = 0
        try:
            self._supervisor.channel.send(request)
            return self._collect(request, on_events or (lambda trace, first: None))
        except BaseException:
            self._supervisor.stop()
            raise

    def _collect(self, request: RunRequest, on_events: OnEvents) -> Trace:
        """Build the trace from the child's reports. If the child dies, add the events that explain why."""
        trace, interner, is_full = None, Interner(), False
        with suppress(EOFError):
            for report in self._supervisor.channel:
                match report:
                    case RequestFailed(problem=problem):
                        raise BadInput(problem.message, problem.file, problem.line, problem.fix)
                    case RunStarted():
                        trace = Trace(report.header)
                    case EventBatch() if trace:
                        interner.intern(report.events)
                        trace.events += report.events
                        self.final_event_count = report.final_event_count
                        on_events(trace, len(trace.events) - len(report.events))
                        if is_full := is_memory_low(_SHARE_FOR_ANALYSIS):
                            break
                    case FindingsUpdate() if trace:
                        trace.findings = report.findings
                    case Finished() if trace:
                        if not report.alive:
                            self._supervisor.stop()
                        return trace
        status = self._supervisor.stop()
        status = EXIT_LOW_MEMORY if is_full else status
        if trace is None:
            message = f"The worker process crashed while it was reading this project (status {status})."
            raise BadInput(message, request.setup.name)
        known = len(trace.events)
        last = Running(trace.events[-1].time_us if known else 0, self._heartbeat.step)
        trace.events += diagnose_crash(request, known, last, status)
        on_events(trace, known)
        trace.findings = analyse_trace(trace)
        return trace


def _serve(channel: Channel[RunRequest], heartbeat: Heartbeat) -> None:
    for request in channel:
        set_cpu_limit(ENGINE_CPU_LIMIT_S)
        try:
            _run_in_child(request, channel, heartbeat)
        except BadInput as error:
            channel.send(RequestFailed(0, error.problem))


def _run_in_child(request: RunRequest, channel: Channel[Any], heartbeat: Heartbeat) -> None:
    simulation = Simulation.from_request(request)
    channel.send(RunStarted(simulation.header))
    reporter = RunReporter(simulation, channel, heartbeat)
    try:
        simulation.run(reporter)
        finished = Finished(simulation.sim.step, simulation.sim.now_us)
    except (BadInput, MemoryError, EOFError, BrokenPipeError):
        raise
    except Exception as error:
        finished = reporter.record_internal_error(error)
    with reporter.engine_work():
        simulation.record_coverage()
        reporter.flush()
        channel.send(FindingsUpdate(simulation.findings()))
    channel.send(finished)
    simulation.close()
    reporter.set_fixed_cpu_limit(ENGINE_CPU_LIMIT_S)
