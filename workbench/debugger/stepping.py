"""The stepping modes. Each decides where a resumed run pauses next, apart from breakpoints."""

from workbench.debugger.breakpoints import PauseReason
from workbench.engine.actions import ACTION_WAIT_US
from workbench.engine.simulation import Simulation
from workbench.lua.inspector import LuaInspector, PauseInfo
from workbench.reports import describe
from workbench.sim import SimThread
from workbench.worker.protocol import StepMode


class Continue:
    """The base mode, which never pauses. It is consulted at each position in a script and between threads."""

    paced = True  # Whether the speed limit applies.

    def wants_each_line(self, thread: SimThread | None) -> bool:
        """Whether the mode must see every line of the thread. None stands for the next thread to run."""
        return False

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return None

    def after_action(self) -> PauseReason | None:
        """Return a reason to pause after an action, when the thread is still at the same position."""
        return None

    def between_threads(self) -> PauseReason | None:
        return None


class ContinueToNextHook(Continue):
    """Pauses at the first line of the next hook call."""

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return PauseReason("hook") if pause.kind == "line" and pause.lines == 1 and pause.call else None


class StepToAnyLine(Continue):
    """Pauses at the next line that any thread runs."""

    def __init__(self, include_top_level: bool) -> None:
        self._include_top_level = include_top_level

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return True

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return _step_reason(pause) if pause.call or self._include_top_level else None


class StepWithinCall(ContinueToNextHook):
    """Steps over, into or out in one thread's call. If the call is aborted, it pauses in the next hook."""

    def __init__(
        self, simulation: Simulation, inspector: LuaInspector, thread: SimThread, mode: StepMode
    ) -> None:
        self._sim = simulation.sim
        self._inspector = inspector
        self._thread = thread
        self._mode = mode
        self._start = inspector.position(thread)

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return thread in (None, self._thread)

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        if self._sim.current is not self._thread:
            return None if self._inspector.pause(self._thread) else super().in_thread(pause)
        if pause.kind == "line" and self._start and self._mode in ("over", "out"):
            position = self._inspector.position(self._thread)
            if position and not position.ends_step(self._start, self._mode):
                return None
        return _step_reason(pause)


class Interrupt(Continue):
    """Pauses at once. A script that is in the middle of a computation first runs to its next line."""

    paced = False

    def __init__(self, simulation: Simulation) -> None:
        self._sim = simulation.sim

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return True

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return PauseReason("pause")

    def between_threads(self) -> PauseReason | None:
        last = self._sim.last_dispatched
        is_computing = last.call and not last.waiting_for and last.due_us == self._sim.next_due_us()
        return None if is_computing else PauseReason("pause")


class PauseAfterAction(Continue):
    """Pauses at the same position again after an action, as soon as its command has finished or must wait."""

    paced = False

    def __init__(self, simulation: Simulation, reason: PauseReason, time_us: int) -> None:
        self._simulation = simulation
        self._reason = PauseReason("pause") if reason.reason == "stuck" else reason
        self._thread = simulation.sim.current if simulation.sim.in_thread else None
        self._deadline_us = time_us + ACTION_WAIT_US

    def after_action(self) -> PauseReason | None:
        return self._reason if self._simulation.sim.current is self._thread else None

    def between_threads(self) -> PauseReason | None:
        simulation, thread = self._simulation, self._thread
        if thread and not thread.done:
            return None
        action_thread, next_us = simulation.actions.action_thread, simulation.next_us
        if action_thread is None or next_us > (
            simulation.sim.now_us if action_thread.done else self._deadline_us
        ):
            return PauseReason("pause") if thread else self._reason
        return None


class PauseAfterCommand(Continue):
    """Pauses when a console command has exited, so that the next command still finds its job in the queue."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def between_threads(self) -> PauseReason | None:
        return PauseReason("command") if command_has_exited(self._simulation) else None


def command_has_exited(simulation: Simulation) -> bool:
    """Return whether the last action has finished, and nothing else is due at the current time."""
    thread = simulation.actions.action_thread
    return (thread is None or thread.done) and simulation.next_us > simulation.sim.now_us


def stepping_mode(
    simulation: Simulation, inspector: LuaInspector, thread: SimThread, mode: StepMode
) -> Continue:
    if mode == "run":
        return Continue()
    if mode == "hook":
        return ContinueToNextHook()
    pause = inspector.pause(thread)
    if pause is None or pause.ended or pause.kind == "hang" or thread.held:
        return StepToAnyLine(include_top_level=mode == "into")
    return StepWithinCall(simulation, inspector, thread, mode)


def _step_reason(pause: PauseInfo) -> PauseReason:
    if pause.ended:
        return PauseReason("step", describe.call_ending(pause.ended))
    if pause.kind == "line":
        return PauseReason("step")
    return PauseReason("timeout" if pause.timed_out else "error", pause.message)
