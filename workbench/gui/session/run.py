"""The run in the engine, as the window knows it: its state, its pause, and the requests that move it."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.engine import protocol as p
from workbench.gui.session.link import ENGINE_DIED, EngineLink
from workbench.gui.session.tasks import Tasks
from workbench.gui.state.breakpoints import Breakpoints
from workbench.gui.state.recording import Recording
from workbench.trace.journal import Action, Entry, SaveFile
from workbench.trace.model import Setup, Trace
from workbench.trace.problems import Problem

_STEP_PATIENCE_MS = 150


class State(Enum):
    """What the run in the engine is doing, as far as the window knows."""

    NONE = auto()  # There is no run in the engine, though there may be a trace.
    STEPPING = auto()  # Just set going. Most steps end at once, so the views keep their paused look.
    RUNNING = auto()
    PAUSED = auto()
    RESTING = auto()  # Over, but a console command would set it going again.


class Session(QObject):
    """Sends the debugger's requests to the engine, and applies its reports to the window's state."""

    changed = Signal()  # The state, the pause or the chosen frame.
    halted = Signal()  # A pause, or the end.
    progressed = Signal()
    noted = Signal()
    pace_changed = Signal(float)
    covered = Signal(object)  # Hits by file.
    declined = Signal(str)  # Why something that the user asked for was not done.

    def __init__(self, link: EngineLink, recording: Recording, breakpoints: Breakpoints) -> None:
        super().__init__()
        self.link = link
        self.tasks = Tasks()
        self.state = State.NONE
        self.halt: p.Paused | p.Finished | None = None
        self.halts = 0  # Handles of an earlier halt are void.
        self.thread_name, self.frame_number = "", 0  # The frame whose variables are shown.
        self.progress: float | None = None  # Of a replay.
        self.trouble: Problem | None = None  # Why the run could not start or go on.
        self.furthest_step = 0  # The present, seen from the past.
        self.notes: deque[p.Noted] = deque(maxlen=1000)  # Of log points, until a view takes them.
        self.notes_made = 0
        self.pace = 0.0
        self._recording, self._breakpoints = recording, breakpoints
        self._starts_due = 0  # While there are any, reports are about an earlier run.
        self._ignoring = True
        self._next: deque[Callable[[], object]] = deque()  # What to do at the coming pauses.
        self._unsent_saves: dict[str, bytes] = {}
        self._patience = QTimer(self, singleShot=True, interval=_STEP_PATIENCE_MS)
        self._patience.timeout.connect(lambda: self._enter(State.RUNNING))
        self.link.reported.connect(self._on_report)
        self.link.died.connect(self._on_died)
        breakpoints.changed.connect(self._send_breakpoints)

    @property
    def is_running(self) -> bool:
        return self.state in (State.STEPPING, State.RUNNING)

    @property
    def is_alive(self) -> bool:
        return self.state is not State.NONE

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
        self, setup: Setup, motion: p.Motion, journal: Sequence[Entry] = (), at_step: int | None = None
    ) -> None:
        self.forget()
        self._starts_due += 1
        self.furthest_step = self.notes_made = 0
        breakpoints = tuple(self._breakpoints.all())
        self.link.send(
            p.Start(setup, tuple(journal), breakpoints, pace=self.pace, motion=motion, stop_at_step=at_step)
        )
        self._set_going()

    def forget(self) -> None:
        """End the run, and hear no more of it."""
        self.stop()
        self._ignoring, self.halt, self.trouble = True, None, None
        self._unsent_saves.clear()
        self.covered.emit({})
        self._enter(State.NONE)

    def close(self) -> None:
        self._patience.stop()
        self.tasks.cancel_all()
        self.link.close()

    def resume(self, motion: p.Motion) -> None:
        if self.state is State.STEPPING:
            self.then(lambda: self.resume(motion))
        elif self.state is State.PAUSED:
            if not (self.pause and self.pause.in_past):
                self._send_saves()
            self.link.send(p.Resume(motion))
            self._set_going()

    def go_to(self, step: int) -> None:
        self.link.send(p.GoTo(step))
        self._set_going()

    def then(self, action: Callable[[], object]) -> None:
        """Do this at the next pause, so that a key pressed during a step is not lost."""
        self._next.append(action)

    def interrupt(self) -> None:
        self._next.clear()
        self.link.send(p.Pause())

    def stop(self) -> None:
        self._next.clear()
        if self.is_alive:
            self.link.send(p.Stop())

    def set_pace(self, pace: float) -> None:
        self.pace = pace
        self.pace_changed.emit(pace)
        if self.is_alive:
            self.link.send(p.SetPace(pace))

    def choose_frame(self, thread: str, number: int | None = None) -> None:
        """By default the innermost that is in a script."""
        self.thread_name = thread
        in_script = (n for n, frame in enumerate(self.frames) if frame.place)
        self.frame_number = next(in_script, 0) if number is None else number
        self.changed.emit()

    async def act(self, action: Action) -> p.Report:
        self._send_saves()
        return await self.link.ask(partial(p.Act, action=action))

    def file_saved(self, file: str, content: bytes) -> None:
        """In the past or after the end a save alone is no reason to change the trace, so there it waits."""
        self._unsent_saves[file] = content
        if self.is_running or (self.pause and not self.pause.in_past):
            self._send_saves()

    def _send_saves(self) -> None:
        while self._unsent_saves:
            save = SaveFile(*self._unsent_saves.popitem())
            self.link.ask(partial(p.Act, action=save))

    def _send_breakpoints(self) -> None:
        if self.is_alive:
            self.link.send(p.SetBreakpoints(tuple(self._breakpoints.all())))

    def _set_going(self) -> None:
        self.halts += 1
        self._enter(State.STEPPING)
        self._patience.start()

    def _enter(self, state: State) -> None:
        self._patience.stop()
        self.state = state
        if state is State.RUNNING:
            self.halt = None
            self._recording.move_cursor(None)
        self.changed.emit()

    def _on_report(self, report: p.Report) -> None:
        if isinstance(report, p.Started) or (isinstance(report, p.Refused) and self._starts_due):
            self._starts_due = max(self._starts_due - 1, 0)
            self._ignoring = bool(self._starts_due) or not self.is_alive
        if not self._ignoring:
            self._take(report)

    def _take(self, report: p.Report) -> None:
        recording = self._recording
        match report:
            case p.Started():
                recording.replace(Trace(report.header))
            case p.Events():
                recording.extend(report.events)
            case p.Findings():
                recording.set_findings(report.findings)
            case p.Rewound():
                recording.truncate(report.events)
            case p.Running():
                self._on_running(report)
            case p.Paused() | p.Finished():
                self._on_halt(report)
            case p.Covered():
                self.covered.emit(report.hits)
            case p.Bound():
                self._breakpoints.set_unbound(report.unbound)
            case p.Noted():
                self.notes.append(report)
                self.notes_made += 1
                self.noted.emit()
            case p.Refused():
                self._fail(report.problem)

    def _on_running(self, report: p.Running) -> None:
        if not self.is_running:
            self._set_going()
        self.progress = report.step / report.goal_step if report.goal_step else None
        if self.progress is None:
            self._recording.advance_clock(report.time_us)
        self.progressed.emit()

    def _on_halt(self, report: p.Paused | p.Finished) -> None:
        self.halt, self.progress = report, None
        if not (isinstance(report, p.Paused) and report.in_past):
            self.furthest_step = report.step
        self.halts += 1
        self._recording.move_cursor(None)
        self._recording.set_clock(report.time_us)
        if isinstance(report, p.Paused):
            self.choose_frame(report.thread)
            self._enter(State.PAUSED)
        else:
            self._enter(State.RESTING if report.alive else State.NONE)
        self.halted.emit()
        if not isinstance(report, p.Paused) or report.reason not in ("step", "hook", "history"):
            self._next.clear()
        while self._next and self.state is State.PAUSED:
            self._next.popleft()()

    def _on_died(self) -> None:
        self._starts_due = 0
        if self.is_alive:
            self._fail(ENGINE_DIED)
        self.halt = None

    def _fail(self, problem: Problem) -> None:
        self._next.clear()
        self.halt, self.trouble = None, problem
        self._enter(State.NONE)
