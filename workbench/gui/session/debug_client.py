"""The window's view of the run in the worker process, and the requests that control that run."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.gui.session.engine_client import ENGINE_DIED, EngineClient
from workbench.gui.session.tasks import WindowTasks
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.state.recording import Recording
from workbench.trace.journal import Action, JournalEntry, SaveFile
from workbench.trace.model import Setup, Trace
from workbench.util.problems import Problem
from workbench.worker import protocol as p
from workbench.worker.kept_action_types import KeptAction

_STEPPING_TIMEOUT_MS = 150


class ClientState(Enum):
    """What the run in the worker process is doing, as far as the window knows."""

    NONE = auto()  # No run is active, although there may be a trace.
    STEPPING = auto()  # The run was just resumed. Most steps end at once, so the views still look paused.
    RUNNING = auto()
    PAUSED = auto()
    IDLE = auto()  # The scenario has ended, but a console command would resume the run.


class DebugClient(QObject):
    """Sends the debugger's requests to the worker process, and applies its reports to the window's state."""

    changed = Signal()  # The state, the pause or the selected stack frame changed.
    halted = Signal()  # The run paused or ended.
    progressed = Signal()
    starting = Signal(object)  # Carries the `Setup` of a new run. The recording still has the previous run.
    action_started = Signal(object)  # Carries an `ActionStarted` report.
    log_point_hit = Signal()
    pace_changed = Signal(float)
    coverage_changed = Signal(object)  # Carries the hit count of each line, by file.
    request_failed = Signal(str)  # Carries the reason why a user's request failed.

    def __init__(self, engine: EngineClient, recording: Recording, breakpoints: BreakpointStore) -> None:
        super().__init__()
        self.engine = engine
        self.tasks = WindowTasks()
        self.state = ClientState.NONE
        self.halt: p.Paused | p.Finished | None = None
        self.halt_count = 0  # When this changes, variable handles from earlier pauses become invalid.
        self.thread_name, self.frame_number = "", 0  # The frame whose variables are shown.
        self.progress: float | None = None  # The completed fraction of a replay.
        self.error: Problem | None = None  # The reason why the run could not start or continue.
        self.furthest_step = 0  # The step to which "return to the present" goes.
        self.log_point_output: deque[p.LogPointOutput] = deque(maxlen=1000)  # A view removes them.
        self.log_point_count = 0
        self.pace = 0.0
        self.waiting_actions: Callable[[], tuple[KeptAction, ...]] = tuple  # A run performs these too.
        self._recording, self._breakpoints = recording, breakpoints
        self._pending_starts = 0  # While this is above 0, incoming reports are about an earlier run.
        self._ignores_reports = True
        self._queued_actions: deque[Callable[[], object]] = deque()  # These run at the next pauses.
        self._unsent_saves: dict[str, bytes] = {}
        self._stepping_timer = QTimer(self, singleShot=True, interval=_STEPPING_TIMEOUT_MS)
        self._stepping_timer.timeout.connect(lambda: self._set_state(ClientState.RUNNING))
        self.engine.reported.connect(self._on_report)
        self.engine.died.connect(self._on_died)
        breakpoints.changed.connect(self._send_breakpoints)

    @property
    def is_running(self) -> bool:
        return self.state in (ClientState.STEPPING, ClientState.RUNNING)

    @property
    def is_alive(self) -> bool:
        return self.state is not ClientState.NONE

    @property
    def pause(self) -> p.Paused | None:
        """The current pause, or None if the run is not paused or the user is viewing an earlier call."""
        return self.halt if isinstance(self.halt, p.Paused) and self._recording.cursor is None else None

    @property
    def frames(self) -> Sequence[p.FrameView]:
        """The stack frames of the selected thread."""
        if not (pause := self.pause):
            return ()
        others = (thread.frames for thread in pause.threads if thread.name == self.thread_name)
        return pause.frames if self.thread_name == pause.thread else next(others, ())

    @property
    def frame(self) -> p.FrameView | None:
        return self.frames[self.frame_number] if self.frame_number < len(self.frames) else None

    @property
    def frame_call(self) -> int | None:
        """The id of the call that the selected thread is running."""
        if not (pause := self.pause):
            return None
        others = (thread.call for thread in pause.threads if thread.name == self.thread_name)
        return pause.call if self.thread_name == pause.thread else next(others, None)

    def start(
        self,
        setup: Setup,
        motion: p.StepMode,
        journal: Sequence[JournalEntry] = (),
        at_step: int | None = None,
    ) -> None:
        if at_step is None:  # Otherwise this is the same run again.
            self.starting.emit(setup)
        self.detach()
        self._pending_starts += 1
        self.furthest_step = self.log_point_count = 0
        breakpoints = tuple(self._breakpoints.all())
        self.engine.send(
            p.StartRun(
                setup,
                tuple(journal),
                breakpoints,
                speed=self.pace,
                step_mode=motion,
                stop_at_step=at_step,
                kept=self.waiting_actions(),
            )
        )
        self._begin_stepping()

    def detach(self) -> None:
        """Stop the run, and ignore any further reports about it."""
        self.stop()
        self._ignores_reports, self.halt, self.error = True, None, None
        self._unsent_saves.clear()
        self.coverage_changed.emit({})
        self._set_state(ClientState.NONE)

    def close(self) -> None:
        self._stepping_timer.stop()
        self.tasks.cancel_all()
        self.engine.close()

    def resume(self, motion: p.StepMode) -> None:
        if self.state is ClientState.STEPPING:
            self.at_next_pause(lambda: self.resume(motion))
        elif self.state is ClientState.PAUSED:
            if not (self.pause and self.pause.in_past):
                self._send_saves()
            self.engine.send(p.ResumeRun(motion))
            self._begin_stepping()

    def go_to(self, step: int) -> None:
        self.engine.send(p.GoToStep(step))
        self._begin_stepping()

    def at_next_pause(self, action: Callable[[], object]) -> None:
        """Queue an action for the next pause, so that a key pressed during a step is not lost."""
        self._queued_actions.append(action)

    def interrupt(self) -> None:
        self._queued_actions.clear()
        self.engine.send(p.PauseRun())

    def stop(self) -> None:
        self._queued_actions.clear()
        if self.is_alive:
            self.engine.send(p.StopRun())

    def set_pace(self, pace: float) -> None:
        self.pace = pace
        self.pace_changed.emit(pace)
        if self.is_alive:
            self.engine.send(p.SetSpeed(pace))

    def choose_frame(self, thread: str, number: int | None = None) -> None:
        """Select a stack frame. The default is the innermost frame that is in a script."""
        self.thread_name = thread
        in_script = (n for n, frame in enumerate(self.frames) if frame.place)
        self.frame_number = next(in_script, 0) if number is None else number
        self.changed.emit()

    async def perform_action(self, action: Action, pause_after: bool = False) -> p.EngineReport:
        self._send_saves()
        return await self.engine.send_request(
            partial(p.PerformAction, action=action, pause_after=pause_after)
        )

    def file_saved(self, file: str, content: bytes) -> None:
        """Send a saved file to the run.

        After stepping back or after the end, the save is delayed, so that it does not change the trace.
        """
        self._unsent_saves[file] = content
        if self.is_running or (self.pause and not self.pause.in_past):
            self._send_saves()

    def _send_saves(self) -> None:
        while self._unsent_saves:
            save = SaveFile(*self._unsent_saves.popitem())
            self.engine.send_request(partial(p.PerformAction, action=save))

    def _send_breakpoints(self) -> None:
        if self.is_alive:
            self.engine.send(p.SetBreakpoints(tuple(self._breakpoints.all())))

    def _begin_stepping(self) -> None:
        self.halt_count += 1
        self._set_state(ClientState.STEPPING)
        self._stepping_timer.start()

    def _set_state(self, state: ClientState) -> None:
        self._stepping_timer.stop()
        self.state = state
        if state is ClientState.RUNNING:
            self.halt = None
            self._recording.move_cursor(None)
        self.changed.emit()

    def _on_report(self, report: p.EngineReport) -> None:
        if isinstance(report, p.RunStarted) or (isinstance(report, p.RequestFailed) and self._pending_starts):
            self._pending_starts = max(self._pending_starts - 1, 0)
            self._ignores_reports = bool(self._pending_starts) or not self.is_alive
        if not self._ignores_reports:
            self._apply_report(report)

    def _apply_report(self, report: p.EngineReport) -> None:
        recording = self._recording
        match report:
            case p.RunStarted():
                recording.replace(Trace(report.header))
            case p.EventBatch():
                recording.extend(report.events)
            case p.FindingsUpdate():
                recording.set_findings(report.findings)
            case p.Rewound():
                recording.truncate(report.events)
            case p.Running():
                self._on_running(report)
            case p.Paused() | p.Finished():
                self._on_halt(report)
            case p.ActionStarted():
                self.action_started.emit(report)
            case p.CoverageUpdate():
                self.coverage_changed.emit(report.hits)
            case p.BreakpointsVerified():
                self._breakpoints.set_unverified(report.unbound)
            case p.LogPointOutput():
                self.log_point_output.append(report)
                self.log_point_count += 1
                self.log_point_hit.emit()
            case p.RequestFailed():
                self._fail(report.problem)

    def _on_running(self, report: p.Running) -> None:
        if not self.is_running:
            self._begin_stepping()
        self.progress = report.step / report.target_step if report.target_step else None
        if self.progress is None:
            self._recording.advance_clock(report.time_us)
        self.progressed.emit()

    def _on_halt(self, report: p.Paused | p.Finished) -> None:
        self.halt, self.progress = report, None
        if not (isinstance(report, p.Paused) and report.in_past):
            self.furthest_step = report.step
        self.halt_count += 1
        self._recording.move_cursor(None)
        self._recording.set_clock(report.time_us)
        if isinstance(report, p.Paused):
            self.choose_frame(report.thread)
            self._set_state(ClientState.PAUSED)
        else:
            self._set_state(ClientState.IDLE if report.alive else ClientState.NONE)
        self.halted.emit()
        if not isinstance(report, p.Paused) or report.reason not in ("step", "hook", "history"):
            self._queued_actions.clear()
        while self._queued_actions and self.state is ClientState.PAUSED:
            self._queued_actions.popleft()()

    def _on_died(self) -> None:
        self._pending_starts = 0
        if self.is_alive:
            self._fail(ENGINE_DIED)
        self.halt = None

    def _fail(self, problem: Problem) -> None:
        self._queued_actions.clear()
        self.halt, self.error = None, problem
        self._set_state(ClientState.NONE)
