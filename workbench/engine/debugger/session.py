"""The loop of a debugged run: at each visit it may halt, serve the window, and hand back an action."""

from collections import deque
from time import monotonic
from typing import NamedTuple

from msgspec import structs

from workbench.engine import protocol as wire
from workbench.engine.debugger.breakpoints import Breakpoints, Halt
from workbench.engine.debugger.evaluation import Evaluator
from workbench.engine.debugger.motions import Interrupting, Onward, Returning, motion_from
from workbench.engine.debugger.pace import Pace
from workbench.engine.debugger.trail import Trail
from workbench.engine.debugger.views import Views
from workbench.engine.options import Options
from workbench.engine.plan import Plan
from workbench.engine.reporter import OWN_WORK_S, Pulse, Reporter, problem_of
from workbench.engine.run import Run
from workbench.sim import NEVER, SECOND, Thread
from workbench.trace.events import CallStarted, StateOpened
from workbench.trace.journal import Entry, RunLua, SaveFile
from workbench.trace.problems import BadInput, Problem
from workbench.worker.framing import Channel
from workbench.worker.process import allow_processor

_TICK_S = 0.03
_FINDINGS_S = 1.0
_HELD_US = 60 * SECOND  # At full speed, how long the others may run before a held thread is remembered.
_AT_REST = Halt("pause", "at rest")


class Past(NamedTuple):
    """What the window knows of a run that is played again to reach an earlier step."""

    events: int
    furthest_step: int


def serve(start: wire.Start, past: Past | None, channel: Channel[wire.Request], pulse: Pulse) -> None:
    allow_processor(OWN_WORK_S)
    try:
        Session(
            Run(Plan(start.setup), start.journal, Options(coverage=start.coverage)),
            start,
            past,
            channel,
            pulse,
        ).play()
    except BadInput as refusal:
        channel.send(wire.Refused(0, refusal.problem))


