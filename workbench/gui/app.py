"""The entry point of the desktop application."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from workbench.gui import gc_policy
from workbench.gui.main_window.window import NAME, MainWindow
from workbench.gui.sample_copies import SampleCopies
from workbench.gui.session.engine_client import EngineClient
from workbench.gui.state.preferences import Preferences
from workbench.util.bundled import FIRST_SAMPLE, RESOURCES


def launch(path: Path | None) -> int:
    """Open the window. Without a path it shows the last project, or a sample at the first start."""
    client = EngineClient()  # The worker process starts up while this process builds the window.
    application = QApplication(["slurm-workbench"])
    application.setApplicationDisplayName(NAME)
    application.setDesktopFileName("slurm-workbench")
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation)
    preferences = Preferences(Path(folder) / "slurm-workbench")
    path = path or preferences.last_project() or SampleCopies(preferences.folder).folder_to_open(FIRST_SAMPLE)
    window = MainWindow(preferences, client, path)
    gc_policy.install(window.workspace.recording)
    sys.excepthook = window.notifications.report_internal_error
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler cannot run while Qt's loop is idle.
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    window.show()
    window.activateWindow()  # Without a window manager, as in a bare VNC session, no key would work.
    return application.exec()
