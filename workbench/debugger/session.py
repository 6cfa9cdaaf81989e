"""The debugger's state machine. It observes a run, pauses it, and answers the client's requests."""

from collections import deque
from enum import Enum, auto
from time import monotonic
from typing import NamedTuple

from msgspec import structs

from workbench.debugger.breakpoints import BreakpointChecker, PauseReason
from workbench.debugger.evaluation import Evaluator
from workbench.debugger.kept_actions import KeptActionQueue
from workbench.debugger.line_history import LineHistory
from workbench.debugger.speed_limit import SpeedLimit
from workbench.debugger.stepping import (
    Continue,
    Interrupt,
    PauseAfterAction,
    PauseAfterCommand,
    stepping_mode,
)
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
from workbench.worker import protocol
from workbench.worker.framing import Channel
from workbench.worker.kept_action_types import KeptAction
from workbench.worker.process import set_cpu_limit

_POLL_INTERVAL_S = 0.03
_FINDINGS_INTERVAL_S = 1.0
_HELD_REMINDER_US = 60 * SECOND  # At full speed, the run pauses after this long to point out a held thread.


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
    """What the client already has from a run that is being replayed to reach an earlier step."""

    events: int
    furthest_step: int


def serve(
    start: protocol.StartRun,
    rewind: RewindContext | None,
    channel: Channel[protocol.EngineRequest],
    heartbeat: Heartbeat,
) -> None:
    """Run a debug session. This is the main function of the debug server's child process."""
    set_cpu_limit(ENGINE_CPU_LIMIT_S)
    try:
        simulation = Simulation(RunPlan(start.setup), start.journal, RunOptions(coverage=start.coverage))
        DebugSession(simulation, start, rewind, channel, heartbeat).run()
    except BadInput as error:
        channel.send(protocol.RequestFailed(0, error.problem))


