"""The debugger's state machine. It observes a run, pauses it, and answers the client's requests."""

from collections import deque
from enum import Enum, auto
from time import monotonic
from typing import NamedTuple

from msgspec import structs

from workbench.debugger.breakpoints import BreakpointChecker, PauseReason
from workbench.debugger.evaluation import Evaluator
from workbench.debugger.line_history import LineHistory
from workbench.debugger.speed_limit import SpeedLimit
from workbench.debugger.stepping import Continue, Interrupt, PauseAfterAction, stepping_mode
from workbench.debugger.views import ViewBuilder
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import RunState, Simulation
from workbench.engine.supervised.heartbeat import (
    ENGINE_CPU_LIMIT_S,
    Heartbeat,
    RunReporter,
    internal_error_problem,
)
from workbench.lua.inspector import PauseInfo
from workbench.sim import NEVER, SECOND, SimThread
from workbench.trace.events import CallStarted, StateOpened
from workbench.trace.journal import JournalEntry, RunLua, SaveFile
from workbench.util.problems import BadInput, Problem
from workbench.worker import protocol as wire
from workbench.worker.framing import Channel
from workbench.worker.process import set_cpu_limit

_TICK_S = 0.03
_FINDINGS_S = 1.0
_HELD_US = 60 * SECOND  # At full speed, how long the others may run before a held thread is remembered.


class DebugState(Enum):
    """The state of a debug session.

    A session starts in REWINDING if it repeats a run, in SEEKING if it has a step to stop at, and otherwise
    in RUNNING. `_pause` moves it to PAUSED or ENDED, `_resume` to RUNNING, and `_seek` to SEEKING.
    """

    REWINDING = auto()  # It repeats events that the client already has, and so sends none.
    SEEKING = auto()  # It runs at full speed to a given step, and ignores breakpoints.
    RUNNING = auto()  # It runs until it meets a breakpoint or completes its stepping command.
    PAUSED = auto()  # It answers requests. The run can continue.
    ENDED = auto()  # It answers requests. Only an action can make the run continue.


_STATES_WITH_TARGET = (DebugState.REWINDING, DebugState.SEEKING)
_WAITING_STATES = (DebugState.PAUSED, DebugState.ENDED)


class RewindContext(NamedTuple):
    """What the window knows of a run that is played again to reach an earlier step."""

    events: int
    furthest_step: int


def serve(
    start: wire.StartRun, past: RewindContext | None, channel: Channel[wire.EngineRequest], pulse: Heartbeat
) -> None:
    set_cpu_limit(ENGINE_CPU_LIMIT_S)
    try:
        run = Simulation(RunPlan(start.setup), start.journal, RunOptions(coverage=start.coverage))
        DebugSession(run, start, past, channel, pulse).run()
    except BadInput as refusal:
        channel.send(wire.RequestFailed(0, refusal.problem))


