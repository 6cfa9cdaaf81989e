"""Finds out why and where a worker process died, by repeating its run and reporting the last lines."""

import signal
from contextlib import suppress
from typing import Any

from workbench.engine.options import RunRequest
from workbench.engine.simulation import Simulation
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, HEARTBEAT_STEPS, Heartbeat, RunReporter
from workbench.trace.events import Event, ProblemFound, RunEnded
from workbench.util.problems import Problem, RuleId
from workbench.worker.framing import Channel
from workbench.worker.process import (
    EXIT_CPU_LIMIT,
    EXIT_LOW_MEMORY,
    EXIT_OUT_OF_MEMORY,
    MEMORY_LIMIT_BYTES,
    set_cpu_limit,
)
from workbench.worker.protocol import EngineReport, EventBatch, Running
from workbench.worker.supervisor import Supervisor

_LAST_STEPS_CPU_LIMIT_S = 1


def diagnose_crash(request: RunRequest, known_events: int, last: Running, status: int) -> list[Event]:
    """Return the remaining events of a run whose process exited with `status` soon after `last`."""
    events: list[Event] = []
    # Repeating the run would not reproduce a SIGKILL from outside, nor the moment at which memory was low.
    if status not in (-signal.SIGKILL, EXIT_LOW_MEMORY):
        events, last = _replay_to_crash(request, known_events, last)
    problem, detail = _explain(status, last)
    time_us = max(last.time_us, events[-1].time_us if events else 0)
    return [
        *events,
        ProblemFound(problem, time_us=time_us, step=last.step),
        RunEnded("limit", detail, time_us=time_us, step=last.step),
    ]


def _replay_to_crash(request: RunRequest, known_events: int, last: Running) -> tuple[list[Event], Running]:
    def body(channel: Channel[Any]) -> None:
        set_cpu_limit(ENGINE_CPU_LIMIT_S)
        simulation = Simulation.from_request(request)
        simulation.run(_CrashLocator(simulation, channel, known_events, last.step))

    events: list[Event] = []
    latest = last
    with Supervisor[EngineReport](report_type=EngineReport) as supervisor:
        supervisor.start(body)
        with suppress(EOFError):
            for report in supervisor.channel:
                if isinstance(report, EventBatch):
                    events += report.events
                elif isinstance(report, Running):
                    latest = report
        died_again = supervisor.stop() != 0
    return (events, latest) if died_again else ([], last)


class _CrashLocator(RunReporter):
    """Reports each line that the repeated run reaches after the last known step, to locate the crash."""

    def __init__(
        self, simulation: Simulation, channel: Channel[Any], known_events: int, from_step: int
    ) -> None:
        super().__init__(simulation, channel, Heartbeat(), known_events)
        self._from_step = from_step
        self._arrived = False

    def visit(self) -> None:
        simulation, sim = self._simulation, self._simulation.sim
        if sim.step < self._from_step:
            self.beat()
            self.alarm_step = min(self.alarm_step, self._from_step)
            return
        if sim.step > self._from_step + HEARTBEAT_STEPS:
            simulation.abort()
        if not self._arrived:
            self._arrived = True
            self.set_fixed_cpu_limit(_LAST_STEPS_CPU_LIMIT_S)
        self.flush()
        thread = sim.current
        if not sim.in_thread:  # The next thread may hang in the rest of the line at which it is waiting.
            thread = next((other for other in sim.threads if other.due_us == sim.next_due_us()), thread)
        self._channel.send(
            Running(sim.now_us, sim.step, place=simulation.lua.place(thread), call=thread.call)
        )
        self.alarm_step = sim.step + 1


def _explain(status: int, last: Running) -> tuple[Problem, str]:
    if status == EXIT_CPU_LIMIT and not last.place:
        rule, detail = RuleId.LIMIT, "it stopped making progress"
        message = "One step of the simulation took too much real time, so the run was stopped."
        fix = "Look for a regular expression in the scenario that backtracks, or make the cluster smaller."
    elif status == EXIT_CPU_LIMIT:
        rule, detail = RuleId.HANG, "it stopped making progress"
        message = (
            "The script ran for several seconds of real time without reaching another line, so the run was "
            "stopped. No timeout can interrupt this, so the Slurm daemon would hang as well."
        )
        fix = (
            "Look for a pattern that backtracks, or an infinite loop in `__gc` or in an error handler. "
            "If the script really needs this time, raise `machine.limits.real_seconds` in the scenario."
        )
    elif status in (EXIT_OUT_OF_MEMORY, EXIT_LOW_MEMORY):
        rule, detail = RuleId.LIMIT, "it ran out of memory"
        message = (
            f"The run was stopped because it ran out of memory. The limit is {MEMORY_LIMIT_BYTES >> 30} GiB, "
            "or that of `ulimit -v` if it is lower."
        )
        fix = "Look for data that keeps growing, shorten the scenario, or use fewer nodes and tasks."
    else:
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        rule, detail = RuleId.ENGINE_FAILURE, "the worker process crashed"
        message = f"The worker process that ran the simulation crashed ({cause})."
        fix = "Please report this as a bug, and attach the trace."
        if status == -signal.SIGKILL:
            fix = "Check whether your computer or container ran out of memory. If it did not, report a bug."
        elif last.place:
            message += " If Lua itself crashed on this line, the Slurm daemon would crash too."
            fix = "Look for a very large pattern or very deep nesting."
    file, line = (last.place.file, last.place.line) if last.place else (None, None)
    return Problem(rule, message, file, line, fix, call=last.call), detail
