"""The worker's side of a supervised run: it sends events to the parent and shows that it is not hung."""

import mmap
import os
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
from workbench.worker.process import EXIT_LOW_MEMORY, is_memory_low, set_cpu_limit
from workbench.worker.protocol import EventBatch, Finished

HEARTBEAT_STEPS = 2_000
ENGINE_CPU_LIMIT_S = 120  # The CPU time that is allowed for reading a project or analysing a trace.
_MAX_STEP_S = 30  # The CPU time that is allowed for one step outside Lua, such as starting a huge cluster.
_TIMER_INTERVAL_S = 0.25
_HEARTBEAT_INTERVAL_S = 0.04
_BATCH_EVENTS = 2_000
_MIN_EVENTS_TO_RELEASE = 2_000


def internal_error_problem(error: Exception) -> Problem:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    file = frame.filename.rpartition("/workbench/")[2]
    message = f"Internal error in the workbench: {type(error).__name__}: {error} ({file}:{frame.lineno})."
    return Problem(RuleId.ENGINE_FAILURE, message, fix="Please report this as a bug, and attach the trace.")


class Heartbeat:
    """The step that a run has reached. It is in shared memory, so the parent can read it after a crash."""

    def __init__(self) -> None:
        self._cell = memoryview(mmap.mmap(-1, 8)).cast("q")

    @property
    def step(self) -> int:
        return self._cell[0]

    @step.setter
    def step(self, step: int) -> None:
        self._cell[0] = step


class RunReporter:
    """An observer that sends a run's events to the parent, and renews the CPU limit on progress."""

    def __init__(
        self, simulation: Simulation, channel: Channel[Any], heartbeat: Heartbeat, events_sent: int = 0
    ) -> None:
        self.events_sent = events_sent
        self.alarm_step = 0
        self._simulation = simulation
        self._allowed_s = simulation.plan.scenario.machine.limits.real_seconds
        self._channel = channel
        self._heartbeat = heartbeat
        self._next_beat_at = 0.0
        self._progressed_at = 0.0
        self._watching = False
        signal.signal(signal.SIGVTALRM, self._on_timer)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TIMER_INTERVAL_S, _TIMER_INTERVAL_S)

    def _on_timer(self, *_: object) -> None:
        """Renew the CPU limit outside Lua, because the `real_seconds` limit only applies to scripts."""
        in_lua = self._simulation.sim.current in self._simulation.lua.activities
        if self._watching and not in_lua and process_time() - self._progressed_at < _MAX_STEP_S:
            set_cpu_limit(self._allowed_s)

    def visit(self) -> JournalEntry | None:
        if self.beat():
            self.flush()
            self.release_events(self.events_sent)
            self._channel.receive(0)  # No message comes during a run, but this raises if the parent has gone.
        return None

    def beat(self) -> bool:
        """Update the heartbeat. Return True if it is time to send a report, which is many times a second."""
        self._heartbeat.step = step = self._simulation.sim.step
        self.alarm_step = step + HEARTBEAT_STEPS
        if (now := monotonic()) < self._next_beat_at:
            return False
        self._next_beat_at = now + _HEARTBEAT_INTERVAL_S
        if is_memory_low():
            os._exit(EXIT_LOW_MEMORY)
        self.expect_progress()
        return True

    def expect_progress(self) -> None:
        self._progressed_at, self._watching = process_time(), True
        set_cpu_limit(self._allowed_s)

    def flush(self) -> None:
        events = self._simulation.sim.events
        while self.events_sent < len(events):
            batch = events[self.events_sent : self.events_sent + _BATCH_EVENTS]
            self.events_sent += len(batch)
            self._channel.send(
                EventBatch(
                    batch, self._simulation.lua.final_event_count if self.events_sent == len(events) else 0
                )
            )

    def release_events(self, count: int) -> None:
        """Free events that the parent has received, so that a long trace is in memory only once."""
        if count >= self._simulation.released_events + _MIN_EVENTS_TO_RELEASE:
            with self.engine_work():
                self._simulation.release_events(count)

    @contextmanager
    def engine_work(self) -> Iterator[None]:
        """Keep the time of a `with` block from counting against the script's CPU limit."""
        self.set_fixed_cpu_limit(ENGINE_CPU_LIMIT_S)
        yield
        self.expect_progress()

    def set_fixed_cpu_limit(self, seconds: float) -> None:
        """Allow a fixed amount of CPU time, until the next call of `expect_progress`."""
        self._watching = False
        set_cpu_limit(seconds)

    def record_internal_error(self, error: Exception) -> Finished:
        """End the trace with an internal error, so that it can be attached to a bug report."""
        if is_memory_low():  # The error comes from a failed allocation.
            os._exit(EXIT_LOW_MEMORY)
        sim = self._simulation.sim
        sim.record(ProblemFound(internal_error_problem(error)))
        sim.record(RunEnded("limit", "an internal error occurred"))
        return Finished(sim.step, sim.now_us, alive=False)
