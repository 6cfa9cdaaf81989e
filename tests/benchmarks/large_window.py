"""Measures the window's responsiveness during a run of 10,000 jobs on 1,000 nodes and when going back."""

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
        yield Bound("Stepping back one line at the end of the first sample", slowest(user, back), under=1)
        user.open(write_project(Path(folder, "large"), NODES))
        yield Bound("The longest input delay during the 10,000-job run", longest_wait(user), under=0.1)
        yield Bound("Going to the previous hook after that run", slowest(user, previous_hook), under=1)
        user.close()
    application.processEvents()


def longest_wait(user):
    """Return the longest gap between timer ticks. Input goes through the same event loop."""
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
    """Return the longest time, in seconds, from triggering the action until all views are updated."""
    times = []
    for _ in range(STEPS_BACK):
        before, start = user.status, perf_counter()
        action.trigger()
        user.wait_until_idle()
        times.append(perf_counter() - start)
        assert user.status != before, before
    return max(times)
