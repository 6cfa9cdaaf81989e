"""The window's client for one exploration, which runs in its own worker process."""

import os
from pathlib import Path

from PySide6.QtCore import QObject, QTemporaryDir, Signal

from workbench.explore.protocol import ExploreProgress, ExploreRequest
from workbench.explore.result import ExploreResult
from workbench.gui.session.worker_client import WorkerClient
from workbench.trace.model import Setup
from workbench.util.problems import Problem, RuleId
from workbench.worker.protocol import RequestFailed, StopRun

_WORKER_DIED = Problem(
    RuleId.ENGINE_DIED, "The explorer's process ended unexpectedly.", fix="Click Explore to start it again."
)


class Exploration(QObject):
    """The progress and result of an exploration. The failures' files stay in `folder` until `close`."""

    changed = Signal()

    def __init__(self, parent: QObject, setup: Setup, runs: int) -> None:
        super().__init__(parent)
        self.setup, self.runs = setup, runs
        self.result: ExploreResult | None = None
        self.error: Problem | None = None
        self.is_running, self.is_cancelled = True, False
        self._temporary = QTemporaryDir()
        self.folder = Path(self._temporary.path())
        self.client = WorkerClient("explore", ExploreProgress | RequestFailed)
        self.client.received.connect(self._on_report)
        self.client.died.connect(self._on_died)
        if self._temporary.isValid():
            self.client.send(ExploreRequest(setup, runs, os.fsencode(self.folder)))
        else:
            self.is_running = False
            self.error = Problem(
                RuleId.BAD_INPUT, f"A temporary folder could not be created: {self._temporary.errorString()}."
            )

    def cancel(self) -> None:
        """Stop exploring, and keep the failures that were already found."""
        self.is_cancelled = True
        if self.is_running:
            self.client.send(StopRun())
        self.changed.emit()

    def close(self) -> None:
        self._stop()
        self._temporary.remove()

    def _stop(self) -> None:
        self.client.close()
        self.is_running = False

    def _on_report(self, report: ExploreProgress | RequestFailed) -> None:
        if isinstance(report, RequestFailed):
            self.error = report.problem
        else:
            self.result = report.result
        if isinstance(report, RequestFailed) or report.is_final:
            self._stop()
        self.changed.emit()

    def _on_died(self) -> None:
        self._on_report(RequestFailed(0, _WORKER_DIED))
