"""The objects that all parts of one window share. Each panel receives only the workspace."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from workbench.gui.actions import SharedActions, button_command
from workbench.gui.editor.tabs import EditorTabs
from workbench.gui.editor.text_file import TextFile
from workbench.gui.sample_copies import SampleCopies
from workbench.gui.session.command_history import CommandHistory
from workbench.gui.session.debug_client import DebugClient
from workbench.gui.session.debug_controller import DebugController
from workbench.gui.session.engine_client import EngineClient
from workbench.gui.session.kept_actions import KeptActions
from workbench.gui.session.project import ProjectController
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.state.preferences import Preferences
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection
from workbench.gui.widgets.notices import NoticeArea
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.quick_pick import QuickPick
from workbench.reports.problem_order import causes_first
from workbench.trace.events import ExpectationChecked, Place
from workbench.trace.records import CallRecord
from workbench.util.problems import Problem, RuleId


class Workspace:
    """The models, the debug session, the editor and the shared actions of one window."""

    def __init__(self, window: QWidget, preferences: Preferences, client: EngineClient) -> None:
        self.window = window  # The parent of dialogs.
        self.preferences = preferences
        self.recording = Recording(window)
        self.selection = Selection(window)
        self.breakpoints = BreakpointStore(window)
        self.editor = EditorTabs(self.breakpoints, preferences.folder / "drafts")
        self.session = DebugClient(client, self.recording, self.breakpoints)
        self.samples = SampleCopies(preferences.folder)
        self.project = ProjectController(
            self.session, self.recording, self.breakpoints, preferences, unsaved=self.unsaved_contents
        )
        self.debugger = DebugController(
            self.project, self.session, self.recording, self.selection, before_run=self.editor.save_all
        )
        self.kept = KeptActions(self.session, self.project, self.recording)
        self.command_history = CommandHistory(self.session, self.project, self.recording, self.kept)
        self.notices = NoticeArea()
        self.actions = SharedActions(window)
        self.next_panel_refresh_time = 0.0  # This is a value of `time.monotonic`.
        self.recording.replaced.connect(self.selection.clear)
        for shared in (self.preferences, self.session, self.project):
            shared.setParent(window)

    def quick_pick(self, prompt: str) -> QuickPick:
        return QuickPick(self.window, prompt)

    def unsaved_contents(self) -> dict[str, bytes]:
        """Return the bytes that saving would write, for each file that has unsaved changes."""
        files, editor = self.project.files, self.editor
        return {
            file: TextFile(files.get(file, b"")).encode(editor.text(file)) for file in editor.unsaved_files
        }

    def selected_call(self) -> CallRecord | None:
        """Return the selected call, or None if the history cursor is before its start."""
        call = self.recording.index.calls.get(self.selection.picked.call or 0)
        return call if call and call.position <= self.recording.upto else None

    def problems(self) -> list[Problem]:
        """Return all problems, with the likely causes of the others first.

        If the run and lint report the same problem, the run's finding is kept because it names the call.
        """
        errors = [error for error in (self.project.error, self.session.error) if error]
        failed_expectations = [
            Problem(
                RuleId.EXPECTATION,
                f"Expected {check.expected}. Actual: {check.actual}",
                check.file,
                check.line,
            )
            for check in self.recording.index.all(ExpectationChecked)
            if not check.ok
        ]
        if self.recording.failed_daemon_start:
            del failed_expectations[1:]  # The others follow from the failed start and would hide it.
        found = [*errors, *self.recording.findings, *failed_expectations]
        known = {(problem.rule, problem.file, problem.line) for problem in found}
        found += [
            lint for lint in self.editor.lint_problems if (lint.rule, lint.file, lint.line) not in known
        ]
        return causes_first(found)

    def reveal_problem(self, problem: Problem) -> None:
        if problem.file:
            self.editor.reveal(Place(problem.file, problem.line or 1))

    def empty_state(
        self, icon: str, reason: str, action: QAction | None = None, role: str = "muted"
    ) -> EmptyState:
        """Return the empty state for a panel: `reason` if there is a trace, or else why there is no trace."""
        if self.recording.trace:
            if action and (action.isEnabled() or self.session.is_running):
                return EmptyState(icon, reason, button_command(action), role)
            return EmptyState(icon, reason, role=role)
        if self.project.loading_path or self.session.is_running:
            return EmptyState("loading", "Loading…")
        if self.project.error or self.session.error:
            return EmptyState(
                "error", "The run could not start.", button_command(self.actions.show_problems), "error"
            )
        if self.project.path is None:
            return EmptyState(icon, "No project is open.", button_command(self.actions.open_folder))
        return EmptyState(icon, "Nothing has run yet.", button_command(self.actions.run))
