"""Where a run that was set going is to halt, breakpoints apart."""

from workbench.engine.actions import ERRAND_US
from workbench.engine.debugger.breakpoints import Halt
from workbench.engine.protocol import Motion
from workbench.engine.run import Run
from workbench.lua.inspection import Inspector, Pause
from workbench.reports import describe
from workbench.sim import Thread


class Onward:
    """Halts nowhere. Subclasses are asked at each new point of a user's script, and between threads."""

    paced = True

    def wants_each_line(self, thread: Thread | None) -> bool:
        """Of that thread, or with None of whichever runs next."""
        return False

    def in_thread(self, pause: Pause) -> Halt | None:
        return None

    def again(self) -> Halt | None:
        """At the same place as before, after an action."""
        return None

    def between_threads(self) -> Halt | None:
        return None


class ToNextHook(Onward):
    def in_thread(self, pause: Pause) -> Halt | None:
        return Halt("hook") if pause.kind == "line" and pause.lines == 1 and pause.call else None


class ToAnyLine(Onward):
    def __init__(self, top_level_too: bool) -> None:
        self._top_level_too = top_level_too

    def wants_each_line(self, thread: Thread | None) -> bool:
        return True

    def in_thread(self, pause: Pause) -> Halt | None:
        return _arrival(pause) if pause.call or self._top_level_too else None


class Stepping(ToNextHook):
    """Within one thread's call. If that is cut short, on to the next hook."""

    def __init__(self, run: Run, inspector: Inspector, thread: Thread, motion: Motion) -> None:
        self._sim = run.sim
        self._inspector = inspector
        self._thread = thread
        self._motion = motion
        self._start = inspector.position(thread)

    def wants_each_line(self, thread: Thread | None) -> bool:
        return thread in (None, self._thread)

    def in_thread(self, pause: Pause) -> Halt | None:
        if self._sim.current is not self._thread:
            return None if self._inspector.pause(self._thread) else super().in_thread(pause)
        if pause.kind == "line" and self._start and self._motion in ("over", "out"):
            position = self._inspector.position(self._thread)
            if position and not position.ends_step(self._start, self._motion):
                return None
        return _arrival(pause)


class Interrupting(Onward):
    """Halts at once; but a script that is only between two slices of its work gets to its next line."""

    paced = False

    def __init__(self, run: Run) -> None:
        self._sim = run.sim

    def wants_each_line(self, thread: Thread | None) -> bool:
        return True

    def in_thread(self, pause: Pause) -> Halt | None:
        return Halt("pause")

    def between_threads(self) -> Halt | None:
        last = self._sim.previous
        computes = last.call and not last.waiting_for and last.due_us == self._sim.next_due_us()
        return None if computes else Halt("pause")


class Returning(Onward):
    """After an action during a pause: halts there again, once a command has answered or must wait."""

    paced = False

    def __init__(self, run: Run, halt: Halt, time_us: int) -> None:
        self._run = run
        self._halt = Halt("pause") if halt.reason == "stuck" else halt
        self._thread = run.sim.current if run.sim.in_thread else None
        self._deadline_us = time_us + ERRAND_US

    def again(self) -> Halt | None:
        return self._halt if self._run.sim.current is self._thread else None

    def between_threads(self) -> Halt | None:
        run, thread = self._run, self._thread
        if thread and not thread.done:
            return None
        errand, next_us = run.actions.errand, run.next_us
        if errand is None or next_us > (run.sim.now_us if errand.done else self._deadline_us):
            return Halt("pause") if thread else self._halt
        return None


def motion_from(run: Run, inspector: Inspector, thread: Thread, motion: Motion) -> Onward:
    if motion == "run":
        return Onward()
    if motion == "hook":
        return ToNextHook()
    pause = inspector.pause(thread)
    if pause is None or pause.ended or pause.kind == "hang" or thread.held:
        return ToAnyLine(top_level_too=motion == "into")
    return Stepping(run, inspector, thread, motion)


def _arrival(pause: Pause) -> Halt:
    if pause.ended:
        return Halt("step", describe.ending(pause.ended))
    if pause.kind == "line":
        return Halt("step")
    return Halt("timeout" if pause.timed_out else "error", pause.message)
