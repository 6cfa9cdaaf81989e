"""Plays runs for the terminal, in a child process that may hang or crash without taking the trace along."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

from workbench.engine.autopsy import last_events
from workbench.engine.options import Options, Order
from workbench.engine.plan import findings_of
from workbench.engine.protocol import Events, Findings, Finished, Refused, Running, Started
from workbench.engine.reporter import OWN_WORK_S, Pulse, Reporter
from workbench.engine.run import Run
from workbench.trace.journal import Entry
from workbench.trace.model import Setup, Trace
from workbench.trace.problems import BadInput
from workbench.trace.sharing import Sharer
from workbench.worker.framing import Channel
from workbench.worker.process import allow_processor
from workbench.worker.supervisor import Supervisor

_Report = Refused | Started | Events | Findings | Finished
OnEvents = Callable[[Trace, int], object]  # Gets the trace so far, and the position of its first new event.


class Watchdog:
    """One child plays any number of runs, and is replaced when it dies."""

    def __init__(self) -> None:
        self.settled = 0  # As in the latest `Events`.
        self._pulse = Pulse()
        self._supervisor = Supervisor[_Report](report_type=_Report, request_type=Order)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop()

    def play(
        self,
        setup: Setup,
        journal: Iterable[Entry] = (),
        coverage: bool = False,
        settle: bool = True,
        on_events: OnEvents | None = None,
    ) -> Trace:
        return self.carry_out(Order(setup, tuple(journal), Options(settle, coverage)), on_events)

    def carry_out(self, order: Order, on_events: OnEvents | None = None) -> Trace:
        if not self._supervisor.has_child:
            self._supervisor.start(lambda channel: _serve(channel, self._pulse))
        self._pulse.step = self.settled = 0
        try:
            self._supervisor.channel.send(order)
            return self._collect(order, on_events or (lambda trace, first: None))
        except BaseException:
            self._supervisor.stop()
            raise

    def _collect(self, order: Order, on_events: OnEvents) -> Trace:
        """Build the trace from the child's reports. If the child dies, add the events that explain why."""
        trace, sharer = None, Sharer()
        with suppress(EOFError):
            for report in self._supervisor.channel:
                match report:
                    case Refused(problem=problem):
                        raise BadInput(problem.message, problem.file, problem.line, problem.fix)
                    case Started():
                        trace = Trace(report.header)
                    case Events() if trace:
                        sharer.share(report.events)
                        trace.events += report.events
                        self.settled = report.settled
                        on_events(trace, len(trace.events) - len(report.events))
                    case Findings() if trace:
                        trace.findings = report.findings
                    case Finished() if trace:
                        if not report.alive:
                            self._supervisor.stop()
                        return trace
        status = self._supervisor.stop()
        if trace is None:
            raise BadInput(f"The engine died while it read this project (status {status}).", order.setup.name)
        known = len(trace.events)
        last = Running(trace.events[-1].time_us if known else 0, self._pulse.step)
        trace.events += last_events(order, known, last, status)
        on_events(trace, known)
        trace.findings = findings_of(trace)
        return trace


def _serve(channel: Channel[Order], pulse: Pulse) -> None:
    for order in channel:
        allow_processor(OWN_WORK_S)
        try:
            _play(order, channel, pulse)
        except BadInput as refusal:
            channel.send(Refused(0, refusal.problem))


def _play(order: Order, channel: Channel[Any], pulse: Pulse) -> None:
    run = Run.of(order)
    channel.send(Started(run.header))
    reporter = Reporter(run, channel, pulse)
    try:
        run.play(reporter)
        finished = Finished(run.sim.step, run.sim.now_us)
    except (BadInput, MemoryError, EOFError, BrokenPipeError):
        raise
    except Exception as bug:
        finished = reporter.record_bug(bug)
    with reporter.own_work():
        run.record_coverage()
        reporter.flush()
        channel.send(Findings(run.findings()))
    channel.send(finished)
    run.close()
    reporter.allow(OWN_WORK_S)
