"""The table of imported jobs, with their results under the old and the new script."""

import shlex
from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QTableView

from workbench.gui.theme import color
from workbench.gui.widgets.labels import plain_tooltip
from workbench.gui.widgets.layout import fix_row_height
from workbench.gui.widgets.row_delegate import Index
from workbench.impact.report import describe_changes
from workbench.impact.results import JobImpact, JobOutcome
from workbench.util.text import one_line

_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
# Each column has its width in line heights.
_COLUMNS = {"Job": 4.5, "User": 5, "Old script": 11, "New script": 11, "Certain": 4, "Command": 10}
_JOB, _NEW_SCRIPT, _CERTAIN = 0, 3, 4


def job_cells(job: JobImpact) -> tuple[str, ...]:
    after = _outcome_text(job.after) if job.changed else "no change"
    certain = "yes" if job.certain else "no"
    return str(job.job_id), job.user, _outcome_text(job.before), after, certain, shlex.join(job.command)


def _outcome_text(outcome: JobOutcome) -> str:
    if not outcome.accepted:
        return f"rejected: {outcome.error}"
    limit = "unlimited" if outcome.time_limit is None else f"{outcome.time_limit} min"
    return ", ".join(filter(None, (outcome.partition, outcome.qos, limit)))


def job_details(job: JobImpact) -> str:
    lines = [f"Job {job.job_id} {describe_changes(job.changes) or 'does not change'}.", *job.doubts]
    return " ".join(lines + [f"sacct recorded {job.recorded}."] * bool(job.recorded))


class _JobModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs: Sequence[JobImpact] = ()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.jobs)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> object:
        is_title = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return list(_COLUMNS)[section] if is_title else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        job, column = self.jobs[index.row()], index.column()
        if role == _Role.DisplayRole:
            return one_line(job_cells(job)[column], 400)
        if role == _Role.ToolTipRole:
            return plain_tooltip("Click to open this request." if column == _JOB else job_details(job))
        if role == _Role.ForegroundRole:
            roles = {
                _JOB: "accent",
                _NEW_SCRIPT: "muted" if not job.changed else "text" if job.after.accepted else "error",
                _CERTAIN: "muted" if job.certain else "warning",
            }
            return color(roles.get(column, "text"))
        return None


class ImpactJobTable(QTableView):
    """Lists jobs. A click on a job's id, a double-click or Enter opens the job."""

    opened = Signal(object)  # It carries the `JobImpact`.

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self._model = _JobModel(self)
        self.setModel(self._model)
        self.setAccessibleName("Imported jobs")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        line, header = self.fontMetrics().height(), self.horizontalHeader()
        fix_row_height(self, line + 4)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        for column, width in enumerate(_COLUMNS.values()):
            header.resizeSection(column, round(line * width))
        self.activated.connect(self._open)
        self.clicked.connect(lambda index: self._open(index) if index.column() == _JOB else None)

    @property
    def jobs(self) -> Sequence[JobImpact]:
        return self._model.jobs

    def show_jobs(self, jobs: Sequence[JobImpact]) -> None:
        self._model.beginResetModel()
        self._model.jobs = jobs
        self._model.endResetModel()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() * 4)

    def _open(self, index: QModelIndex) -> None:
        self.opened.emit(self.jobs[index.row()])
