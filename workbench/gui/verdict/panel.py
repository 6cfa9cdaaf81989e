"""The Verdict panel."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from workbench.gui.command_input import command_completions, user_chooser
from workbench.gui.panel import Panel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme import current_theme
from workbench.gui.theme.buttons import tool_button
from workbench.gui.verdict.command_runner import PastedCommandRunner
from workbench.gui.verdict.field_table import FieldTable
from workbench.gui.widgets.labels import (
    ElidedLabel,
    IconLabel,
    plain_label,
    plain_tooltip,
    restyle,
    without_mnemonic,
)
from workbench.gui.widgets.layout import hbox, splitter, surface
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.prompt import Prompt, prompt_bar
from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.widgets.rows import TextSpan, UiCommand
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.reports import submissions, values
from workbench.util.text import escape_controls, one_line

_ICONS = {"success": "pass", "warning": "warning", "error": "error", "muted": "info"}
_MAX_OUTPUT_LENGTH = 100_000
_SIDE_BY_SIDE_WIDTH = 60  # From this width, in line heights, the terminal is beside the fields.
_STACKED_HEIGHT = 14  # Below this height, there is no room for the terminal under the fields.


class VerdictPanel(Panel):
    """Runs a pasted command, and shows whether the scripts accepted it and which fields they changed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._requests: list[submissions.Submission] = []
        self._chosen_command: int | None = None  # If this is None, the newest request is shown.
        self._shown_request: object = None
        self._deciding_line = SelectionTarget()
        self.runner = PastedCommandRunner(workspace, self)
        self.runner.ended.connect(self._choose_newest)
        self.fields = FieldTable()
        self.fields.chosen.connect(self.pick)
        self.terminal = TextView("The user's terminal", wrap=True)
        self.terminal.setMinimumHeight(self.fontMetrics().height() * 2)
        self._splitter = splitter(self.fields, self.terminal, sizes=(7000, 3000))
        self.body.addWidget(self._build_headline())
        self.body.addWidget(self._splitter, 1)
        self.prompt = Prompt(
            "Command to test",
            workspace.preferences.history("verdict"),
            lambda before: command_completions(before, self.recording.index, workspace.project.files),
        )
        self.prompt.setPlaceholderText("Paste an sbatch, srun, salloc or scontrol command")
        self.prompt.entered.connect(self._run_command)
        self.user = user_chooser()
        self._column.addWidget(prompt_bar("$", self.prompt, self.user))
        self.setFocusProxy(self.prompt)
        self.refresh_on(self.runner.changed, current_theme().changed)
        current_theme().changed.connect(self._reset)
        self.recording.replaced.connect(self._reset)
        workspace.selection.changed.connect(self._follow_selection)

    def _build_headline(self) -> QFrame:
        self._icon, self.title, self.detail = IconLabel(), plain_label(), ElidedLabel()
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.line = link_button(UiCommand("", lambda: self.pick(self._deciding_line)))
        self.line.setAccessibleName("Go to the line that decided the verdict")
        self.earlier = tool_button("chevron-left", "Previous request", lambda: self._move(-1))
        self.count = link_button(UiCommand("", self._list_requests))
        self.count.setToolTip("List all requests")
        self.later = tool_button("chevron-right", "Next request", lambda: self._move(1))
        bar = surface("base")
        parts = self._icon, self.title, self.detail, self.line, self.earlier, self.count, self.later
        hbox(bar, *parts, margins=(6, 2, 4, 0), spacing=4, stretch=self.detail)
        return bar

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 9) * self.fontMetrics().height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        line = self.fontMetrics().height()
        is_wide = self.width() >= _SIDE_BY_SIDE_WIDTH * line or self.height() < _STACKED_HEIGHT * line
        orientation = Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical
        if self._splitter.orientation() != orientation:
            self._splitter.setOrientation(orientation)
            self._splitter.setSizes([6300, 3700])

    def refresh(self) -> EmptyState | None:
        self._requests = submissions.requests(self.recording.index, self.recording.upto)
        if self.runner.error:
            return EmptyState("error", self.runner.error, role="error")
        if self.runner.waiting:
            return self.workspace.empty_state(
                "watch", "Your command will run when the scenario has ended.", self.shared_actions.run
            )
        if not self._requests:
            return self.workspace.empty_state(
                "law", "Paste a command below to see how the script handles it."
            )
        position = self._position()
        request = self._requests[position]
        self.count.setText(f"{position + 1} of {len(self._requests)}")
        self.earlier.setEnabled(position > 0)
        self.later.setEnabled(position < len(self._requests) - 1)
        if request != self._shown_request:
            self._shown_request = request
            self._show_verdict(submissions.verdict(request))
            self._show_terminal(request)
            self.fields.show_calls(self.recording.index, submissions.shown_calls(request))
        return None

    def _position(self) -> int:
        numbers = [request.command.started.command for request in self._requests]
        return numbers.index(self._chosen_command) if self._chosen_command in numbers else len(numbers) - 1

    def _show_verdict(self, verdict: submissions.SubmissionResult) -> None:
        self._icon.show_icon(_ICONS[verdict.tone], verdict.tone)
        self.title.setText(verdict.title)
        restyle(self.title, "tone", verdict.tone)
        self.detail.show_text(verdict.detail)
        place = submissions.deciding_place(verdict.call) if verdict.call else None
        self.line.setVisible(place is not None)
        if verdict.call and place:
            self._deciding_line = SelectionTarget(verdict.call.id, place=place)
            source = self.recording.index.source_of(verdict.call, place.file) or b""
            self.line.setText(without_mnemonic(one_line(values.place(place), 40)))
            self.line.setToolTip(plain_tooltip(values.source_line(source, place.line)))

    def _show_terminal(self, request: submissions.Submission) -> None:
        started, ended = request.command.started, request.ended
        spans = [TextSpan(f"{started.user}$ ", "accent"), TextSpan(escape_controls(started.line))]
        if ended:
            for text, role in ((ended.stderr, "error" if ended.status else "text"), (ended.stdout, "text")):
                if text:
                    spans.append(
                        TextSpan("\n" + escape_controls(text[:_MAX_OUTPUT_LENGTH].rstrip("\n")), role)
                    )
            spans.append(TextSpan(f"\nexit {ended.status}", "muted"))
        self.terminal.clear()
        self.terminal.append_spans(spans)
        self.terminal.verticalScrollBar().setValue(0)

    def _reset(self) -> None:
        self._shown_request, self.runner.error = None, ""

    def _run_command(self, line: str) -> None:
        self._chosen_command = None
        self.runner.start(line, self.user.currentText().strip())

    def _choose(self, request: submissions.Submission) -> None:
        self._chosen_command, self.runner.error = request.command.started.command, ""
        if call := submissions.verdict(request).call:
            self.pick(SelectionTarget(call.id, request.job, place=submissions.deciding_place(call)))
        self.invalidate()

    def _choose_newest(self) -> None:
        if not self.runner.error and (
            found := submissions.requests(self.recording.index, self.recording.upto)
        ):
            self._choose(found[-1])
            if self.runner.pasted_count > 1:
                self._announce(found[-self.runner.pasted_count :])

    def _announce(self, pasted: list[submissions.Submission]) -> None:
        """Summarise several pasted commands, because the panel shows only the last one."""
        rejected = sum(submissions.verdict(request).tone == "error" for request in pasted)
        text = f"Of your {len(pasted)} commands, {len(pasted) - rejected} succeeded and {rejected} failed."
        self.workspace.notices.post(
            "commands", "note", text, UiCommand("Show all", self.shared_actions.show_commands.trigger)
        )

    def _move(self, distance: int) -> None:
        self._choose(self._requests[min(max(self._position() + distance, 0), len(self._requests) - 1)])

    def _list_requests(self) -> None:
        def choice(request: submissions.Submission) -> PickItem:
            line = one_line(request.command.started.line, 200)
            return PickItem(line, partial(self._choose, request), tail=submissions.verdict(request).title)

        self.workspace.quick_pick("Select a request").show_items(
            [choice(request) for request in self._requests]
        )

    def _follow_selection(self, origin: object) -> None:
        if origin is self:
            return
        index, picked = self.recording.index, self.workspace.selection.picked
        call, job = index.calls.get(picked.call or 0), index.jobs.get(picked.job or 0)
        submitted_by = job.submitted.command if job and job.submitted else None
        self._chosen_command = (call.started.command if call else None) or submitted_by or picked.command
        self.invalidate()
