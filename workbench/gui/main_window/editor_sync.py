"""Keeps the editor in step with the project, the pause and the selection, and the run with its saves."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from workbench.gui.debug.breakpoints import edit_line_breakpoint
from workbench.gui.inspector.value_rows import value_text
from workbench.gui.session.debug_client import ClientState
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.workspace import Workspace
from workbench.trace.events import Place
from workbench.trace.records import CallRecord
from workbench.worker import protocol as p


class EditorSync(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace = workspace
        self._editor, self._session, self._project = workspace.editor, workspace.session, workspace.project
        self._recording = workspace.recording
        self._marked: object = None
        self._project.loaded.connect(self._on_loaded)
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
        project, header = self._project, self._project.header
        if header:
            setup = header.setup
            self._editor.set_project(
                project.folder, project.files, setup.made_up, header.declarations, setup.lua
            )
        else:
            self._editor.set_project(project.folder, project.files)
        if is_new and header:
            scripts = [file for file in project.files if ".lua" in file and file not in header.setup.made_up]
            usual = [kind.script for kind in header.declarations]
            scripts.sort(key=lambda file: (file != header.setup.name, file not in usual, "/" in file))
            for file in (*scripts[:1], header.setup.scenario, *scripts[:1]):
                self._editor.open_file(file)
            self._editor.focus()

    def _on_project_changed(self) -> None:
        self._mark_findings()
        if self._project.error:
            self._workspace.reveal_problem(self._project.error)

    def _mark_findings(self) -> None:
        self._editor.set_findings([*self._recording.findings, *filter(None, [self._project.error])])

    def _on_saved(self, file: str, content: bytes) -> None:
        self._project.files[file] = content
        if self._project.error and not self._session.is_alive:
            self._project.run("hook")
        elif self._session.is_alive and file not in self._project.scenarios:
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
            self._marked = None
            self._mark_execution()
        elif place := picked.place or (call and self._place_of(call)):
            self._show_version(call, place)
            self._editor.reveal(place)

    def _place_of(self, call: CallRecord) -> Place | None:
        went_wrong = call.outcome_at(self._recording.upto) not in (None, "ok")
        return call.last_place if went_wrong else call.started.place

    def _show_version(self, call: CallRecord | None, place: Place) -> None:
        """A scenario may have replaced the script: then the line belongs to the text that ran."""
        ran = self._recording.index.source_of(call, place.file) if call else None
        is_current = ran in (
            self._project.files.get(place.file),
            self._workspace.unsaved_contents().get(place.file),
        )
        self._editor.set_version(place.file, None if is_current else ran)

    def _mark_execution(self) -> None:
        session, visited = self._session, self._workspace.debugger.call_at_cursor
        pause, frame = session.pause, session.frame
        wanted = (visited, id(pause), session.thread_name, session.frame_number)
        if session.state is ClientState.STEPPING or wanted == self._marked:
            return
        self._marked = wanted
        place = visited.started.place if visited else frame.place if frame else pause.place if pause else None
        if place:
            self._show_version(visited or self._recording.index.calls.get(session.frame_call or 0), place)
        else:
            for file in self._editor.open_files:
                self._editor.set_version(file, None)
        if not pause or pause.in_past:
            self._editor.set_execution(place, "history")
        elif place != pause.place or session.thread_name != pause.thread:
            self._editor.set_execution(place, "caller")
        else:
            self._editor.set_execution(place, "error" if pause.reason in ("error", "timeout") else "current")
        self._editor.evaluate_hover = self._evaluate if frame else None
        if frame and place:
            session.tasks.start(self._show_values(frame, place))
        else:
            self._editor.set_values(None, {})

    async def _show_values(self, frame: p.FrameView, place: Place) -> None:
        link = self._session.engine
        upvalues = link.ask(lambda request: p.Inspect(request, frame.upvalues))
        local_values = link.ask(lambda request: p.Inspect(request, frame.locals))
        scopes = [await upvalues, await local_values]
        if self._session.frame is frame:
            variables = [v for scope in scopes if isinstance(scope, p.Variables) for v in scope.variables]
            shown = {v.name: value_text(v.name, v.type, v.text) for v in variables if v.type != "function"}
            self._editor.set_values(place, shown)

    def _evaluate(self, expression: str, show: Callable[[str], None]) -> None:
        async def evaluate() -> None:
            answer = await session.engine.ask(
                lambda n: p.Evaluate(n, expression, session.frame_number, session.thread_name)
            )
            if isinstance(answer, p.EvaluateResult) and answer.value:
                show(value_text(expression, answer.value.type, answer.value.text))

        session = self._session
        session.tasks.start(evaluate())
