"""Compares the time from process start to the window's first paint with that of an empty PySide6 window."""

import subprocess
import sys
from tempfile import TemporaryDirectory
from time import monotonic

from tests.benchmarks.figures import Ratio
from tests.benchmarks.processes import ENVIRONMENT

ROUNDS = 9
# Each program prints the system's clock once a widget has been painted and the event loop is free again.
WATCH = """
import os, time
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QMainWindow

class AfterPaint(QObject):
    def __init__(self, widget, then):
        super().__init__(widget)
        self.then = then
        widget.installEventFilter(self)

    def eventFilter(self, widget, event):
        if event.type() == QEvent.Type.Paint:
            widget.removeEventFilter(self)
            QTimer.singleShot(0, lambda: (print(time.monotonic(), flush=True), self.then()))
        return False
"""
EMPTY = """
application, window = QApplication([]), QMainWindow()
window.resize(1720, 1040)
AfterPaint(window, lambda: os._exit(0))
window.show()
application.exec()
"""
COMMAND = "from workbench.cli import main"  # The installed command imports this before Qt.
OURS = """
def watch(application, loop=QApplication.exec):
    (window,) = (widget for widget in application.topLevelWidgets() if isinstance(widget, QMainWindow))
    project, editor = window.workspace.project, window.workspace.editor
    AfterPaint(window, lambda: None)
    project.loaded.connect(lambda: AfterPaint(editor.view.viewport(), lambda: os._exit(0)))
    return loop()

QApplication.exec = watch
main()
"""


def measure():
    rounds = [(*paint_times(COMMAND + WATCH + OURS), *paint_times(WATCH + EMPTY)) for _ in range(ROUNDS)]
    painted, with_script, empty = map(min, zip(*rounds, strict=True))
    yield Ratio("Start-up until the first paint", painted, "an empty PySide6 window", empty, at_most=3)
    yield Ratio("Start-up until the sample's script is shown", with_script, "the same empty window", empty)


def paint_times(program):
    with TemporaryDirectory() as settings:
        environment, start = ENVIRONMENT | {"XDG_CONFIG_HOME": settings}, monotonic()
        printed = subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=60)
    return [float(moment) - start for moment in printed.split()]
