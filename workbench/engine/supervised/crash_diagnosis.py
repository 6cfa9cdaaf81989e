"""Why a run's process died, and where: the run is repeated, line by line at the end."""

import signal
from contextlib import suppress
from typing import Any

from workbench.engine.options import RunRequest
from workbench.engine.simulation import Simulation
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, HEARTBEAT_STEPS, Heartbeat, RunReporter
from workbench.trace.events import Event, ProblemFound, RunEnded
from workbench.util.problems import Problem, RuleId
from workbench.worker.framing import Channel
from workbench.worker.process import EXIT_CPU_LIMIT, EXIT_OUT_OF_MEMORY, MEMORY_LIMIT_BYTES, set_cpu_limit
from workbench.worker.protocol import EngineReport, EventBatch, Running
from workbench.worker.supervisor import Supervisor

_LAST_STEPS_S = 1


def diagnose_crash(order: RunRequest, known: int, last: Running, status: int) -> list[Event]:
    """What follows the `known` events of a run that ended with `status` soon after `last`."""
    events: list[Event] = []
    if status != -signal.SIGKILL:  # That came from outside, and would not come again.
        events, last = _replay_to_crash(order, known, last)
    problem, detail = _explain(status, last)
    time_us = max(last.time_us, events[-1].time_us if events else 0)
    return [
        *events,
        ProblemFound(problem, time_us=time_us, step=last.step),
        RunEnded("limit", detail, time_us=time_us, step=last.step),
    ]


def _replay_to_crash(order: RunRequest, known: int, last: Running) -> tuple[list[Event], Running]:
    def body(channel: Channel[Any]) -> None:
        set_cpu_limit(ENGINE_CPU_LIMIT_S)
        run = Simulation.from_request(order)
        run.run(_CrashLocator(run, channel, known, last.step))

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
    """Reports each line that the repeated run reaches after the last known step."""

    def __init__(self, run: Simulation, channel: Channel[Any], known: int, from_step: int) -> None:
        super().__init__(run, channel, Heartbeat(), known)
        self._from_step = from_step
        self._arrived = False

    def visit(self) -> None:
        run, sim = self._run, self._run.sim
        if sim.step < self._from_step:
            self.beat()
            self.alarm_step = min(self.alarm_step, self._from_step)
            return
        if sim.step > self._from_step + HEARTBEAT_STEPS:
            run.abort()
        if not self._arrived:
            self._arrived = True
            self.set_fixed_cpu_limit(_LAST_STEPS_S)
        self.flush()
        thread = sim.current
        if not sim.in_thread:  # The next one may stall in the rest of the line at which it waits.
            thread = next((other for other in sim.threads if other.due_us == sim.next_due_us()), thread)
        self._channel.send(Running(sim.now_us, sim.step, place=run.lua.place(thread), call=thread.call))
        self.alarm_step = sim.step + 1


def _explain(status: int, last: Running) -> tuple[Problem, str]:
    if status == EXIT_CPU_LIMIT and not last.place:
        rule, detail = RuleId.LIMIT, "it stopped making progress"
        message = "One step of the simulation took too much real time, so the run was ended."
        fix = "Look for a regular expression in the scenario that backtracks, or make the cluster smaller."
    elif status == EXIT_CPU_LIMIT:
        rule, detail = RuleId.HANG, "it stopped making progress"
        message = (
            "Lua stayed here for seconds of real time without reaching another line, so the run was ended. "
            "No deadline can interrupt that: Slurm's daemon would be stuck as well."
        )
        fix = (
            "Look for a pattern that backtracks, or an endless loop in a `__gc` or an error handler. "
            "If the work is real, raise `machine.limits.real_seconds` in the scenario."
        )
    elif status == EXIT_OUT_OF_MEMORY:
        rule, detail = RuleId.LIMIT, "it ran out of memory"
        message = f"The run needed more than {MEMORY_LIMIT_BYTES >> 30} GiB of memory, and was ended."
        fix = "Look for data that grows without end, or shorten the scenario."
    else:
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        rule, detail = RuleId.ENGINE_FAILURE, "its process died"
        message = f"The process that ran the simulation died ({cause})."
        fix = "Please report this, with the trace."
        if last.place:
            message += " If Lua itself crashed on this line, it would take Slurm's daemon down too."
            fix = "Look for a huge pattern or very deep nesting."
    file, line = (last.place.file, last.place.line) if last.place else (None, None)
    return Problem(rule, message, file, line, fix, call=last.call), detail
