"""Takes the manual's screenshots by driving the real window.

Run `make screenshots` in the root of the repository.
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


def save_screenshot(widget, path):
    QTest.qWait(400)  # Lint results and the timeline update after a short delay.
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    if not image.convertToFormat(QImage.Format.Format_Indexed8, reduced_palette(image)).save(
        str(path), quality=0
    ):
        raise OSError(f"Cannot write {path}")


def reduced_palette(image):
    """Return 256 common or distinct colours. Using only these cuts the file size to a third."""
    colours = [colour for colour, _ in Counter(image.constBits().cast("I")).most_common()]
    distinct = {}
    for colour in colours:
        distinct.setdefault(colour & 0xE0E0E0, colour)
    return list(dict.fromkeys([*colours[:80], *distinct.values(), *colours]))[:256]


def overview(user, images):
    user.click_gutter(user.line_of("job %d is attached"))
    user.press_until("F5", "on n2 (job 2")
    user.open_row(user.panel("call").stack, "table prep")
    user.open_row("variables", "job {")
    user.open_row("jobs", "slurmctld")
    user.click_row("jobs", "prolog paused")
    user.press("Ctrl+1")
    save_screenshot(user.window, images / "window.png")


def first_sample(user, images):
    user.press("F5")
    save_screenshot(user.window, images / "story.png")

    user.press("Ctrl+Shift+F5", "Ctrl+8", "Ctrl+1")
    user.click_gutter(user.line_of("return slurm.SUCCESS, session"))
    user.press("F5")
    save_screenshot(user.window, images / "breakpoint.png")

    user.press("Ctrl+1", "F9", "F5")
    user.click_row("jobs", "4 PENDING")
    user.click_tab("Effects", user.panel("call"))
    user.panel("log")
    save_screenshot(user.window, images / "why.png")

    user.press("Ctrl+E")
    form = user.form()
    user.fill(form.file.input, "~/timeout.slwtrace")
    user.fill(form.note, "Job 4 never attaches, and n4 is drained.")
    user.fill(form.mark, "r-20")
    user.press("Return")
    user.wait(lambda: any("marked by you" in row for row in user.rows(form.contents)))
    save_screenshot(form, images / "export.png")
    form.reject()


def buggy_sample(user, images):
    user.command("Colour theme", "dark")
    user.press("F5")
    user.click_row("problems", "hres.lua:42")
    save_screenshot(user.window, images / "problems.png")


def verdict(user, images):
    user.press("Ctrl+Shift+V")
    user.enter("sbatch --gres=gpu:2 job.sh")
    user.wait(lambda: "job 4" in user.panel("verdict").title.text())
    save_screenshot(user.panel("verdict"), images / "verdict.png")


def commands(user, images):
    user.press("Ctrl+Shift+V")
    options = (
        "--gpus=1",
        "-t 5",
        "--gres=gpu:2",
        "-p gpu",
        "-p debug",
        "--gpus=4",
        "-N 2",
        "--mem=8G",
        "-c 4",
        "-t 90",
    )
    QApplication.clipboard().setText("\n".join(f"sbatch {option} job.sh" for option in options))
    user.press("Ctrl+V", "Return")
    user.wait(lambda: "Of your 10" in user.notices)
    user.editor.set_text("job_submit.lua", user.editor.text("job_submit.lua").replace("GPU = 8", "GPU = 4"))
    user.press("F5")
    save_screenshot(user.panel("commands"), images / "commands.png")


def main(images):
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        for take_screenshots, sample, size in (
            (overview, "device-reservation", (1520, 940)),
            (first_sample, "device-reservation", (1366, 768)),
            (verdict, "submit-policy", (1366, 768)),
            (commands, "submit-policy", (1520, 940)),
            (buggy_sample, "find-the-bugs", (1366, 768)),
        ):
            folder = shutil.copytree(SAMPLES / sample, Path(scratch, take_screenshots.__name__, sample))
            user = WindowDriver(folder.with_name("settings"), folder, size)
            take_screenshots(user, images)
            user.close()
    application.quit()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("images"))
