"""A run's side of the watchdog: it sends events on, and shows that it still moves."""

import mmap
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time
from typing import Any

from workbench.engine.protocol import Events, Finished
from workbench.engine.run import Run
from workbench.trace.events import ProblemFound, RunEnded
from workbench.trace.journal import Entry
from workbench.trace.problems import Problem, RuleId
from workbench.worker.framing import Channel
from workbench.worker.process import allow_processor

PULSE_STEPS = 2_000
OWN_WORK_S = 120  # Of processor time, to read a project or to analyse a trace.
_LONGEST_STEP_S = 30  # Outside Lua, such as the start of a huge cluster.
_TIMER_INTERVAL_S = 0.25
_HEARTBEAT_INTERVAL_S = 0.04
_BATCH_EVENTS = 2_000
_MIN_EVENTS_TO_RELEASE = 2_000


def problem_of(bug: Exception) -> Problem:
    where = traceback.extract_tb(bug.__traceback__)[-1]
    file = where.filename.rpartition("/workbench/")[2]
    message = f"The workbench failed, not the script: {type(bug).__name__}: {bug} ({file}:{where.lineno})."
    return Problem(RuleId.ENGINE_FAILURE, message, fix="Please report this, with the trace.")


class Pulse:
    """The step that a run has reached, in memory that outlives its process."""

    def __init__(self) -> None:
        self._cell = memoryview(mmap.mmap(-1, 8)).cast("q")

    @property
    def step(self) -> int:
        return self._cell[0]

    @step.setter
    def step(self, step: int) -> None:
        self._cell[0] = step


class Reporter:
    """Observes a run that nobody steers."""

    def __init__(self, run: Run, channel: Channel[Any], pulse: Pulse, sent: int = 0) -> None:
        self.sent = sent  # How many events the reader has.
        self.alarm_step = 0
        self._run = run
        self._allowed_s = run.plan.scenario.machine.limits.real_seconds
        self._channel = channel
        self._pulse = pulse
        self._beat_at = 0.0
        self._progressed_at = 0.0
        self._watching = False
        signal.signal(signal.SIGVTALRM, self._on_timer)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIMER_INTERVAL_S, _TIMER_INTERVAL_S)

    def _on_timer(self, *_: object) -> None:
        """The scenario's limit on real time is for scripts; the simulation around them gets longer."""
        in_lua = self._run.sim.current in self._run.lua.activities
        if self._watching and not in_lua and process_time() - self._progressed_at < _LONGEST_STEP_S:
            allow_processor(self._allowed_s)

    def visit(self) -> Entry | None:
        if self.beat():
            self.flush()
            self.forget(self.sent)
            self._channel.receive(0)  # Nothing comes in mid-run, but this raises once the reader has gone.
        return None

    def beat(self) -> bool:
        """Call it at each visit. True many times a second."""
        self._pulse.step = step = self._run.sim.step
        self.alarm_step = step + PULSE_STEPS
        if (now := monotonic()) < self._beat_at:
            return False
        self._beat_at = now + _HEARTBEAT_INTERVAL_S
        self.expect_progress()
        return True

    def expect_progress(self) -> None:
        self._progressed_at, self._watching = process_time(), True
        allow_processor(self._allowed_s)

    def flush(self) -> None:
        events = self._run.sim.events
        while self.sent < len(events):
            batch = events[self.sent : self.sent + _BATCH_EVENTS]
            self.sent += len(batch)
            self._channel.send(Events(batch, self._run.lua.settled if self.sent == len(events) else 0))

    def forget(self, count: int) -> None:
        """The reader keeps the trace, so a long run need not do so too."""
        if count >= self._run.forgotten + _MIN_EVENTS_TO_RELEASE:
            with self.own_work():
                self._run.forget(count)

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """Time spent here is not the script's."""
        self.allow(OWN_WORK_S)
        yield
        self.expect_progress()

    def allow(self, seconds: float) -> None:
        """A fixed allowance of processor time, until progress is next expected."""
        self._watching = False
        allow_processor(seconds)

    def record_bug(self, bug: Exception) -> Finished:
        """End the trace, so that it can go into a report of the workbench's own mistake."""
        sim = self._run.sim
        sim.record(ProblemFound(problem_of(bug)))
        sim.record(RunEnded("limit", "the workbench failed"))
        return Finished(sim.step, sim.now_us, alive=False)
