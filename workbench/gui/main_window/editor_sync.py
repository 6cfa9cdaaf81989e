"""Synchronises the editor with the project, the debugger and the selection."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from workbench.gui.debug.breakpoints import edit_line_breakpoint
from workbench.gui.editor.marks import ExecutionMark
from workbench.gui.files.forms import explain_read_only
from workbench.gui.files.saved_tabs import SavedTabs
from workbench.gui.inspector.value_rows import value_text
from workbench.gui.session.debug_client import ClientState
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.workspace import Workspace
from workbench.trace.events import Place
from workbench.trace.records import CallRecord
from workbench.util.problems import RuleId
from workbench.worker import protocol as p


class EditorSync(QObject):
    """Updates the editor's files and marks, and passes saved files to the current run."""

    def __init__(self, workspace: Workspace, saved_tabs: SavedTabs) -> None:
        super().__init__(workspace.window)
        self._workspace = workspace
        self._editor, self._session, self._project = workspace.editor, workspace.session, workspace.project
        self._recording = workspace.recording
        self._saved_tabs = saved_tabs
        self._keeps_cursor = False  # The pause in the first hook must not move a restored cursor.
        self._marked_position: object = None
        self._marked_pause: p.Paused | None = None
        self._last_step_of_saves = -1  # Each file that is saved during a pause takes one step of the run.
        self._project.loaded.connect(self._on_loaded)
        self._project.files_changed.connect(self._show_files)
        self._editor.folder_changed.connect(self._project.read_files_again)
        self._editor.edit_refused.connect(partial(explain_read_only, workspace))
        self._project.changed.connect(self._on_project_changed)
        self._session.changed.connect(self._mark_execution)
        self._session.halted.connect(self._select_paused_call)
        self._session.coverage_changed.connect(self._editor.set_coverage)
        self._recording.cursor_moved.connect(self._mark_execution)
        for signal in (self._recording.findings_changed, self._recording.replaced):
            signal.connect(self._mark_findings)
        workspace.selection.changed.connect(self._on_selection)
        self._editor.saved.connect(self._on_saved)
        self._editor.breakpoint_edit_requested.connect(partial(edit_line_breakpoint, workspace))

    def _on_loaded(self, is_new: bool) -> None:
        self._last_step_of_saves, self._keeps_cursor = -1, False
        if is_new:
            self._saved_tabs.leave_project()
        self._show_files()
        if is_new:
            self._keeps_cursor = self._saved_tabs.restore()
            if not self._keeps_cursor:
                self._open_script_and_scenario()
            self._editor.focus()

    def _show_files(self) -> None:
        project, header = self._project, self._project.header
        if header:
            self._editor.set_project(
                project.folder, project.files, project.generated_files, header.declarations, header.setup.lua
            )
        else:
            self._editor.set_project(project.folder, project.files)

    def _open_script_and_scenario(self) -> None:
        project, header = self._project, self._project.header
        if header is None:
            return
        scripts = [file for file in project.files if ".lua" in file and file not in project.generated_files]
        standard_names = [kind.script for kind in header.declarations]
        scripts.sort(key=lambda file: (file != header.setup.name, file not in standard_names, "/" in file))
        for file in (*scripts[:1], header.setup.scenario, *scripts[:1]):
            self._editor.open_file(file)

    def _on_project_changed(self) -> None:
        self._mark_findings()
        if self._project.error:
            self._workspace.reveal_problem(self._project.error)
        if self._project.error and self._project.error.rule == RuleId.PROJECT_GONE:
            for page in self._editor.strip.pages:
                page.notice.hide()  # It would cover the notice that offers to save the whole project.

    def _mark_findings(self) -> None:
        self._editor.set_findings([*self._recording.findings, *filter(None, [self._project.error])])

    def _on_saved(self, file: str, content: bytes) -> None:
        self._project.files[file] = content
        if self._project.error and not self._session.is_alive:
            self._project.run("hook")
        elif self._session.is_alive and file not in self._project.scenarios:
            if (pause := self._session.pause) and not pause.in_past:
                self._last_step_of_saves = max(self._last_step_of_saves, pause.step) + 1
            self._session.file_saved(file, content)

    def _select_paused_call(self) -> None:
        pause = self._session.pause
        if pause and (call := self._recording.index.calls.get(pause.call or 0)):
            self._workspace.selection.pick(SelectionTarget(call.id, call.started.job), self)
        elif pause:
            self._workspace.selection.clear(self)

    def _on_selection(self, origin: object) -> None:
        picked, call = self._workspace.selection.picked, self._workspace.selected_call()
        frame = self._session.frame
        if origin in (self, self._workspace.debugger):
            return
        if picked.place is None and call and frame and call.id == self._session.frame_call:
            self._marked_position = None
            self._mark_execution()
        elif place := picked.place or (call and self._line_to_reveal(call)):
            self._show_version(call, place)
            self._editor.reveal(place)

    def _line_to_reveal(self, call: CallRecord) -> Place | None:
        failed = call.outcome_at(self._recording.upto) not in (None, "ok")
        return call.last_place if failed else call.started.place

    def _show_version(self, call: CallRecord | None, place: Place) -> None:
        """Show the version of the file that the call ran, since a scenario can replace a script."""
        executed = self._recording.index.source_of(call, place.file) if call else None
        is_current = executed in (
            self._project.files.get(place.file),
            self._workspace.unsaved_contents().get(place.file),
        )
        self._editor.set_version(place.file, None if is_current else executed)

    def _mark_execution(self) -> None:
        session, history_call = self._session, self._workspace.debugger.call_at_cursor
        pause, frame = session.pause, session.frame
        position = (history_call, id(pause), session.thread_name, session.frame_number)
        if session.state is ClientState.STEPPING or position == self._marked_position:
            return
        if not history_call and self._is_applying_saves():
            if pause:
                self._marked_position, self._marked_pause = position, pause
            return
        self._marked_position, self._marked_pause = position, pause
        place = (
            history_call.started.place
            if history_call
            else frame.place
            if frame
            else pause.place
            if pause
            else None
        )
        if place:
            self._show_version(
                history_call or self._recording.index.calls.get(session.frame_call or 0), place
            )
        else:
            for file in self._editor.open_files:
                self._editor.set_version(file, None)
        if not pause or pause.in_past:
            self._editor.set_execution(place, "history")
        elif place != pause.place or session.thread_name != pause.thread:
            self._editor.set_execution(place, "caller")
        else:
            kind: ExecutionMark = "error" if pause.reason in ("error", "timeout") else "current"
            self._editor.set_execution(place, kind, show=not (self._keeps_cursor and pause.reason == "hook"))
        if pause:
            self._keeps_cursor = False
        self._editor.evaluate_hover = self._evaluate if frame else None
        if frame and place:
            session.tasks.start(self._show_values(frame, place))
        else:
            self._editor.set_values(None, {})

    def _is_applying_saves(self) -> bool:
        """Return whether the run has only taken in a saved file, which must not disturb the user's typing."""
        before, pause = self._marked_pause, self._session.pause
        if before is None or pause is before:
            return False
        if pause is None:
            return self._session.is_running and before.step < self._last_step_of_saves
        return before.step <= pause.step <= self._last_step_of_saves and not pause.in_past

    async def _show_values(self, frame: p.FrameView, place: Place) -> None:
        client = self._session.engine
        upvalues = client.send_request(lambda request: p.Inspect(request, frame.upvalues))
        local_values = client.send_request(lambda request: p.Inspect(request, frame.locals))
        scopes = [await upvalues, await local_values]
        if self._session.frame is frame:
            shown = {
                variable.name: value_text(variable.name, variable.type, variable.text)
                for scope in scopes
                if isinstance(scope, p.Variables)
                for variable in scope.variables
                if variable.type != "function"
            }
            self._editor.set_values(place, shown)

    def _evaluate(self, expression: str, show: Callable[[str], None]) -> None:
        async def evaluate() -> None:
            answer = await session.engine.send_request(
                lambda request: p.Evaluate(request, expression, session.frame_number, session.thread_name)
            )
            if isinstance(answer, p.EvaluateResult) and answer.value:
                show(value_text(expression, answer.value.type, answer.value.text))

        session = self._session
        session.tasks.start(evaluate())
