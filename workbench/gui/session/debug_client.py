"""The run in the engine, as the window knows it: its state, its pause, and the requests that move it."""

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

_STEPPING_TIMEOUT_MS = 150


class ClientState(Enum):
    """What the run in the engine is doing, as far as the window knows."""

    NONE = auto()  # There is no run in the engine, though there may be a trace.
    STEPPING = auto()  # Just set going. Most steps end at once, so the views keep their paused look.
    RUNNING = auto()
    PAUSED = auto()
    IDLE = auto()  # Over, but a console command would set it going again.


class DebugClient(QObject):
    """Sends the debugger's requests to the engine, and applies its reports to the window's state."""

    changed = Signal()  # The state, the pause or the chosen frame.
    halted = Signal()  # A pause, or the end.
    progressed = Signal()
    log_point_hit = Signal()
    pace_changed = Signal(float)
    coverage_changed = Signal(object)  # Hits by file.
    request_failed = Signal(str)  # Why something that the user asked for was not done.

    def __init__(self, link: EngineClient, recording: Recording, breakpoints: BreakpointStore) -> None:
        super().__init__()
        self.engine = link
        self.tasks = WindowTasks()
        self.state = ClientState.NONE
        self.halt: p.Paused | p.Finished | None = None
        self.halt_count = 0  # Handles of an earlier halt are void.
        self.thread_name, self.frame_number = "", 0  # The frame whose variables are shown.
        self.progress: float | None = None  # Of a replay.
        self.error: Problem | None = None  # Why the run could not start or go on.
        self.furthest_step = 0  # The present, seen from the past.
        self.log_point_output: deque[p.LogPointOutput] = deque(
            maxlen=1000
        )  # Of log points, until a view takes them.
        self.log_point_count = 0
        self.pace = 0.0
        self._recording, self._breakpoints = recording, breakpoints
        self._pending_starts = 0  # While there are any, reports are about an earlier run.
        self._ignoring = True
        self._queued_actions: deque[Callable[[], object]] = deque()  # What to do at the coming pauses.
        self._unsent_saves: dict[str, bytes] = {}
        self._stepping_timer = QTimer(self, singleShot=True, interval=_STEPPING_TIMEOUT_MS)
        self._stepping_timer.timeout.connect(lambda: self._enter(ClientState.RUNNING))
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
        """The pause that the views show: none while the user looks at an earlier call."""
        return self.halt if isinstance(self.halt, p.Paused) and self._recording.cursor is None else None

    @property
    def frames(self) -> Sequence[p.FrameView]:
        """Of the chosen thread."""
        if not (pause := self.pause):
            return ()
        others = (thread.frames for thread in pause.threads if thread.name == self.thread_name)
        return pause.frames if self.thread_name == pause.thread else next(others, ())

    @property
    def frame(self) -> p.FrameView | None:
        return self.frames[self.frame_number] if self.frame_number < len(self.frames) else None

    @property
    def frame_call(self) -> int | None:
        """The call that the chosen thread is in."""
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
        self.detach()
        self._pending_starts += 1
        self.furthest_step = self.log_point_count = 0
        breakpoints = tuple(self._breakpoints.all())
        self.engine.send(
            p.StartRun(
                setup, tuple(journal), breakpoints, pace=self.pace, motion=motion, stop_at_step=at_step
            )
        )
        self._begin_stepping()

    def detach(self) -> None:
        """End the run, and hear no more of it."""
        self.stop()
        self._ignoring, self.halt, self.error = True, None, None
        self._unsent_saves.clear()
        self.coverage_changed.emit({})
        self._enter(ClientState.NONE)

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
        """Do this at the next pause, so that a key pressed during a step is not lost."""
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
        """By default the innermost that is in a script."""
        self.thread_name = thread
        in_script = (n for n, frame in enumerate(self.frames) if frame.place)
        self.frame_number = next(in_script, 0) if number is None else number
        self.changed.emit()

    async def act(self, action: Action) -> p.EngineReport:
        self._send_saves()
        return await self.engine.ask(partial(p.PerformAction, action=action))

    def file_saved(self, file: str, content: bytes) -> None:
        """In the past or after the end a save alone is no reason to change the trace, so there it waits."""
        self._unsent_saves[file] = content
        if self.is_running or (self.pause and not self.pause.in_past):
            self._send_saves()

    def _send_saves(self) -> None:
        while self._unsent_saves:
            save = SaveFile(*self._unsent_saves.popitem())
            self.engine.ask(partial(p.PerformAction, action=save))

    def _send_breakpoints(self) -> None:
        if self.is_alive:
            self.engine.send(p.SetBreakpoints(tuple(self._breakpoints.all())))

    def _begin_stepping(self) -> None:
        self.halt_count += 1
        self._enter(ClientState.STEPPING)
        self._stepping_timer.start()

    def _enter(self, state: ClientState) -> None:
        self._stepping_timer.stop()
        self.state = state
        if state is ClientState.RUNNING:
            self.halt = None
            self._recording.move_cursor(None)
        self.changed.emit()

    def _on_report(self, report: p.EngineReport) -> None:
        if isinstance(report, p.RunStarted) or (isinstance(report, p.RequestFailed) and self._pending_starts):
            self._pending_starts = max(self._pending_starts - 1, 0)
            self._ignoring = bool(self._pending_starts) or not self.is_alive
        if not self._ignoring:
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
        self.progress = report.step / report.goal_step if report.goal_step else None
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
            self._enter(ClientState.PAUSED)
        else:
            self._enter(ClientState.IDLE if report.alive else ClientState.NONE)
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
        self._enter(ClientState.NONE)
