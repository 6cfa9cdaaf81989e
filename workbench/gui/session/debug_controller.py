"""The debugger's commands, for a live run, for its history and for an opened trace."""

from collections.abc import Callable

from workbench.gui.session.debug_client import ClientState, DebugClient
from workbench.gui.session.project import ProjectController
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection, SelectionTarget
from workbench.trace.journal import Action, RunLua
from workbench.trace.model import LuaVersion
from workbench.trace.records import CallRecord
from workbench.worker import protocol as p


class DebugController:
    """Implements running, stepping and going back.

    Viewing an earlier call only moves the cursor in the trace. Stepping in it or changing it needs a replay.
    """

    def __init__(
        self,
        project: ProjectController,
        client: DebugClient,
        recording: Recording,
        selection: Selection,
        before_run: Callable[[], object],
    ) -> None:
        self._project, self._client = project, client
        self._recording, self._selection = recording, selection
        self._before_run = before_run

    @property
    def in_history(self) -> bool:
        pause = self._client.pause
        return self._recording.cursor is not None or bool(pause and pause.in_past)

    @property
    def call_at_cursor(self) -> CallRecord | None:
        """The call whose start is at the history cursor, if there is a cursor."""
        index = self._recording.index
        started = index.calls_started(self._recording.upto)
        return index.call_list[started - 1] if self._recording.cursor is not None and started else None

    @property
    def can_run(self) -> bool:
        return self._project.path is not None and self._client.state is not ClientState.RUNNING

    @property
    def can_step(self) -> bool:
        """Whether stepping is allowed. After the end of a run it is not, since it would discard the trace."""
        is_over = self._client.halt is not None or self._client.error is not None
        is_waiting = self._client.state is ClientState.NONE and (not is_over or self._was_stopped())
        return self.can_run and (
            bool(self._client.pause or self.call_at_cursor) or is_waiting or self._client.is_running
        )

    @property
    def can_go_back(self) -> bool:
        return bool(self._recording.index.calls) and self._client.state is not ClientState.RUNNING

    def restart(self, motion: p.StepMode = "hook") -> None:
        self._before_run()
        self._project.run(motion)

    def restart_with(
        self,
        scenario: str | None = None,
        seed: int | None = None,
        lua: LuaVersion | None = None,
        slurm: str | None = None,
    ) -> None:
        self._project.set_run_options(scenario, seed, lua, slurm)
        self.restart()

    def run(self) -> None:
        if self._client.state in (ClientState.PAUSED, ClientState.STEPPING):
            self._client.resume("run")
        else:
            self.restart("run")

    def next_hook(self) -> None:
        index = self._recording.index
        if self._recording.cursor is not None:
            later = index.call_list[index.calls_started(self._recording.upto) :]
            halt = self._client.halt
            if later and not (isinstance(halt, p.Paused) and later == [index.calls.get(halt.call or 0)]):
                self.go_to_call(later[0])
            else:
                self.return_to_present()
        elif self._project.opened_trace and not self._client.is_alive and index.call_list:
            self.go_to_call(index.call_list[0])
        else:
            self.step("hook")

    def previous_hook(self) -> None:
        if self._client.is_running:
            self._client.at_next_pause(self.previous_hook)
            return
        index, pause = self._recording.index, self._client.pause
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
        elif self._client.is_alive:
            self._client.resume(motion)
        else:
            self.restart()

    def step_back(self) -> None:
        halt = self._client.halt
        if self._client.is_running:
            self._client.at_next_pause(self.step_back)
        elif call := self.call_at_cursor:
            self.debug_call(call)
            self._client.at_next_pause(self.step_back)
        elif halt and halt.previous_line_step is not None:
            self._client.go_to(halt.previous_line_step)
        elif halt is None:
            self.previous_hook()

    def go_to_call(self, call: CallRecord) -> None:
        if not self._client.is_running:
            self._recording.move_cursor(call.position + 1)
            self._selection.pick(SelectionTarget(call.id, call.started.job), self)

    def debug_call(self, call: CallRecord) -> None:
        """Re-run to the first line of a call, so that its variables can be inspected."""
        self.debug_step(call.started.step + 1)

    def debug_step(self, step: int) -> None:
        trace = self._recording.trace
        if self._client.is_alive or self._client.halt:
            self._client.go_to(step)
        elif trace:
            self._client.start(trace.header.setup, "hook", trace.journal(), step)

    def return_to_present(self) -> None:
        if self._recording.cursor is not None:
            self._recording.move_cursor(None)
            self._client.halted.emit()
        elif self.in_history:
            self._client.go_to(self._client.furthest_step)

    def perform_action(
        self,
        action: Action,
        on_answer: Callable[[p.EngineReport], object] | None = None,
        pause_after: bool = False,
    ) -> None:
        """Apply an action to the run. After stepping back, this discards all later events.

        With `pause_after`, a run that had ended pauses when the command exits, before its job runs.
        """

        async def send() -> None:
            answer = await self._client.perform_action(action, pause_after)
            if on_answer:
                on_answer(answer)
            elif isinstance(answer, p.RequestFailed):
                self._client.request_failed.emit(answer.problem.message)
            elif isinstance(answer, p.ActionResult) and answer.error:
                self._client.request_failed.emit(answer.text)

        if call := self.call_at_cursor:
            self.debug_call(call)
            self._client.at_next_pause(lambda: self._client.tasks.start(send()))
        else:
            self._client.tasks.start(send())

    def run_lua(self, source: str, on_answer: Callable[[p.EngineReport], object] | None = None) -> None:
        """Run a Lua statement in the selected stack frame."""
        client, pause = self._client, self._client.pause
        thread = client.thread_name if pause and client.thread_name != pause.thread else ""
        self.perform_action(RunLua(source, client.frame_number if pause else 0, thread), on_answer)

    def _was_stopped(self) -> bool:
        ended = self._recording.index.ended
        return ended is not None and ended.reason == "stopped"
