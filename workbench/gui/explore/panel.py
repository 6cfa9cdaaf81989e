"""The Explore panel."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QProgressBar, QPushButton, QSpinBox

from workbench.explore.explanation import ExplanationLine
from workbench.explore.result import ExploreFailure
from workbench.gui.actions import button_command
from workbench.gui.explore.exploration import Exploration
from workbench.gui.out_of_date_banner import OutOfDateBanner, selected_versions
from workbench.gui.panel import TreePanel
from workbench.gui.session.tasks import in_thread
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.labels import ElidedLabel
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, note_row
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import is_scenario_file
from workbench.reports import describe
from workbench.reports.values import clock
from workbench.trace.events import Place
from workbench.trace.file import read_trace
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.symlinks import path_inside
from workbench.util.text import counted
from workbench.worker import protocol as p

_INTRODUCTION = "Run the scenario many times, to find leaks, race conditions and policy bypasses."


def _bypass_notes(failure: ExploreFailure) -> list[str]:
    if not failure.bypass:
        return []
    return [*(f"`{other}` has the same result." for other in failure.bypass.others), failure.problem.fix]


class ExplorePanel(TreePanel):
    """Runs the explorer, lists the events that led to each failure, and opens a failure in the debugger."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Failures that the explorer found")
        self.exploration: Exploration | None = None
        self.tree.setExpandsOnDoubleClick(False)
        self.summary = ElidedLabel("muted")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Runs completed")
        self.bar.setFixedSize(self.fontMetrics().height() * 8, 6)
        self.runs = QSpinBox(minimum=1, maximum=1_000_000, value=300, singleStep=100, suffix=" runs")
        self.runs.setAccessibleName("Number of runs")
        self.button = QPushButton()
        self.button.clicked.connect(self._on_button)
        self.add_footer(self.summary, self.bar, self.runs, self.button)
        self.out_of_date = OutOfDateBanner(
            workspace, UiCommand("Explore again", self._start_again), self._uses_file, self._options
        )
        self.add_banner(self.out_of_date)
        workspace.project.loaded.connect(self._on_loaded)
        workspace.window.installEventFilter(self)

    @property
    def is_exploring(self) -> bool:
        return bool(self.exploration and self.exploration.is_running)

    def start(self) -> None:
        if not self.is_exploring:
            self.workspace.editor.save_all()
            self.session.tasks.start(self._start())

    def _start_again(self) -> None:
        self._close_exploration()
        self.invalidate()
        self.start()

    def _uses_file(self, file: str) -> bool:
        explored = self.exploration and self.exploration.setup.scenario
        return file == explored or not is_scenario_file(file)

    def _options(self) -> dict[str, object]:
        header = self.workspace.project.header
        return selected_versions(self.workspace) | {"the selected scenario": header and header.setup.scenario}

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._close_exploration()
        return False

    def refresh(self) -> EmptyState | None:
        exploration = self.exploration
        self.button.setText("Cancel" if self.is_exploring else "Explore")
        self.button.setEnabled(self.workspace.project.header is not None or self.is_exploring)
        self.runs.setEnabled(not self.is_exploring)
        self.bar.setVisible(self.is_exploring)
        result = exploration and exploration.result
        self.bar.setRange(0, exploration.runs if exploration else 1)
        self.bar.setValue(result.runs if result else 0)
        self.summary.show_text(self._progress_text())
        return super().refresh()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        exploration = self.exploration
        if exploration is None:
            if self.workspace.project.header is None:
                return self.workspace.empty_state("search", "There is no scenario to explore.")
            return EmptyState("search", _INTRODUCTION, button_command(self.shared_actions.explore))
        result, error = exploration.result, exploration.error
        failures = [*result.findings, *result.engine_failures] if result else []
        if error and not failures:
            return EmptyState("error", str(error), role="error")
        if result is None or (exploration.is_running and not failures):
            return EmptyState("search", "No failures so far.")
        icon_and_role = ("warning", "warning") if result.caveats else ("pass", "success")
        verdict = (
            [] if failures else [TreeRow("ok", [TextSpan(result.pass_message, bold=True)], *icon_and_role)]
        )
        return [
            *([note_row(str(error), "error")] if error else []),
            *verdict,
            *(self._row(exploration, failure, failure is failures[0]) for failure in failures),
            *(note_row(str(caveat), "warning") for caveat in result.caveats),
            *([] if exploration.is_running else map(note_row, result.coverage())),
        ]

    def _progress_text(self) -> str:
        exploration = self.exploration
        if exploration is None:
            return ""
        result = exploration.result
        runs = f"{result.runs if result else 0:,} of {counted(exploration.runs, 'run')}"
        if exploration.is_cancelled:
            runs = f"{'Stopping' if exploration.is_running else 'Cancelled'} after {runs}"
        found = len(result.findings) if result else 0
        return f"{runs}, {counted(found, 'failure')}." + (" Double-click one to debug it." if found else "")

    def _row(self, exploration: Exploration, failure: ExploreFailure, is_open: bool) -> TreeRow:
        problem = failure.problem

        def debug(line: ExplanationLine) -> UiCommand:
            return UiCommand(
                "Debug from here", lambda: self.session.tasks.start(self._debug(exploration, failure, line))
            )

        def explanation_rows() -> list[TreeRow]:
            return [
                TreeRow(
                    number,
                    [TextSpan(clock(line.time_us), "muted"), TextSpan(line.text, bold=line.decisive)],
                    commands=[debug(line)],
                )
                for number, line in enumerate(failure.explanation_lines)
            ] + [note_row(text) for text in _bypass_notes(failure)]

        save = UiCommand("Save as scenario", lambda: self._save(exploration, failure), "save")
        in_project = (
            self.workspace.project.folder and Path(failure.scenario_file).name == failure.scenario_file
        )
        return TreeRow(
            failure.signature,
            [TextSpan(problem.rule, bold=True), TextSpan(problem.message)],
            "error",
            "error",
            tail=TextSpan(f"{describe.problem_place(problem)} · {failure.frequency()}", "muted"),
            tooltip=f"{failure.explanation}.\n{problem.fix}",
            clipboard_text=failure.explanation,
            picked=SelectionTarget(place=Place(problem.file, problem.line or 1)) if problem.file else None,
            children=explanation_rows,
            starts_open=is_open,
            commands=[debug(failure.decisive_line), *([save] if in_project else [])],
        )

    async def _start(self) -> None:
        project = self.workspace.project
        if project.header is None:
            return
        setup = project.header.setup
        if not project.opened_trace:
            path, scenario = str(project.path), setup.scenario
            answer = await self.session.engine.send_request(
                lambda request: p.OpenProject(
                    request, path, scenario, project.seed, project.lua, project.slurm
                )
            )
            if isinstance(answer, p.RequestFailed):
                self.session.request_failed.emit(str(answer.problem))
            if not isinstance(answer, p.ProjectOpened) or path != str(project.path):
                return
            setup = answer.header.setup
            setup = structs.replace(setup, files=setup.files | self.workspace.unsaved_contents())
        self._close_exploration()
        self.exploration = Exploration(self, setup, self.runs.value())
        self.out_of_date.remember_inputs(with_unsaved=True)
        self.refresh_on(self.exploration.changed)
        self.invalidate()

    async def _debug(self, exploration: Exploration, failure: ExploreFailure, line: ExplanationLine) -> None:
        try:
            trace = await in_thread(lambda: read_trace(exploration.folder / failure.trace_file))
        except BadInput as error:
            self.session.request_failed.emit(str(error))
            return
        # A policy bypass has a scenario of its own, with the equivalent commands.
        setup = (
            trace.header.setup if failure.bypass else structs.replace(exploration.setup, seed=failure.seed)
        )
        self.session.start(setup, "hook", trace.journal(), max(line.step, 1))
        self.session.at_next_pause(lambda: self._show_moment(line))

    def _show_moment(self, line: ExplanationLine) -> None:
        """Select the call that the line describes, since an injected fault pauses on another thread."""
        pause, call = self.session.pause, line.call
        self.workspace.notices.post("done", "note", f"The failing run is paused at this event: {line.text}.")
        if (
            thread := next((thread for thread in pause.threads if call and thread.call == call), None)
            if pause
            else None
        ):
            self.session.choose_frame(thread.name)
            self.workspace.selection.pick(SelectionTarget(call), self)

    def _save(self, exploration: Exploration, failure: ExploreFailure) -> None:
        workspace, name = self.workspace, failure.scenario_file
        assert workspace.project.folder
        try:
            target = path_inside(workspace.project.folder, name)
            text = (exploration.folder / name).read_bytes()
            if target.exists() and target.read_bytes() != text:
                raise BadInput(f"{name} already exists.", fix="Rename or remove it first.")
            write_atomically(target, text)
        except (BadInput, OSError) as error:
            self.session.request_failed.emit(str(error))
            return
        workspace.project.set_files(workspace.project.files | {name: text})
        workspace.editor.open_file(name)
        workspace.notices.post("done", "note", f"Saved {name}. It fails until the script is fixed.")

    def _on_button(self) -> None:
        if self.exploration and self.is_exploring:
            self.exploration.cancel()
        else:
            self.start()

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self._close_exploration()
            self.invalidate()

    def _close_exploration(self) -> None:
        self.out_of_date.forget_inputs()
        if self.exploration:
            self.exploration.close()
            self.exploration.deleteLater()
            self.exploration = None
