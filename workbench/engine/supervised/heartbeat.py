"""A run's side of the watchdog: it sends events on, and shows that it still moves."""

import mmap
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time
from typing import Any

from workbench.engine.simulation import Simulation
from workbench.trace.events import ProblemFound, RunEnded
from workbench.trace.journal import JournalEntry
from workbench.util.problems import Problem, RuleId
from workbench.worker.framing import Channel
from workbench.worker.process import set_cpu_limit
from workbench.worker.protocol import EventBatch, Finished

HEARTBEAT_STEPS = 2_000
ENGINE_CPU_LIMIT_S = 120  # Of processor time, to read a project or to analyse a trace.
_MAX_STEP_S = 30  # Outside Lua, such as the start of a huge cluster.
_TIMER_INTERVAL_S = 0.25
_HEARTBEAT_INTERVAL_S = 0.04
_BATCH_EVENTS = 2_000
_MIN_EVENTS_TO_RELEASE = 2_000


def internal_error_problem(bug: Exception) -> Problem:
    where = traceback.extract_tb(bug.__traceback__)[-1]
    file = where.filename.rpartition("/workbench/")[2]
    message = f"The workbench failed, not the script: {type(bug).__name__}: {bug} ({file}:{where.lineno})."
    return Problem(RuleId.ENGINE_FAILURE, message, fix="Please report this, with the trace.")


class Heartbeat:
    """The step that a run has reached, in memory that outlives its process."""

    def __init__(self) -> None:
        self._cell = memoryview(mmap.mmap(-1, 8)).cast("q")

    @property
    def step(self) -> int:
        return self._cell[0]

    @step.setter
    def step(self, step: int) -> None:
        self._cell[0] = step


class RunReporter:
    """Observes a run that nobody steers."""

    def __init__(self, run: Simulation, channel: Channel[Any], pulse: Heartbeat, sent: int = 0) -> None:
        self.events_sent = sent  # How many events the reader has.
        self.alarm_step = 0
        self._run = run
        self._allowed_s = run.plan.scenario.machine.limits.real_seconds
        self._channel = channel
        self._heartbeat = pulse
        self._beat_at = 0.0
        self._progressed_at = 0.0
        self._watching = False
        signal.signal(signal.SIGVTALRM, self._on_timer)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIMER_INTERVAL_S, _TIMER_INTERVAL_S)

    def _on_timer(self, *_: object) -> None:
        """The scenario's limit on real time is for scripts; the simulation around them gets longer."""
        in_lua = self._run.sim.current in self._run.lua.activities
        if self._watching and not in_lua and process_time() - self._progressed_at < _MAX_STEP_S:
            set_cpu_limit(self._allowed_s)

    def visit(self) -> JournalEntry | None:
        if self.beat():
            self.flush()
            self.release_events(self.events_sent)
            self._channel.receive(0)  # Nothing comes in mid-run, but this raises once the reader has gone.
        return None

    def beat(self) -> bool:
        """Call it at each visit. True many times a second."""
        self._heartbeat.step = step = self._run.sim.step
        self.alarm_step = step + HEARTBEAT_STEPS
        if (now := monotonic()) < self._beat_at:
            return False
        self._beat_at = now + _HEARTBEAT_INTERVAL_S
        self.expect_progress()
        return True

    def expect_progress(self) -> None:
        self._progressed_at, self._watching = process_time(), True
        set_cpu_limit(self._allowed_s)

    def flush(self) -> None:
        events = self._run.sim.events
        while self.events_sent < len(events):
            batch = events[self.events_sent : self.events_sent + _BATCH_EVENTS]
            self.events_sent += len(batch)
            self._channel.send(
                EventBatch(batch, self._run.lua.final_event_count if self.events_sent == len(events) else 0)
            )

    def release_events(self, count: int) -> None:
        """The reader keeps the trace, so a long run need not do so too."""
        if count >= self._run.released_events + _MIN_EVENTS_TO_RELEASE:
            with self.engine_work():
                self._run.release_events(count)

    @contextmanager
    def engine_work(self) -> Iterator[None]:
        """Time spent here is not the script's."""
        self.set_fixed_cpu_limit(ENGINE_CPU_LIMIT_S)
        yield
        self.expect_progress()

    def set_fixed_cpu_limit(self, seconds: float) -> None:
        """A fixed allowance of processor time, until progress is next expected."""
        self._watching = False
        set_cpu_limit(seconds)

    def record_internal_error(self, bug: Exception) -> Finished:
        """End the trace, so that it can go into a report of the workbench's own mistake."""
        sim = self._run.sim
        sim.record(ProblemFound(internal_error_problem(bug)))
        sim.record(RunEnded("limit", "the workbench failed"))
        return Finished(sim.step, sim.now_us, alive=False)
