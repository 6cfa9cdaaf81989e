"""One exploration in a process of its own, as the window knows it."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QTemporaryDir, Signal

from workbench.engine.framing import Unframer, frame
from workbench.explore.commission import CHILD_ARGUMENTS, Commission, Refusal
from workbench.explore.result import Result
from workbench.trace.model import Setup
from workbench.trace.problems import Problem

_DIED = Problem(
    "engine-died", "The explorer's process ended unexpectedly.", fix="Explore again to start a new one."
)


class Exploration(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, setup: Setup, runs: int) -> None:
        super().__init__(parent)
        self.setup, self.runs = setup, runs
        self.result: Result | None = None
        self.trouble: Problem | None = None
        self.is_running, self.is_cancelled = True, False
        self._temporary = QTemporaryDir()
        self.folder = Path(self._temporary.path())
        self._reports: Unframer[Result | Refusal] = Unframer(Result | Refusal)
        self.process = QProcess(self)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(self._on_finished)
        self.process.errorOccurred.connect(self._on_error)
        if self._temporary.isValid():
            self.process.start(sys.executable, list(CHILD_ARGUMENTS))
            self.process.write(frame(Commission(setup, runs, os.fsencode(self.folder))))
        else:
            self.is_running = False
            self.trouble = Problem("bad-input", f"No temporary folder: {self._temporary.errorString()}.")

    def cancel(self) -> None:
        """What was found stays."""
        self.is_cancelled = True
        self.process.closeWriteChannel()
        self.changed.emit()

    def close(self) -> None:
        self.process.blockSignals(True)
        self.process.kill()
        self.process.waitForFinished()
        self.is_running = False
        self._temporary.remove()

    def _read(self) -> None:
        for report in self._reports.feed(bytes(self.process.readAllStandardOutput().data())):
            if isinstance(report, Refusal):
                self.trouble = report.problem
            else:
                self.result = report
        self.changed.emit()

    def _on_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._on_finished(1)

    def _on_finished(self, status: int) -> None:
        self.is_running = False
        if status:
            self.trouble = _DIED
        self.changed.emit()
