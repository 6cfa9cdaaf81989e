"""The window's client for one comparison of two scripts, which runs in its own worker process."""

from PySide6.QtCore import QObject, Signal

from workbench.gui.session.worker_client import WorkerClient
from workbench.impact.protocol import ImpactFinished, ImpactProgress, ImpactRequest
from workbench.impact.report import ImpactReport
from workbench.util.problems import Problem, RuleId
from workbench.worker.protocol import RequestFailed

_Report = ImpactProgress | ImpactFinished | RequestFailed
_WORKER_DIED = Problem(
    RuleId.ENGINE_DIED, "The comparison's process ended unexpectedly.", fix="Click Compare to start it again."
)


class ComparisonClient(QObject):
    """The progress and the result of the latest comparison."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.progress: ImpactProgress | None = None  # It is set while a comparison is running.
        self.report: ImpactReport | None = None
        self.error: Problem | None = None
        self._client = WorkerClient("impact", _Report)
        self._client.received.connect(self._on_report)
        self._client.died.connect(self._on_died)

    def start(self, request: ImpactRequest) -> None:
        self.clear()
        self._client.send(request)
        self._on_report(ImpactProgress(0, 0))

    def clear(self) -> None:
        """Stop the comparison if it is running, and forget its result."""
        self._client.close()
        self.progress = self.report = self.error = None
        self.changed.emit()

    def _on_report(self, report: _Report) -> None:
        self.progress = report if isinstance(report, ImpactProgress) else None
        self.report = ImpactReport(report.jobs) if isinstance(report, ImpactFinished) else None
        self.error = report.problem if isinstance(report, RequestFailed) else None
        if not self.progress:
            self._client.close()
        self.changed.emit()

    def _on_died(self) -> None:
        self._on_report(RequestFailed(0, _WORKER_DIED))