class DebugSession:
    """The debugger of one run. It is the run's `Observer`, and `DebugState` lists its states."""

    def __init__(
        self,
        run: Simulation,
        start: wire.StartRun,
        past: RewindContext | None,
        channel: Channel[wire.EngineRequest],
        pulse: Heartbeat,
    ) -> None:
        self.alarm_step = 0
        self._run, self._sim = run, run.sim
        self._channel = channel
        self._reporter = RunReporter(run, channel, pulse)
        evaluator = Evaluator(run.lua, run.history)
        self._inspector = evaluator.inspector
        self._views = ViewBuilder(run.lua, evaluator)
        self._breakpoints = BreakpointChecker(run, evaluator, channel.send)
        self._breakpoints.replace(start.breakpoints)
        self._line_history = LineHistory(run.sim)
        self._pace = SpeedLimit(start.pace)
        self._state = DebugState.RUNNING
        self._motion = stepping_mode(run, self._inspector, run.sim.current, start.motion)  # For RUNNING.
        self._target_step = start.stop_at_step or 0  # For REWINDING and SEEKING.
        self._known_events = past.events if past else 0  # For REWINDING.
        self._halt: PauseReason | None = None  # For PAUSED: why the run is paused.
        if start.stop_at_step is not None:
            self._state = DebugState.REWINDING if past else DebugState.SEEKING
        self._furthest_step = past.furthest_step if past else 0
        self._inbox: deque[wire.EngineRequest] = deque()
        self._clock_us = 0  # While paced, it moves on between two threads.
        self._held_until_us = _HELD_US
        self._findings: list[Problem] | None = None
        self._findings_at = monotonic() + _FINDINGS_S
        run.sim.alarm_after = (CallStarted, StateOpened)

    def run(self) -> None:
        if self._state is not DebugState.REWINDING:
            self._channel.send(wire.RunStarted(self._run.header))
        self._channel.send(self._breakpoints.verify())
        self._pace.restart(0)
        try:
            self._run.run(self)
        except (MemoryError, EOFError, BrokenPipeError):
            raise
        except Exception as bug:
            if self._state is DebugState.REWINDING:  # The window keeps the trace that it has.
                self._channel.send(wire.RequestFailed(0, internal_error_problem(bug)))
                return
            finished = self._reporter.record_internal_error(bug)
            self._send_findings()
            self._channel.send(finished)

    def visit(self) -> JournalEntry | None:
        """Pause if there is a reason to, and answer requests until the run may go on or has an action."""
        sim = self._sim
        self._clock_us = max(self._clock_us, sim.now_us)
        if self._reporter.beat():
            self._exchange_messages()
        halt = self._reason_to_pause()
        entry = None
        while not entry:
            if halt or self._run_has_ended():
                entry, halt = self._pause(halt), None
            elif self._state in _STATES_WITH_TARGET:
                break
            elif self._inbox and not (sim.in_thread and isinstance(self._inbox[0], wire.PerformAction)):
                entry = self._handle(self._inbox.popleft())
                halt = None if entry or sim.in_thread else self._motion.between_threads()
            elif sim.in_thread or not self._wait_for_pace():
                break
        self.alarm_step = self._next_visit()
        return entry

    def _pause(self, halt: PauseReason | None) -> JournalEntry | None:
        """Enter PAUSED or ENDED, and answer requests until one of them leaves that state."""
        if self._run_has_ended():
            blocked = self._run.state is RunState.BLOCKED
            halt = PauseReason("stuck", "Nothing can run until a thread is released.") if blocked else None
        self._state, self._halt = DebugState.PAUSED if halt else DebugState.ENDED, halt
        self._inbox += self._channel.receive(0)
        if not self._resumes_at_once():
            self._report(halt)
        entry = None
        while self._state in _WAITING_STATES:
            while not self._inbox:
                self._inbox += self._channel.receive()
            self._reporter.expect_progress()
            entry = self._handle(self._inbox.popleft())
        self._views.release_handles()
        self._pace.restart(self._clock_us)
        self._held_until_us = self._clock_us + _HELD_US
        self._send_progress()
        return entry

    def _resume(self, motion: Continue) -> None:
        self._state, self._motion = DebugState.RUNNING, motion

    def _seek(self, step: int) -> None:
        self._state, self._motion, self._target_step = DebugState.SEEKING, Continue(), step

    def _finish_seeking(self) -> None:
        """Leave REWINDING or SEEKING. The caller then pauses."""
        self._breakpoints.between_threads()  # Skip the breakpoints that the run has already passed.
        if self._state is DebugState.REWINDING:
            self._reporter.events_sent = min(self._known_events, len(self._sim.events))
            self._channel.send(wire.Rewound(self._reporter.events_sent))
        self._state = DebugState.RUNNING

    def _run_has_ended(self) -> bool:
        run = self._run
        return not run.active and (run.state is RunState.STOPPED or not run.has_pending_journal)

    def _resumes_at_once(self) -> bool:
        """Whether this pause only separates an action from the next request, and so needs no report."""
        return (
            isinstance(self._motion, PauseAfterAction)
            and bool(self._inbox)
            and isinstance(self._inbox[0], wire.PerformAction | wire.ResumeRun)
            and self._run.state is not RunState.STOPPED
        )

    def _next_visit(self) -> int:
        if self._state in _STATES_WITH_TARGET:
            return min(self._reporter.alarm_step, self._target_step)
        thread = self._sim.current if self._sim.in_thread else None
        eager = self._motion.wants_each_line(thread) or self._breakpoints.statements.is_tracking(thread)
        return self._sim.step + 1 if eager else self._reporter.alarm_step

    def _reason_to_pause(self) -> PauseReason | None:
        sim = self._sim
        pause = self._record_position()
        if self._state in _STATES_WITH_TARGET:
            if sim.step < self._target_step and not self._run_has_ended():
                return None
            self._finish_seeking()
            return PauseReason("history")
        if not sim.in_thread:
            return (
                self._breakpoints.between_threads() or self._motion.between_threads() or self._held_too_long()
            )
        if pause is None:
            return self._motion.after_action()
        if self._line_history.is_hidden(sim.current):
            return None
        return self._breakpoints.in_thread(pause) or self._motion.in_thread(pause)

    def _record_position(self) -> PauseInfo | None:
        """Update the line history. Return the current thread's position in a script, if that is new."""
        sim, run = self._sim, self._run
        self._line_history.visit()
        if not sim.in_thread or run.state is RunState.AFTER_ACTION:
            return None
        if pause := self._inspector.pause(sim.current):
            at_line, generated = pause.kind == "line", run.plan.setup.made_up
            first = at_line and pause.lines == 1
            place = run.current_place() if first and generated else None
            self._line_history.arrive(at_line, first, hidden=bool(place and place.file in generated))
        return pause

    def _held_too_long(self) -> PauseReason | None:
        if self._pace.speed > 0 or self._run.next_us <= self._held_until_us:
            return None
        self._held_until_us = self._run.next_us + _HELD_US
        if self._run.has_pending_journal or not any(thread.held for thread in self._sim.threads):
            return None
        return PauseReason("stuck", "The other threads have nothing more to do for now.")

    def _exchange_messages(self) -> None:
        self._inbox += self._channel.receive(0)
        if self._state is not DebugState.REWINDING:
            self._reporter.flush()
            self._reporter.release_events(min(self._reporter.events_sent, self._breakpoints.events_read))
            if monotonic() >= self._findings_at:
                self._send_findings()
        self._send_progress()
        if self._state in _STATES_WITH_TARGET and wire.PauseRun() in self._inbox:
            self._target_step = self._sim.step

    def _send_progress(self) -> None:
        target = self._target_step if self._state in _STATES_WITH_TARGET else None
        self._channel.send(wire.Running(self._clock_us, self._sim.step, target))

    def _send_findings(self) -> None:
        began = monotonic()
        with self._reporter.engine_work():
            self._reporter.flush()
            if (findings := self._run.findings()) != self._findings:
                self._findings = findings
                self._channel.send(wire.FindingsUpdate(findings))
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
            self._exchange_messages()
        return True

    def _focused_thread(self) -> SimThread:
        """The thread to show and to step: between threads, one that waits inside a script, if any does."""
        sim = self._sim
        waiting = (it for it in (sim.last_dispatched, *self._run.lua.activities) if self._inspector.place(it))
        shown = (it for it in waiting if not self._line_history.is_hidden(it))
        return sim.current if sim.in_thread else next(shown, sim.current)

    def _report(self, halt: PauseReason | None) -> None:
        self._send_findings()
        sim, views, previous = self._sim, self._views, self._line_history.previous_line_step
        if halt is None:
            if self._run.options.coverage:
                self._channel.send(wire.CoverageUpdate(self._run.coverage()))
            alive = self._run.state is not RunState.STOPPED
            self._channel.send(
                wire.Finished(sim.step, sim.now_us, alive, views.threads(), views.states(), previous)
            )
            return
        thread = self._focused_thread()
        pause = self._inspector.pause(thread)
        self._channel.send(
            wire.Paused(
                reason=halt.reason,
                step=sim.step,
                time_us=self._clock_us,
                thread=thread.name,
                call=pause and pause.call,
                place=pause.ended.place if pause and pause.ended else self._inspector.place(thread),
                frames=views.frames(thread),
                message=halt.message,
                threads=views.threads(),
                states=views.states(),
                previous_line_step=previous,
                in_past=sim.step < self._furthest_step or self._run.has_pending_journal,
            )
        )

    def _handle(self, request: wire.EngineRequest) -> JournalEntry | None:
        """Answer one request, or return the action that it asks for."""
        waiting = self._state in _WAITING_STATES
        try:
            match request:
                case wire.ResumeRun() if waiting:
                    self._resume(
                        stepping_mode(self._run, self._inspector, self._focused_thread(), request.motion)
                    )
                case wire.PauseRun() if not waiting:
                    self._resume(Interrupt(self._run))
                case wire.GoToStep():
                    self._seek(request.step)
                case wire.SetSpeed():
                    self._pace.speed = request.pace
                    self._pace.restart(self._clock_us)
                case wire.SetBreakpoints():
                    self._breakpoints.replace(request.breakpoints)
                    self._channel.send(self._breakpoints.verify())
                case wire.PerformAction():
                    return self._accept(request, waiting)
                case wire.Inspect() | wire.Evaluate() if not waiting:
                    raise BadInput("The run is not paused.")
                case wire.Inspect():
                    self._channel.send(self._views.inspect(request))
                case wire.Evaluate():
                    self._channel.send(self._views.evaluate(request, self._focused_thread()))
        except BadInput as refusal:
            self._channel.send(wire.RequestFailed(getattr(request, "request", 0), refusal.problem))
        return None

    def _accept(self, request: wire.PerformAction, waiting: bool) -> JournalEntry:
        action = request.action
        if isinstance(action, RunLua):
            if not waiting:
                raise BadInput("The run is not paused.")
            action = structs.replace(action, thread=action.thread or self._focused_thread().name)
        self._run.actions.prepare(action)

        def done(text: str, error: bool) -> None:
            self._reporter.flush()
            self._channel.send(wire.ActionResult(request.request, text, error))
            if isinstance(action, SaveFile):
                self._channel.send(self._breakpoints.verify())

        self._run.actions.on_done = done
        self._furthest_step = 0
        self._held_until_us = self._clock_us + _HELD_US
        if waiting:
            self._resume(
                PauseAfterAction(self._run, self._halt, self._clock_us) if self._halt else Continue()
            )
        return JournalEntry(self._sim.step, self._clock_us, action)