class DebugSession:
    """The debugger of one run. It is the run's `Observer`, and `DebugState` lists its states."""

    def __init__(
        self,
        simulation: Simulation,
        start: protocol.StartRun,
        rewind: RewindContext | None,
        channel: Channel[protocol.EngineRequest],
        heartbeat: Heartbeat,
    ) -> None:
        self.alarm_step = 0
        self._simulation, self._sim = simulation, simulation.sim
        self._channel = channel
        self._reporter = RunReporter(simulation, channel, heartbeat)
        evaluator = Evaluator(simulation.lua, simulation.history)
        self._inspector = evaluator.inspector
        self._views = ViewBuilder(simulation.lua, evaluator)
        self._breakpoints = BreakpointChecker(simulation, evaluator, channel.send)
        self._breakpoints.replace(start.breakpoints)
        self._line_history = LineHistory(simulation.sim)
        self._kept = KeptActionQueue(simulation, self._inspector, start.kept)
        self._speed_limit = SpeedLimit(start.speed)
        self._state = DebugState.RUNNING
        self._step_mode = stepping_mode(simulation, self._inspector, simulation.sim.current, start.step_mode)
        self._target_step = start.stop_at_step or 0  # For REWINDING and SEEKING.
        self._known_events = rewind.events if rewind else 0  # For REWINDING.
        self._pause_reason: PauseReason | None = None  # For PAUSED: why the run is paused.
        if start.stop_at_step is not None:
            self._state = DebugState.REWINDING if rewind else DebugState.SEEKING
        self._furthest_step = rewind.furthest_step if rewind else 0
        self._inbox: deque[protocol.EngineRequest] = deque()
        self._clock_us = 0  # Under a speed limit, it also advances while the run waits for the next thread.
        self._remind_at_us = _HELD_REMINDER_US
        self._findings: list[Problem] | None = None
        self._next_findings_at = monotonic() + _FINDINGS_INTERVAL_S
        simulation.sim.alarm_after = (CallStarted, StateOpened)

    def run(self) -> None:
        if self._state is not DebugState.REWINDING:
            self._channel.send(protocol.RunStarted(self._simulation.header))
        self._channel.send(self._breakpoints.verify())
        self._speed_limit.restart(0)
        try:
            self._simulation.run(self)
        except (MemoryError, EOFError, BrokenPipeError):
            raise
        except Exception as error:
            if self._state is DebugState.REWINDING:  # The window keeps the trace that it has.
                self._channel.send(protocol.RequestFailed(0, internal_error_problem(error)))
                return
            finished = self._reporter.record_internal_error(error)
            self._send_findings()
            self._channel.send(finished)

    def visit(self) -> JournalEntry | None:
        """Pause if there is a reason to, and answer requests until the run may go on or has an action."""
        sim = self._sim
        self._clock_us = max(self._clock_us, sim.now_us)
        if self._reporter.beat():
            self._exchange_messages()
        self._kept.visit()
        reason = self._reason_to_pause()
        entry = None
        while not entry:
            if self._kept.waiting and not reason and (entry := self._due_kept_action()):
                break
            if reason or self._run_has_ended():
                entry, reason = self._pause(reason), None
            elif self._state in _STATES_WITH_TARGET:
                break
            elif self._inbox and not (sim.in_thread and isinstance(self._inbox[0], protocol.PerformAction)):
                entry = self._handle(self._inbox.popleft())
                reason = None if entry or sim.in_thread else self._step_mode.between_threads()
            elif sim.in_thread or not self._wait_for_speed_limit():
                break
        self.alarm_step = self._next_visit_step()
        return entry

    def _due_kept_action(self) -> JournalEntry | None:
        # An action pauses again at the same position, so a kept action waits until the user continues.
        if self._state is not DebugState.RUNNING or isinstance(self._step_mode, PauseAfterAction):
            return None
        if not (due := self._kept.pop_due()):
            return None
        kept, time_us = due
        self._clock_us = max(self._clock_us, time_us)
        self._announce(kept)
        return JournalEntry(self._sim.step, self._clock_us, kept.action)

    def _announce(self, kept: KeptAction) -> None:
        self._reporter.flush()
        self._channel.send(protocol.ActionStarted(kept, self._sim.step))

    def _pause(self, reason: PauseReason | None) -> JournalEntry | None:
        """Enter PAUSED or ENDED, and answer requests until one of them leaves that state."""
        if self._run_has_ended():
            blocked = self._simulation.state is RunState.BLOCKED
            message = "Nothing can run until you release a held thread."
            reason = PauseReason("stuck", message) if blocked else None
        self._state, self._pause_reason = DebugState.PAUSED if reason else DebugState.ENDED, reason
        self._inbox += self._channel.receive(0)
        if not self._resumes_at_once():
            self._report_pause(reason)
        entry = None
        while self._state in _WAITING_STATES:
            while not self._inbox:
                self._inbox += self._channel.receive()
            self._reporter.expect_progress()
            entry = self._handle(self._inbox.popleft())
        self._views.release_handles()
        self._speed_limit.restart(self._clock_us)
        self._remind_at_us = self._clock_us + _HELD_REMINDER_US
        self._send_progress()
        return entry

    def _resume(self, step_mode: Continue) -> None:
        self._state, self._step_mode = DebugState.RUNNING, step_mode

    def _seek(self, step: int) -> None:
        self._state, self._step_mode, self._target_step = DebugState.SEEKING, Continue(), step

    def _finish_seeking(self) -> None:
        """Leave REWINDING or SEEKING. The caller then pauses."""
        self._breakpoints.between_threads()  # Skip the breakpoints that the run has already passed.
        if self._state is DebugState.REWINDING:
            self._reporter.events_sent = min(self._known_events, len(self._sim.events))
            self._channel.send(protocol.Rewound(self._reporter.events_sent))
        self._state = DebugState.RUNNING

    def _run_has_ended(self) -> bool:
        can_continue = self._simulation.active or self._simulation.has_pending_journal
        return self._simulation.state is RunState.STOPPED or not can_continue

    def _resumes_at_once(self) -> bool:
        """Whether this pause only separates an action from the next request, and so needs no report."""
        return (
            isinstance(self._step_mode, PauseAfterAction)
            and bool(self._inbox)
            and isinstance(self._inbox[0], protocol.PerformAction | protocol.ResumeRun)
            and self._simulation.state is not RunState.STOPPED
        )

    def _next_visit_step(self) -> int:
        if self._state in _STATES_WITH_TARGET:
            return min(self._reporter.alarm_step, self._target_step)
        thread = self._sim.current if self._sim.in_thread else None
        eager = self._step_mode.wants_each_line(thread) or self._breakpoints.statements.is_tracking(thread)
        eager = eager or (bool(self._kept.waiting) and self._kept.wants_each_line)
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
                self._breakpoints.between_threads()
                or self._step_mode.between_threads()
                or self._held_too_long()
            )
        if pause is None:
            return self._step_mode.after_action()
        if self._line_history.is_hidden(sim.current):
            return None
        return self._breakpoints.in_thread(pause) or self._step_mode.in_thread(pause)

    def _record_position(self) -> PauseInfo | None:
        """Update the line history. Return the current thread's position in a script, if that is new."""
        sim, simulation = self._sim, self._simulation
        self._line_history.visit()
        if not sim.in_thread or simulation.state is RunState.AFTER_ACTION:
            return None
        if pause := self._inspector.pause(sim.current):
            at_line, generated = pause.kind == "line", simulation.plan.generated_files
            first = at_line and pause.lines == 1
            place = simulation.current_place() if first and generated else None
            self._line_history.arrive(at_line, first, hidden=bool(place and place.file in generated))
        return pause

    def _held_too_long(self) -> PauseReason | None:
        if self._speed_limit.speed > 0 or self._simulation.next_us <= self._remind_at_us:
            return None
        self._remind_at_us = self._simulation.next_us + _HELD_REMINDER_US
        may_be_released = self._simulation.has_pending_journal or self._kept.will_release_a_thread
        if may_be_released or not any(thread.held for thread in self._sim.threads):
            return None
        return PauseReason("stuck", "A thread is held, and the other threads have nothing to do for now.")

    def _exchange_messages(self) -> None:
        self._inbox += self._channel.receive(0)
        if self._state is not DebugState.REWINDING:
            self._reporter.flush()
            self._reporter.release_events(min(self._reporter.events_sent, self._breakpoints.events_read))
            if monotonic() >= self._next_findings_at:
                self._send_findings()
        self._send_progress()
        if self._state in _STATES_WITH_TARGET and protocol.PauseRun() in self._inbox:
            self._target_step = self._sim.step

    def _send_progress(self) -> None:
        target = self._target_step if self._state in _STATES_WITH_TARGET else None
        self._channel.send(protocol.Running(self._clock_us, self._sim.step, target))

    def _send_findings(self) -> None:
        start = monotonic()
        with self._reporter.engine_work():
            self._reporter.flush()
            if (findings := self._simulation.findings()) != self._findings:
                self._findings = findings
                self._channel.send(protocol.FindingsUpdate(findings))
        self._next_findings_at = monotonic() + max(_FINDINGS_INTERVAL_S, 10 * (monotonic() - start))

    def _wait_for_speed_limit(self) -> bool:
        """Wait briefly if the speed limit requires it. Return False when the next thread may run."""
        next_us = self._simulation.next_us
        wait_s = self._speed_limit.seconds_until(next_us) if self._step_mode.paced and next_us < NEVER else 0
        if wait_s <= 0:
            return False
        self._reporter.flush()
        self._inbox += self._channel.receive(min(wait_s, _POLL_INTERVAL_S))
        self._clock_us = max(self._clock_us, min(self._speed_limit.allowed_us, next_us))
        if self._reporter.beat():
            self._exchange_messages()
        return True

    def _focused_thread(self) -> SimThread:
        """Return the thread to show and step. Between threads, prefer one that is waiting inside a script."""
        sim = self._sim
        waiting = filter(self._inspector.place, (sim.last_dispatched, *self._simulation.lua.activities))
        visible = (thread for thread in waiting if not self._line_history.is_hidden(thread))
        return sim.current if sim.in_thread else next(visible, sim.current)

    def _report_pause(self, reason: PauseReason | None) -> None:
        self._send_findings()
        sim, views, previous = self._sim, self._views, self._line_history.previous_line_step
        if reason is None:
            if self._simulation.options.coverage:
                self._channel.send(protocol.CoverageUpdate(self._simulation.coverage()))
            alive = self._simulation.state is not RunState.STOPPED
            self._channel.send(
                protocol.Finished(sim.step, sim.now_us, alive, views.threads(), views.states(), previous)
            )
            return
        thread = self._focused_thread()
        pause = self._inspector.pause(thread)
        self._channel.send(
            protocol.Paused(
                reason=reason.reason,
                step=sim.step,
                time_us=self._clock_us,
                thread=thread.name,
                call=pause and pause.call,
                place=pause.ended.place if pause and pause.ended else self._inspector.place(thread),
                frames=views.frames(thread),
                message=reason.message,
                threads=views.threads(),
                states=views.states(),
                previous_line_step=previous,
                in_past=sim.step < self._furthest_step or self._simulation.has_pending_journal,
            )
        )

    def _handle(self, request: protocol.EngineRequest) -> JournalEntry | None:
        """Answer one request, or return the action that it asks for."""
        waiting = self._state in _WAITING_STATES
        try:
            match request:
                case protocol.ResumeRun() if waiting:
                    thread = self._focused_thread()
                    self._resume(stepping_mode(self._simulation, self._inspector, thread, request.step_mode))
                case protocol.PauseRun() if not waiting:
                    self._resume(Interrupt(self._simulation))
                case protocol.GoToStep():
                    self._seek(request.step)
                case protocol.SetSpeed():
                    self._speed_limit.speed = request.speed
                    self._speed_limit.restart(self._clock_us)
                case protocol.SetBreakpoints():
                    self._breakpoints.replace(request.breakpoints)
                    self._channel.send(self._breakpoints.verify())
                case protocol.SetKeptActions():
                    self._kept.waiting = list(request.kept)
                case protocol.PerformAction():
                    return self._accept_action(request, waiting)
                case protocol.Inspect() | protocol.GetFullText() | protocol.Evaluate() if not waiting:
                    raise BadInput("The run is not paused.")
                case protocol.Inspect():
                    self._channel.send(self._views.inspect(request))
                case protocol.GetFullText():
                    self._channel.send(self._views.full_text(request))
                case protocol.Evaluate():
                    self._channel.send(self._views.evaluate(request, self._focused_thread()))
        except BadInput as error:
            self._channel.send(protocol.RequestFailed(getattr(request, "request", 0), error.problem))
        return None

    def _accept_action(self, request: protocol.PerformAction, waiting: bool) -> JournalEntry:
        action = request.action
        if isinstance(action, RunLua):
            if not waiting:
                raise BadInput("The run is not paused.")
            action = structs.replace(action, thread=action.thread or self._focused_thread().name)
        self._simulation.actions.prepare(action)
        reason = self._pause_reason if waiting else None
        follows_command = reason is not None and reason.reason == "command"
        self._announce(self._kept.describe(action, self._clock_us, follows_command))

        def send_result(text: str, error: bool) -> None:
            self._reporter.flush()
            self._channel.send(protocol.ActionResult(request.request, text, error))
            if isinstance(action, SaveFile):
                self._channel.send(self._breakpoints.verify())

        self._simulation.actions.on_done = send_result
        self._furthest_step = 0
        self._remind_at_us = self._clock_us + _HELD_REMINDER_US
        if waiting and request.pause_after and (reason is None or follows_command):
            self._resume(PauseAfterCommand(self._simulation))
        elif waiting:
            self._resume(PauseAfterAction(self._simulation, reason, self._clock_us) if reason else Continue())
        return JournalEntry(self._sim.step, self._clock_us, action)
