"""Starts the application."""

import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QStandardPaths
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from workbench.bundled import RESOURCES, SAMPLES
from workbench.gui.state.preferences import Preferences
from workbench.gui.widgets.rows import Command
from workbench.gui.window import NAME, Window

FIRST_SAMPLE = SAMPLES / "device-reservation"


def launch(path: Path | None) -> int:
    """Open the window on a project, scenario, script or trace; by default on a sample."""
    application = QApplication(["slurm-workbench"])
    application.setApplicationDisplayName(NAME)
    application.setDesktopFileName("slurm-workbench")
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation)
    window = Window(Preferences(Path(folder) / "slurm-workbench"), path or FIRST_SAMPLE)
    _report_own_faults(window)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for Qt's loop to call it.
    window.show()
    return application.exec()


def _report_own_faults(window: Window) -> None:
    """A bug of ours in one view must not pass unseen, nor end the window."""

    def report(kind: type[BaseException], error: BaseException, where: TracebackType | None) -> None:
        details = "".join(traceback.format_exception(kind, error, where))
        sys.stderr.write(details)
        copy = Command("Copy the details", lambda: QApplication.clipboard().setText(details))
        text = f"The workbench met a fault of its own ({kind.__name__}). Your files and the trace are safe."
        window.workspace.notices.say("fault", "error", text, copy)

    sys.excepthook = report
