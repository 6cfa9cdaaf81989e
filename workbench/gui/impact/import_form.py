"""The dialogs that import a site and show what was imported."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QCheckBox, QDialogButtonBox, QProgressBar

from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.session.tasks import in_thread
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.util.bundled import COLLECTING_SCRIPT
from workbench.util.problems import BadInput
from workbench.util.text import escape_controls

if TYPE_CHECKING:
    from workbench.impact.importing.importer import ImportReport

_PROGRESS_INTERVAL_MS = 200


class _ImportProgress:
    """The state that the importing thread shares with the dialog."""

    done = total = 0
    is_cancelled = False

    def update(self, done: int) -> None:
        self.done = done
        if self.is_cancelled:  # The importer then removes what it has written.
            raise BadInput("The import was cancelled.")


class ImportSiteForm(Form):
    """Builds a project from an export and opens it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Import site", "Import")
        self._progress = progress = _ImportProgress()
        opened = workspace.project.folder
        parent = workspace.preferences.output_folder
        self.export = PathField(
            (opened if opened and (opened / "export").is_dir() else parent) / "export", True
        )
        self.project = PathField(parent / "my-site", is_folder=True)
        self.anonymize = QCheckBox("&Replace user names, paths and job names")
        self.copy_script = link_button(
            UiCommand("Copy a script that collects an export on a login node", self._copy_script)
        )
        self.bar = QProgressBar(textVisible=False)
        self.add_field(
            "&Export folder",
            self.export,
            "It can hold /etc/slurm and the output of scontrol, sacctmgr and sacct, under any names.",
        )
        self.add_field("", self.copy_script)
        self.add_field("&Project folder", self.project, "The folder must be new or empty.")
        self.add_field("", self.anonymize, "Passwords and tokens in the jobs are hidden even without this.")
        self.add_field("Progress", self.bar)
        self.fields.setRowVisible(self.bar, False)
        self.rejected.connect(lambda: setattr(progress, "is_cancelled", True))
        self._timer = QTimer(self, interval=_PROGRESS_INTERVAL_MS)
        self._timer.timeout.connect(self._show_progress)

    def _copy_script(self) -> None:
        QApplication.clipboard().setText(COLLECTING_SCRIPT.read_text())
        self.copy_script.setText("The script is in the clipboard")

    def _show_progress(self) -> None:
        self.fields.setRowVisible(self.bar, not self.confirm.isEnabled())
        self.bar.setRange(0, self._progress.total)
        self.bar.setValue(self._progress.done)

    async def save(self) -> None:
        export, project, anonymize = self.export.path, self.project.path, self.anonymize.isChecked()
        progress = self._progress
        self._timer.start()
        report = await in_thread(lambda: _import(export, project, anonymize, progress))
        self.workspace.preferences.output_folder = project.parent
        self.workspace.project.open(project)
        workspace = self.workspace
        self.accepted.connect(lambda: QTimer.singleShot(0, lambda: ImportSummary(workspace, report).open()))


def _import(export: Path, project: Path, anonymize: bool, progress: _ImportProgress) -> "ImportReport":
    from workbench.impact.importing.importer import SiteImporter  # It loads the simulated commands.

    importer = SiteImporter(export)
    progress.total = importer.total
    return importer.write(project, anonymize, progress.update)


class ImportSummary(Form):
    """Lists what an import lacks, the rows that it could not read, and the files that it used."""

    def __init__(self, workspace: Workspace, report: "ImportReport") -> None:
        super().__init__(workspace, report.headline.removesuffix("."), "Show impact")
        sections = {
            "Missing": report.missing,
            "Not imported": list(map(str, report.problems)),
            "Notes": report.notes,
            "Used": [f"{name}: {kind}" for name, kind in report.used.items()],
            "Not used": [f"{name}: {reason}" for name, reason in report.not_used.items()],
        }
        blocks = ("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
        self.details = TextView("Details of the import", wrap=True)
        self.details.setPlainText(escape_controls("\n\n".join(blocks)))
        self.fields.addRow(self.details)
        for button in self.findChildren(QDialogButtonBox)[0].buttons():
            if button is not self.confirm:
                button.setText("Close")

    def submit(self) -> None:
        self.accept()
        self.workspace.actions.show_impact.trigger()
