"""Makes the manual's pictures by using the real window.

From the checkout's root: make screenshots
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.window_driver import WindowDriver
from workbench.util.bundled import SAMPLES


def shoot(widget, path):
    QTest.qWait(400)  # Lint and the timeline follow a moment later.
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    if not image.convertToFormat(QImage.Format.Format_Indexed8, palette_of(image)).save(str(path), quality=0):
        raise OSError(f"Cannot write {path}")


def palette_of(image):
    """256 colours make the file a third of the size: the commonest, then others that differ from those."""
    colours = [colour for colour, _ in Counter(image.constBits().cast("I")).most_common()]
    unlike = {}
    for colour in colours:
        unlike.setdefault(colour & 0xE0E0E0, colour)
    return list(dict.fromkeys([*colours[:80], *unlike.values(), *colours]))[:256]


def overview(user, images):
    user.click_gutter(user.line_of("job %d is attached"))
    user.press_until("F5", "on n2 (job 2")
    user.open_row(user.panel("call").stack, "table prep")
    user.open_row("variables", "job {")
    user.open_row("jobs", "slurmctld")
    user.click_row("jobs", "prolog running")
    user.press("Ctrl+1")
    shoot(user.window, images / "window.png")


def first_sample(user, images):
    user.press("F5")
    shoot(user.window, images / "story.png")

    user.press("Ctrl+Shift+F5", "Ctrl+8", "Ctrl+1")
    user.click_gutter(user.line_of("return slurm.SUCCESS, session"))
    user.press("F5")
    shoot(user.window, images / "breakpoint.png")

    user.press("Ctrl+1", "F9", "F5")
    user.click_row("jobs", "4 PENDING")
    user.click_tab("Effects", user.panel("call"))
    user.panel("log")
    shoot(user.window, images / "why.png")

    user.press("Ctrl+E")
    form = user.form()
    user.fill(form.file.input, "~/timeout.slwtrace")
    user.fill(form.note, "Job 4 never attaches, and n4 is drained.")
    user.fill(form.mark, "r-20")
    user.press("Return")
    user.wait(lambda: any("marked by you" in row for row in user.rows(form.contents)))
    shoot(form, images / "export.png")
    form.reject()


def buggy_sample(user, images):
    user.command("Light or dark", "dark")
    user.press("F5")
    user.click_row("problems", "hres.lua:42")
    shoot(user.window, images / "problems.png")


def verdict(user, images):
    user.press("Ctrl+Shift+V")
    user.enter("sbatch --gres=gpu:2 job.sh")
    user.wait(lambda: "job 4" in user.panel("verdict").title.text())
    shoot(user.panel("verdict"), images / "verdict.png")


def main(images):
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        for tour, sample, size in (
            (overview, "device-reservation", (1520, 940)),
            (first_sample, "device-reservation", (1366, 768)),
            (verdict, "submit-policy", (1366, 768)),
            (buggy_sample, "find-the-bugs", (1366, 768)),
        ):
            folder = shutil.copytree(SAMPLES / sample, Path(scratch, tour.__name__, sample))
            user = WindowDriver(folder.with_name("settings"), folder, size)
            tour(user, images)
            user.close()
    application.quit()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("images"))
