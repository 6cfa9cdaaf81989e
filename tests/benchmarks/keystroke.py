"""Compares a keystroke in a 5,000-line script with one in a 50-line script, with completion and lint on."""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.benchmarks.figures import Ratio
from tests.gui.editor.editor_driver import DECLARATION
from workbench.gui.editor.tabs import EditorTabs
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.theme import current_theme

TEN_LINES = """\
-- Helper {0}.
function helper_{0}(job, limit)
    local names = {{ "a", [[b]], {0} }}
    for index, name in ipairs(names) do
        if index > limit and job.job_id then
            slurm.log_info("%s of %d", name, job.job_id)
        end
    end
end

"""
TYPED = ("--[[", "]] local id = job.job_id", " + #names", "\n")


def measure():
    application = QApplication.instance() or QApplication([])
    current_theme().choose("light")
    keystroke_time(application, 50)  # This does the imports before anything is measured.
    long, short = keystroke_time(application, 5_000), keystroke_time(application, 50)
    yield Ratio("A keystroke in a 5,000-line script", long, "in a 50-line script", short, at_most=3)


def keystroke_time(application, lines):
    """Return the mean seconds from a key press until it is painted."""
    source = "".join(TEN_LINES.format(number) for number in range(lines // 10)).encode()
    with TemporaryDirectory() as folder:
        (Path(folder) / DECLARATION.script).write_bytes(source)
        tabs = EditorTabs(BreakpointStore(), Path(folder) / "drafts")
        tabs.set_project(Path(folder), {DECLARATION.script: source}, (), [DECLARATION])
        view = tabs.open_file(DECLARATION.script)
        tabs.resize(900, 600)
        tabs.show()
        tabs.go_to_line(lines // 20 * 10 + 4)
        times = []
        for burst in TYPED * 2:
            QTest.qWait(320)  # The pause is long enough for lint to start.
            for character in burst:
                start = perf_counter()
                QTest.keyClick(view, Qt.Key.Key_Return if character == "\n" else character)
                application.processEvents()
                times.append(perf_counter() - start)
        tabs.close()
    return mean(times)
