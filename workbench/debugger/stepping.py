"""Where a run that was set going is to halt, breakpoints apart."""

from workbench.debugger.breakpoints import PauseReason
from workbench.engine.actions import ACTION_WAIT_US
from workbench.engine.simulation import Simulation
from workbench.lua.inspector import LuaInspector, PauseInfo
from workbench.reports import describe
from workbench.sim import SimThread
from workbench.worker.protocol import StepMode


class Continue:
    """Halts nowhere. Subclasses are asked at each new point of a user's script, and between threads."""

    paced = True

    def wants_each_line(self, thread: SimThread | None) -> bool:
        """Of that thread, or with None of whichever runs next."""
        return False

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return None

    def after_action(self) -> PauseReason | None:
        """At the same place as before, after an action."""
        return None

    def between_threads(self) -> PauseReason | None:
        return None


class ContinueToNextHook(Continue):
    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return PauseReason("hook") if pause.kind == "line" and pause.lines == 1 and pause.call else None


class StepToAnyLine(Continue):
    def __init__(self, top_level_too: bool) -> None:
        self._top_level_too = top_level_too

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return True

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return _arrival(pause) if pause.call or self._top_level_too else None


class StepWithinCall(ContinueToNextHook):
    """Within one thread's call. If that is cut short, on to the next hook."""

    def __init__(self, run: Simulation, inspector: LuaInspector, thread: SimThread, motion: StepMode) -> None:
        self._sim = run.sim
        self._inspector = inspector
        self._thread = thread
        self._motion = motion
        self._start = inspector.position(thread)

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return thread in (None, self._thread)

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        if self._sim.current is not self._thread:
            return None if self._inspector.pause(self._thread) else super().in_thread(pause)
        if pause.kind == "line" and self._start and self._motion in ("over", "out"):
            position = self._inspector.position(self._thread)
            if position and not position.ends_step(self._start, self._motion):
                return None
        return _arrival(pause)


class Interrupt(Continue):
    """Halts at once; but a script that is only between two slices of its work gets to its next line."""

    paced = False

    def __init__(self, run: Simulation) -> None:
        self._sim = run.sim

    def wants_each_line(self, thread: SimThread | None) -> bool:
        return True

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        return PauseReason("pause")

    def between_threads(self) -> PauseReason | None:
        last = self._sim.last_dispatched
        computes = last.call and not last.waiting_for and last.due_us == self._sim.next_due_us()
        return None if computes else PauseReason("pause")


class PauseAfterAction(Continue):
    """After an action during a pause: halts there again, once a command has answered or must wait."""

    paced = False

    def __init__(self, run: Simulation, halt: PauseReason, time_us: int) -> None:
        self._run = run
        self._halt = PauseReason("pause") if halt.reason == "stuck" else halt
        self._thread = run.sim.current if run.sim.in_thread else None
        self._deadline_us = time_us + ACTION_WAIT_US

    def after_action(self) -> PauseReason | None:
        return self._halt if self._run.sim.current is self._thread else None

    def between_threads(self) -> PauseReason | None:
        run, thread = self._run, self._thread
        if thread and not thread.done:
            return None
        errand, next_us = run.actions.action_thread, run.next_us
        if errand is None or next_us > (run.sim.now_us if errand.done else self._deadline_us):
            return PauseReason("pause") if thread else self._halt
        return None


def stepping_mode(run: Simulation, inspector: LuaInspector, thread: SimThread, motion: StepMode) -> Continue:
    if motion == "run":
        return Continue()
    if motion == "hook":
        return ContinueToNextHook()
    pause = inspector.pause(thread)
    if pause is None or pause.ended or pause.kind == "hang" or thread.held:
        return StepToAnyLine(top_level_too=motion == "into")
    return StepWithinCall(run, inspector, thread, motion)


def _arrival(pause: PauseInfo) -> PauseReason:
    if pause.ended:
        return PauseReason("step", describe.call_ending(pause.ended))
    if pause.kind == "line":
        return PauseReason("step")
    return PauseReason("timeout" if pause.timed_out else "error", pause.message)