class Session:
    def __init__(
        self, run: Run, start: wire.Start, past: Past | None, channel: Channel[wire.Request], pulse: Pulse
    ) -> None:
        self.alarm_step = 0
        self._run, self._sim = run, run.sim
        self._channel = channel
        self._reporter = Reporter(run, channel, pulse)
        evaluator = Evaluator(run.lua, run.history)
        self._inspector = evaluator.inspector
        self._views = Views(run.lua, evaluator)
        self._breakpoints = Breakpoints(run, evaluator, channel.send)
        self._breakpoints.replace(start.breakpoints)
        self._trail = Trail(run.sim)
        self._pace = Pace(start.pace)
        self._motion = motion_from(run, self._inspector, run.sim.current, start.motion)
        self._goal = start.stop_at_step
        self._past = past
        self._furthest_step = past.furthest_step if past else 0
        self._inbox: deque[wire.Request] = deque()
        self._clock_us = 0  # While paced, it moves on between two threads.
        self._held_until_us = _HELD_US
        self._findings: list[Problem] | None = None
        self._findings_at = monotonic() + _FINDINGS_S
        run.sim.alarm_after = (CallStarted, StateOpened)

    def play(self) -> None:
        if not self._past:
            self._channel.send(wire.Started(self._run.header))
        self._channel.send(self._breakpoints.bound())
        self._pace.restart(0)
        try:
            self._run.play(self)
        except (MemoryError, EOFError, BrokenPipeError):
            raise
        except Exception as bug:
            if self._past:  # The window keeps the trace that it has.
                self._channel.send(wire.Refused(0, problem_of(bug)))
                return
            finished = self._reporter.record_bug(bug)
            self._send_news()
            self._channel.send(finished)

    def visit(self) -> Entry | None:
        self._clock_us = max(self._clock_us, self._sim.now_us)
        if self._reporter.beat():
            self._keep_in_touch()
        halt = self._why_halt()
        entry = None
        while not entry:
            if halt or self._is_at_rest():
                entry, halt = self._stand_still(halt), None
            elif self._goal is not None:
                break
            elif self._inbox and not (self._sim.in_thread and isinstance(self._inbox[0], wire.Act)):
                entry = self._handle(self._inbox.popleft(), None)
                halt = None if entry or self._sim.in_thread else self._motion.between_threads()
            elif self._sim.in_thread or not self._wait_for_pace():
                break
        self.alarm_step = self._next_visit()
        return entry

    def _next_visit(self) -> int:
        if self._goal is not None:
            return min(self._reporter.alarm_step, self._goal)
        thread = self._sim.current if self._sim.in_thread else None
        eager = self._motion.wants_each_line(thread) or self._breakpoints.statements.follows(thread)
        return self._sim.step + 1 if eager else self._reporter.alarm_step

    def _why_halt(self) -> Halt | None:
        sim, trail = self._sim, self._trail
        trail.visit()
        pause = self._inspector.pause(sim.current) if sim.in_thread and not self._run.again else None
        if pause:
            first = pause.kind == "line" and pause.lines == 1
            place = self._run.place() if first and self._run.plan.setup.made_up else None
            trail.arrive(
                pause.kind == "line", first, bool(place and place.file in self._run.plan.setup.made_up)
            )
        if self._goal is not None:
            if sim.step < self._goal and not self._is_at_rest():
                return None
            self._arrive()
            return None if self._is_at_rest() else Halt("history")
        if not sim.in_thread:
            return (
                self._breakpoints.between_threads() or self._motion.between_threads() or self._held_too_long()
            )
        if pause is None:
            return self._motion.again()
        if trail.is_hidden(sim.current):
            return None
        return self._breakpoints.in_thread(pause) or self._motion.in_thread(pause)

    def _is_at_rest(self) -> bool:
        return self._run.over or (bool(self._run.resting) and not self._run.has_future)

    def _held_too_long(self) -> Halt | None:
        if self._pace.speed > 0 or self._run.next_us <= self._held_until_us:
            return None
        self._held_until_us = self._run.next_us + _HELD_US
        if self._run.has_future or not any(thread.held for thread in self._sim.threads):
            return None
        return Halt("stuck", "The other threads have nothing more to do for now.")

    def _arrive(self) -> None:
        self._goal = None
        self._breakpoints.between_threads()  # What it would have halted for lies behind.
        if self._past:
            self._reporter.sent = min(self._past.events, len(self._sim.events))
            self._channel.send(wire.Rewound(self._reporter.sent))
            self._past = None

    def _keep_in_touch(self) -> None:
        self._inbox += self._channel.receive(0)
        if not self._past:
            self._reporter.flush()
            self._reporter.forget(min(self._reporter.sent, self._breakpoints.events_read))
            if monotonic() >= self._findings_at:
                self._send_news()
        self._channel.send(wire.Running(self._clock_us, self._sim.step, self._goal))
        if self._goal is not None and wire.Pause() in self._inbox:
            self._goal = self._sim.step

    def _send_news(self) -> None:
        began = monotonic()
        with self._reporter.own_work():
            self._reporter.flush()
            if (findings := self._run.findings()) != self._findings:
                self._findings = findings
                self._channel.send(wire.Findings(findings))
        self._findings_at = monotonic() + max(_FINDINGS_S, 10 * (monotonic() - began))

    def _wait_for_pace(self) -> bool:
        """False once it is time for the next thread."""
        next_us = self._run.next_us
        wait_s = self._pace.seconds_until(next_us) if self._motion.paced and next_us < NEVER else 0
        if wait_s <= 0:
            return False
        self._reporter.flush()
        self._inbox += self._channel.receive(min(wait_s, _TICK_S))
        self._clock_us = max(self._clock_us, min(self._pace.allowed_us, next_us))
        if self._reporter.beat():
            self._keep_in_touch()
        return True

    def _stand_still(self, halt: Halt | None) -> Entry | None:
        """Serve the window until it sets the run going, with or without an action."""
        self._goal = None
        if self._is_at_rest():
            halt = (
                Halt("stuck", "Nothing can run until a thread is released.")
                if self._run.resting == "held"
                else None
            )
        self._inbox += self._channel.receive(0)
        if not (
            self._inbox
            and isinstance(self._inbox[0], wire.Act | wire.Resume)
            and isinstance(self._motion, Returning)
        ):
            self._report(halt)
        self._motion = still = Onward()
        entry = None
        while self._motion is still:
            while not self._inbox:
                self._inbox += self._channel.receive()
            self._reporter.expect_progress()
            entry = self._handle(self._inbox.popleft(), halt or _AT_REST)
        self._views.forget()
        self._pace.restart(self._clock_us)
        self._held_until_us = self._clock_us + _HELD_US
        self._channel.send(wire.Running(self._clock_us, self._sim.step, self._goal))
        return entry

    def _focus(self) -> Thread:
        """The thread to show and to step: between threads, one that waits inside a script, if any does."""
        sim = self._sim
        waiting = (it for it in (sim.previous, *self._run.lua.activities) if self._inspector.place(it))
        shown = (it for it in waiting if not self._trail.is_hidden(it))
        return sim.current if sim.in_thread else next(shown, sim.current)

    def _report(self, halt: Halt | None) -> None:
        self._send_news()
        sim, views, previous = self._sim, self._views, self._trail.previous_line_step
        if halt is None:
            if self._run.options.coverage:
                self._channel.send(wire.Covered(self._run.coverage()))
            alive = not self._run.over
            self._channel.send(
                wire.Finished(sim.step, sim.now_us, alive, views.threads(), views.states(), previous)
            )
            return
        thread = self._focus()
        pause = self._inspector.pause(thread)
        self._channel.send(
            wire.Paused(
                *(halt.reason, sim.step, self._clock_us, thread.name, pause and pause.call),
                pause.ended.place if pause and pause.ended else self._inspector.place(thread),
                *(views.frames(thread), halt.message, views.threads(), views.states(), previous),
                in_past=sim.step < self._furthest_step or self._run.has_future,
            )
        )

    def _handle(self, request: wire.Request, halt: Halt | None) -> Entry | None:
        """`halt` is None while the run moves."""
        try:
            match request:
                case wire.Resume() if halt:
                    self._motion = motion_from(self._run, self._inspector, self._focus(), request.motion)
                case wire.Pause() if not halt:
                    self._motion = Interrupting(self._run)
                case wire.GoTo():
                    self._motion, self._goal = Onward(), request.step
                case wire.SetPace():
                    self._pace.speed = request.pace
                    self._pace.restart(self._clock_us)
                case wire.SetBreakpoints():
                    self._breakpoints.replace(request.breakpoints)
                    self._channel.send(self._breakpoints.bound())
                case wire.Act():
                    return self._accept(request, halt)
                case wire.Inspect() | wire.Evaluate() if not halt:
                    raise BadInput("The run is not paused.")
                case wire.Inspect():
                    self._channel.send(self._views.inspect(request))
                case wire.Evaluate():
                    self._channel.send(self._views.evaluate(request, self._focus()))
        except BadInput as refusal:
            self._channel.send(wire.Refused(getattr(request, "request", 0), refusal.problem))
        return None

    def _accept(self, request: wire.Act, halt: Halt | None) -> Entry:
        action = request.action
        if isinstance(action, RunLua):
            if not halt:
                raise BadInput("The run is not paused.")
            action = structs.replace(action, thread=action.thread or self._focus().name)
        self._run.actions.prepare(action)

        def done(text: str, error: bool) -> None:
            self._reporter.flush()
            self._channel.send(wire.Acted(request.request, text, error))
            if isinstance(action, SaveFile):
                self._channel.send(self._breakpoints.bound())

        self._run.actions.on_done = done
        self._furthest_step = 0
        self._held_until_us = self._clock_us + _HELD_US
        if halt:
            self._motion = Onward() if halt is _AT_REST else Returning(self._run, halt, self._clock_us)
        return Entry(self._sim.step, self._clock_us, action)
