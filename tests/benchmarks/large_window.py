"""The window while 10,000 jobs on 1,000 nodes stream in, and going back afterwards."""

from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from tests.benchmarks.figures import Bound
from tests.benchmarks.large_project import write_project
from tests.gui.window_driver import WindowDriver
from workbench.gui import gc_policy
from workbench.util.bundled import FIRST_SAMPLE

NODES = 1_000
TICK_MS = 5
STEPS_BACK = 5


def measure():
    application = QApplication.instance() or QApplication([])
    with TemporaryDirectory() as folder:
        user = WindowDriver(Path(folder, "settings"), FIRST_SAMPLE, (1720, 1040))
        gc_policy.install(user.workspace.recording)
        back, previous_hook = user.workspace.actions.step_back, user.workspace.actions.previous_hook
        user.press("F5")
        yield Bound("The previous line, at the end of the first sample", slowest(user, back), under=1)
        user.open(write_project(Path(folder, "large"), NODES))
        yield Bound("The longest wait of input while the large run streams in", longest_wait(user), under=0.1)
        yield Bound("The previous hook, at its end", slowest(user, previous_hook), under=1)
        user.close()
    application.processEvents()


def longest_wait(user):
    """Input is taken between two turns of the event loop, and so is a timer."""
    ticks, loop, session = [], QEventLoop(), user.workspace.session
    timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(perf_counter()) if session.is_running else loop.quit())
    user.press("F5", settle=False)
    timer.start()
    loop.exec()
    timer.stop()
    assert user.workspace.recording.index.ended.reason == "idle"
    return max(later - earlier for earlier, later in pairwise([*ticks, perf_counter()]))


def slowest(user, action):
    """Seconds from the action until the views have settled."""
    times = []
    for _ in range(STEPS_BACK):
        before, start = user.status, perf_counter()
        action.trigger()
        user.settle()
        times.append(perf_counter() - start)
        assert user.status != before, before
    return max(times)
