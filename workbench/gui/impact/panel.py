"""The Impact panel."""

import os
from itertools import chain, count
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QProgressBar, QPushButton, QWidget

from workbench.gui.actions import button_command
from workbench.gui.dialogs.form import browse_for
from workbench.gui.files.operations import create_files
from workbench.gui.impact.comparison_client import ComparisonClient
from workbench.gui.impact.group_chart import GroupChart
from workbench.gui.impact.job_table import ImpactJobTable, job_cells
from workbench.gui.impact.request_opener import open_request
from workbench.gui.out_of_date_banner import OutOfDateBanner, selected_versions
from workbench.gui.panel import Panel
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.labels import ElidedLabel
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.impact.job_file import SITE_SCENARIO, SUBMIT_SCRIPT, has_imported_jobs
from workbench.impact.protocol import ImpactRequest
from workbench.impact.report import ImpactReport
from workbench.impact.results import JobImpact
from workbench.project.folder import read_file
from workbench.project.scenario.file_names import is_scenario_file
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.symlinks import is_inside, outside_link_error
from workbench.util.text import counted

_CHANGED, _UNCERTAIN, _ALL = "Changed jobs", "Uncertain jobs", "All jobs"
_COPY_NAME = "job_submit_new"


class ImpactPanel(Panel):
    """Compares job_submit.lua with another script of the project on all imported jobs."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.comparison = ComparisonClient(self)
        self._shown_report: ImpactReport | None = None
        self._compared_script = ""
        self._search_texts: dict[int, str] = {}
        self.chart, self.table = GroupChart(), ImpactJobTable()
        self.chart.itemSelectionChanged.connect(self._filter)
        self.table.opened.connect(lambda job: open_request(workspace, job, self._compared_script))
        self.summary = ElidedLabel()
        self.scope = QComboBox(placeholderText="Selected group")
        self.scope.addItems([_CHANGED, _UNCERTAIN, _ALL])
        self.scope.activated.connect(self._on_scope_chosen)
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.search.setMaximumWidth(self.fontMetrics().height() * 9)
        self.search.textChanged.connect(self._filter)
        self.export = tool_button("save", "Save all jobs as CSV…", self._ask_for_csv)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(self.fontMetrics().height() * 8, 6)
        self.script = QComboBox()
        self.script.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.add = tool_button("add", "Copy a new script into the project…", self._ask_for_script)
        self.button = QPushButton()
        self.button.clicked.connect(lambda: self._clear() if self.comparison.progress else self.start())
        self.out_of_date = OutOfDateBanner(
            workspace,
            UiCommand("Compare again", self.start),
            self._uses_file,
            lambda: selected_versions(workspace),
        )
        self.add_banner(self.out_of_date)
        self.scope.setAccessibleName("Jobs to list")
        self.search.setAccessibleName("Filter the jobs")
        self.bar.setAccessibleName("Jobs compared")
        self.script.setAccessibleName("New script")
        self.script.setToolTip("The new script")
        self.summary.setContentsMargins(6, 2, 6, 2)
        self.body.addWidget(self.summary)
        self.body.addWidget(self.chart, 1)
        self.body.addWidget(self.table, 1)
        self.add_footer(
            QWidget(), self.bar, self.scope, self.search, self.export, self.script, self.add, self.button
        )
        self.setFocusProxy(self.button)
        self.refresh_on(self.comparison.changed)
        self.comparison.changed.connect(self.refresh_if_stale)
        workspace.project.loaded.connect(self._on_loaded)
        workspace.window.installEventFilter(self)

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 11) * self.fontMetrics().height()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self.comparison.clear()
        return False

    def start(self) -> None:
        project = self.workspace.project
        if project.folder and (script := self.script.currentText()):
            self.workspace.editor.save_all()
            self._compared_script = script
            paths = os.fsencode(project.folder), os.fsencode(project.folder / script)
            self.comparison.start(ImpactRequest(*paths, project.slurm, project.lua))
            self.out_of_date.remember_inputs()

    def _uses_file(self, file: str) -> bool:
        """Return whether a file can affect the comparison. Other scenarios and other new scripts cannot."""
        if file in (SUBMIT_SCRIPT, SITE_SCENARIO, self._compared_script):
            return True
        return not (is_scenario_file(file) or file.startswith(_COPY_NAME))

    def _clear(self) -> None:
        self.comparison.clear()
        self.out_of_date.forget_inputs()

    def refresh(self) -> EmptyState | None:
        folder, comparison = self.workspace.project.folder, self.comparison
        has_jobs = folder is not None and has_imported_jobs(folder)
        self._update_controls(has_jobs)
        if comparison.report is not self._shown_report:
            self._show_report(comparison.report)
        if not has_jobs:
            text = "Import a site to test a new script against its real jobs."
            return EmptyState("graph", text, button_command(self.shared_actions.import_site))
        if progress := comparison.progress:
            return EmptyState(
                "loading",
                f"Compared {progress.done:,} of {progress.total:,} submissions."
                if progress.total
                else "Starting…",
            )
        if comparison.error:
            return EmptyState("error", str(comparison.error), role="error")
        if comparison.report:
            return None
        if not self.script.count():
            text = f"{SUBMIT_SCRIPT} is the current script. Edit a copy of it, or add your new script with +."
            return EmptyState("graph", text, UiCommand("Edit a copy", self._copy_old_script))
        text = f"See which jobs the selected script treats differently from {SUBMIT_SCRIPT}."
        return EmptyState("graph", text, UiCommand("Compare", self.start))

    def _update_controls(self, has_jobs: bool) -> None:
        files, progress = self.workspace.project.files, self.comparison.progress
        scripts = [
            name
            for name, data in files.items()
            if name.endswith(".lua") and name != SUBMIT_SCRIPT and b"slurm_job_submit" in data
        ] * has_jobs
        if scripts != [self.script.itemText(row) for row in range(self.script.count())]:
            chosen = self.script.currentText()
            self.script.clear()
            self.script.addItems(scripts)
            self.script.setCurrentText(chosen)
        self.script.setVisible(bool(scripts))
        self.add.setEnabled(has_jobs)
        self.button.setText("Cancel" if progress else "Compare")
        self.button.setEnabled(bool(scripts or progress))
        self.bar.setVisible(progress is not None)
        self.bar.setRange(0, progress.total if progress else 1)
        self.bar.setValue(progress.done if progress else 0)
        for widget in (self.scope, self.search, self.export):
            widget.setVisible(self.comparison.report is not None)

    def _show_report(self, report: ImpactReport | None) -> None:
        self._shown_report = None  # Replacing the groups clears their selection, which filters the jobs.
        self._search_texts = {}
        self.chart.show_groups(report.groups if report else ())
        self._shown_report = report
        self.scope.setCurrentText(_CHANGED if report and report.changed else _ALL)
        self.summary.show_text(self._summary_text(report) if report else "")
        self._filter()

    def _summary_text(self, report: ImpactReport) -> str:
        uncertain = f" The result is uncertain for {counted(report.uncertain, 'job')}." * bool(
            report.uncertain
        )
        return f"{self._compared_script}: {report.headline}{uncertain}"

    def _on_scope_chosen(self) -> None:
        self.chart.clearSelection()
        self._filter()

    def _filter(self) -> None:
        jobs = self._jobs_in_scope()
        for word in self.search.text().lower().split():
            jobs = [job for job in jobs if word in self._search_text(job)]
        self.table.show_jobs(jobs)

    def _jobs_in_scope(self) -> list[JobImpact]:
        if (report := self._shown_report) is None:
            return []
        if selected := self.chart.selectedIndexes():
            self.scope.setCurrentIndex(-1)
            return report.groups[selected[0].row()].jobs
        scope = self.scope.currentText() or _CHANGED
        self.scope.setCurrentText(scope)
        return [
            job
            for job in report.jobs
            if scope == _ALL or (job.changed if scope == _CHANGED else not job.certain)
        ]

    def _search_text(self, job: JobImpact) -> str:
        if job.job_id not in self._search_texts:
            self._search_texts[job.job_id] = "\n".join(job_cells(job)).lower()
        return self._search_texts[job.job_id]

    def _ask_for_script(self) -> None:
        start, mode = self.workspace.preferences.output_folder, QFileDialog.FileMode.ExistingFile
        browse_for(
            self, "Choose the new script", start, mode, self._add_script, "Lua scripts (*.lua);;All files (*)"
        )

    def _copy_old_script(self) -> None:
        if folder := self.workspace.project.folder:
            if is_inside(path := folder / SUBMIT_SCRIPT, folder):
                self._add_script(path)
            else:
                self.session.request_failed.emit(str(outside_link_error(path)))

    def _add_script(self, path: Path) -> None:
        """Copy a script into the project, where the editor and the debugger can show it."""
        names = chain([path.name], (f"{_COPY_NAME}{number or ''}.lua" for number in count()))
        name = next(
            name for name in names if name.endswith(".lua") and name not in self.workspace.project.files
        )
        try:
            create_files(self.workspace, {name: read_file(path)})
        except (BadInput, OSError) as error:
            self.session.request_failed.emit(str(error))
            return
        self.workspace.editor.open_file(name)
        self._update_controls(has_jobs=True)
        self.script.setCurrentText(name)

    def _ask_for_csv(self) -> None:
        start = self.workspace.preferences.output_folder / "impact.csv"
        browse_for(
            self,
            "Save all jobs as CSV",
            start,
            QFileDialog.FileMode.AnyFile,
            self._save_csv,
            confirm_overwrite=True,
        )

    def _save_csv(self, path: Path) -> None:
        if report := self._shown_report:
            try:
                write_atomically(path, report.to_csv())
            except BadInput as error:
                self.session.request_failed.emit(str(error))
            else:
                self.workspace.notices.confirm(f"Saved {path}.")

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self._clear()
