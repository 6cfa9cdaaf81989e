"""Starts the application."""

import builtins
import gc
import signal
import sys
from pathlib import Path

from workbench.bundled import FIRST_SAMPLE, RESOURCES
from workbench.gui.session.link import EngineLink


def launch(path: Path | None) -> int:
    """Open the window on a project, scenario, script or trace; by default on a sample."""
    gc.disable()  # Starting up makes many objects and little garbage.
    link = EngineLink()  # The engine's process loads while this one imports the widgets.
    # PySide reads the source of every later import in search of `__feature__`, which nothing here uses.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    from PySide6.QtCore import QStandardPaths
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from workbench.gui.state.preferences import Preferences
    from workbench.gui.window import NAME, Window

    application = QApplication(["slurm-workbench"])
    application.setApplicationDisplayName(NAME)
    application.setDesktopFileName("slurm-workbench")
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation)
    window = Window(Preferences(Path(folder) / "slurm-workbench"), link, path or FIRST_SAMPLE)
    sys.excepthook = window.announcer.report_own_fault
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for Qt's loop to call it.
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    window.show()
    gc.freeze()
    gc.enable()
    return application.exec()
