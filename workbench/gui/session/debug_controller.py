"""What the debugger's keys mean: in a live run, in its history, and in a trace from a file."""

from collections.abc import Callable

from workbench.gui.session.debug_client import ClientState, DebugClient
from workbench.gui.session.project import ProjectController
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection, SelectionTarget
from workbench.trace.journal import Action
from workbench.trace.model import LuaVersion
from workbench.trace.records import CallRecord
from workbench.worker import protocol as p


class DebugController:
    """Earlier calls are read from the trace by moving the cursor. Lines and changes need a replay."""

    def __init__(
        self,
        project: ProjectController,
        session: DebugClient,
        recording: Recording,
        selection: Selection,
        before_run: Callable[[], object],
    ) -> None:
        self._project, self._session = project, session
        self._recording, self._selection = recording, selection
        self._before_run = before_run

    @property
    def in_history(self) -> bool:
        pause = self._session.pause
        return self._recording.cursor is not None or bool(pause and pause.in_past)

    @property
    def call_at_cursor(self) -> CallRecord | None:
        """The call at whose start the cursor stands."""
        index = self._recording.index
        started = index.calls_started(self._recording.upto)
        return index.call_list[started - 1] if self._recording.cursor is not None and started else None

    @property
    def can_run(self) -> bool:
        return self._project.path is not None and self._session.state is not ClientState.RUNNING

    @property
    def can_step(self) -> bool:
        """Not at the end of a run: one key too many would throw its trace away."""
        is_over = self._session.halt is not None or self._session.error is not None
        is_waiting = self._session.state is ClientState.NONE and (not is_over or self._was_stopped())
        return self.can_run and (
            bool(self._session.pause or self.call_at_cursor) or is_waiting or self._session.is_running
        )

    @property
    def can_go_back(self) -> bool:
        return bool(self._recording.index.calls) and self._session.state is not ClientState.RUNNING

    def restart(self, motion: p.StepMode = "hook") -> None:
        self._before_run()
        self._project.run(motion)

    def restart_with(
        self, scenario: str | None = None, seed: int | None = None, lua: LuaVersion | None = None
    ) -> None:
        self._project.choose(scenario, seed, lua)
        self.restart()

    def run(self) -> None:
        if self._session.state in (ClientState.PAUSED, ClientState.STEPPING):
            self._session.resume("run")
        else:
            self.restart("run")

    def next_hook(self) -> None:
        index = self._recording.index
        if self._recording.cursor is not None:
            later = index.call_list[index.calls_started(self._recording.upto) :]
            halt = self._session.halt
            if later and not (isinstance(halt, p.Paused) and later == [index.calls.get(halt.call or 0)]):
                self.go_to_call(later[0])
            else:
                self.return_to_present()
        elif self._project.opened_trace and not self._session.is_alive and index.call_list:
            self.go_to_call(index.call_list[0])
        else:
            self.step("hook")

    def previous_hook(self) -> None:
        if self._session.is_running:
            self._session.at_next_pause(self.previous_hook)
            return
        index, pause = self._recording.index, self._session.pause
        started = index.calls_started(self._recording.upto)
        is_in_last = started and (
            self.call_at_cursor or (pause and pause.call == index.call_list[started - 1].id)
        )
        earlier = started - (2 if is_in_last else 1)
        if earlier >= 0:
            self.go_to_call(index.call_list[earlier])

    def step(self, motion: p.StepMode) -> None:
        if call := self.call_at_cursor:
            self.debug_call(call)
        elif self._session.is_alive:
            self._session.resume(motion)
        else:
            self.restart()

    def step_back(self) -> None:
        halt = self._session.halt
        if self._session.is_running:
            self._session.at_next_pause(self.step_back)
        elif call := self.call_at_cursor:
            self.debug_call(call)
            self._session.at_next_pause(self.step_back)
        elif halt and halt.previous_line_step is not None:
            self._session.go_to(halt.previous_line_step)
        elif halt is None:
            self.previous_hook()

    def go_to_call(self, call: CallRecord) -> None:
        if not self._session.is_running:
            self._recording.move_cursor(call.position + 1)
            self._selection.pick(SelectionTarget(call.id, call.started.job), self)

    def debug_call(self, call: CallRecord) -> None:
        """Run again up to its first line, where its variables are alive."""
        self.debug_step(call.started.step + 1)

    def debug_step(self, step: int) -> None:
        trace = self._recording.trace
        if self._session.is_alive or self._session.halt:
            self._session.go_to(step)
        elif trace:
            self._session.start(trace.header.setup, "hook", trace.journal(), step)

    def return_to_present(self) -> None:
        if self._recording.cursor is not None:
            self._recording.move_cursor(None)
            self._session.halted.emit()
        elif self.in_history:
            self._session.go_to(self._session.furthest_step)

    def act(self, action: Action, on_answer: Callable[[p.EngineReport], object] | None = None) -> None:
        """Change the run. In history that happens at the moment shown, and the old future is dropped."""

        async def send() -> None:
            answer = await self._session.act(action)
            if on_answer:
                on_answer(answer)
            elif isinstance(answer, p.RequestFailed):
                self._session.request_failed.emit(answer.problem.message)
            elif isinstance(answer, p.ActionResult) and answer.error:
                self._session.request_failed.emit(answer.text)

        if call := self.call_at_cursor:
            self.debug_call(call)
            self._session.at_next_pause(lambda: self._session.tasks.start(send()))
        else:
            self._session.tasks.start(send())

    def _was_stopped(self) -> bool:
        ended = self._recording.index.ended
        return ended is not None and ended.reason == "stopped"
