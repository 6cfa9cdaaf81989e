"""The Problems panel."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea

from workbench.gui.output.stub_actions import stub_commands
from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import problem_selection
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import splitter, surface, vbox
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe
from workbench.util.problems import Problem, RuleId


class ProblemDetail(QScrollArea):
    """Shows the full message of the selected problem, its fix and the commands that apply to it."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Problem details")
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.message, self.fix = plain_label(wrap=True), plain_label(tone="success", wrap=True)
        self._problem: Problem | None = None
        self._heading_row, self._second_row = QHBoxLayout(), QHBoxLayout()
        page = surface("base")
        column = vbox(page, self._heading_row, self._second_row, margins=(8, 3, 8, 3), spacing=1)
        for label in (self.message, self.fix):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            label.setMinimumWidth(1)
            column.addWidget(label)
        column.addStretch()
        self.setWidget(page)

    def show_problem(self, problem: Problem, commands: Sequence[UiCommand]) -> None:
        if problem == self._problem:
            return
        self._problem = problem
        self.message.setText(problem.message)
        self.fix.setText(problem.fix and f"Fix: {problem.fix}")
        for row in (self._heading_row, self._second_row):
            while item := row.takeAt(0):
                if old := item.widget():
                    old.hide()
                    old.deleteLater()
        self._heading_row.addWidget(plain_label(problem.rule, "heading"))
        self._heading_row.addStretch()
        for command in commands:  # Only one button is sure to fit beside the heading.
            row = self._heading_row if command is commands[-1] else self._second_row
            row.addWidget(link_button(command))
        self._second_row.addStretch()


class ProblemsPanel(TreePanel):
    """Lists invalid input, failed expectations, and the findings of the run and of lint."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Problems")
        self._chosen: Problem | None = None
        self.detail = ProblemDetail()
        self.body.addWidget(splitter(self.tree, self.detail, sizes=(4100, 5900)))
        self.refresh_on(self.recording.findings_changed, workspace.editor.lint_changed)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        problems = self.workspace.problems()
        if not problems:
            reason = "No problems so far." if self.session.is_alive else "No problems."
            return self.workspace.empty_state("pass", reason, role="success")
        self._show(self._chosen if self._chosen and self._chosen in problems else problems[0])
        return paged(problems, self._row, lambda problem: problem.rule)

    def _show(self, problem: Problem) -> None:
        self._chosen = problem
        self.detail.show_problem(problem, self._commands(problem))

    def _commands(self, problem: Problem) -> list[UiCommand]:
        commands = stub_commands(self.workspace, problem)
        if call := self.recording.index.calls.get(problem.call or 0):
            commands.append(UiCommand("Debug this call", lambda: self._debug(call.id)))
        return commands

    def _debug(self, call_id: int) -> None:
        if call := self.recording.index.calls.get(call_id):
            self.workspace.debugger.debug_call(call)

    def _row(self, problem: Problem) -> TreeRow:
        icon, role = SEVERITY_ICONS[problem.severity]
        times = f" ×{problem.count:,}" if problem.count > 1 else ""  # noqa: RUF001
        # An expectation is always in the current scenario, whose name would leave no room for the message.
        place = (
            f"line {problem.line}" if problem.rule == RuleId.EXPECTATION else describe.problem_place(problem)
        )
        return TreeRow(
            (problem.rule, problem.file, problem.line, problem.message),
            [TextSpan(problem.rule, bold=True), TextSpan(problem.message)],
            icon=icon,
            icon_role=role,
            tail=TextSpan(place + times, "muted"),
            tooltip=str(problem),
            clipboard_text=str(problem),
            picked=problem_selection(problem),
            choose=lambda: self._show(problem),
            menu=self._commands(problem),
        )
