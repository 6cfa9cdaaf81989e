"""The Explore panel, with real keys and clicks."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tests.gui.window_driver import LEFT

PAIR = Path(__file__).parents[2] / "conformance" / "explore" / "cancel-during-async"


@pytest.fixture
def explorer(open_window, tmp_path):
    def explorer(variant, runs, pair=PAIR):
        user = open_window(shutil.copytree(pair / variant, tmp_path / variant))
        user.command("Explore")
        panel = user.panel("explore")
        user.fill(panel.runs, str(runs))
        user.click(panel.button)
        return user, panel

    return explorer


def wait_for_row(user, text):
    return user.wait(lambda: any(text in row for row in user.rows("explore")))


def test_a_double_click_pauses_at_the_decisive_moment(explorer):
    user, panel = explorer("buggy", 100_000)
    wait_for_row(user, "job 1 was cancelled 1.5 s into hres_controller_job_async_prerun")
    assert panel.bar.isVisible()
    user.click_button("Cancel", panel)
    user.wait(lambda: panel.summary.text().startswith("Cancelled after"))
    wait_for_row(user, "fault points")

    place = panel.tree.visualItemRect(panel.tree.topLevelItem(0))
    for send_click in (QTest.mouseClick, QTest.mouseDClick):
        send_click(panel.tree.viewport(), LEFT, pos=QPoint(80, place.center().y()))
    session = user.workspace.session
    user.wait(lambda: session.pause and session.pause.time_us > 4_500_000 and session.frame)
    assert session.frame.place.line == user.line_of("vendorctl reserve")
    user.press("F5")
    assert any("unbalanced" in row for row in user.rows("problems"))


def test_a_failure_is_saved_into_the_project(explorer):
    user, panel = explorer("buggy", 3)
    wait_for_row(user, "3 runs covered")
    user.click_row_end(panel.tree, "unbalanced")
    assert "It fails until the script is fixed" in user.notices
    assert "scancel 1" in next(user.workspace.project.folder.glob("*unbalanced*")).read_text()


def test_a_policy_bypass_is_listed_and_opens_in_the_debugger(explorer):
    user, panel = explorer("buggy", 1, PAIR.parents[1] / "bypass" / "gpu-spellings")
    wait_for_row(user, "The search for policy bypasses tried")
    wait_for_row(user, "`sbatch --gpus=1 job.sh` was accepted as job 1")
    wait_for_row(user, "--gpus-per-task=1")

    place = panel.tree.visualItemRect(panel.tree.topLevelItem(0))
    for send_click in (QTest.mouseClick, QTest.mouseDClick):
        send_click(panel.tree.viewport(), LEFT, pos=QPoint(80, place.center().y()))
    session = user.workspace.session
    user.wait(lambda: "`sbatch --gpus=1 job.sh` was accepted" in user.notices and session.frame)
    assert session.frame.place.line == user.line_of("tres_per_node")
    user.press("F5")
    user.wait(
        lambda: any(
            "--gpus=1" in item.started.line for item in user.workspace.recording.index.commands.values()
        )
    )


def test_a_pass_says_what_was_covered(explorer):
    user, panel = explorer("fixed", 25)
    wait_for_row(user, "25 runs covered")
    assert user.rows("explore")[0] == "No run violated a rule."
    assert panel.button.text() == "Explore"


def test_the_shortcut_starts_the_explorer_and_a_killed_process_is_reported(open_window):
    user = open_window(PAIR / "fixed")
    user.press("Ctrl+Shift+E")
    panel = user.panel("explore")
    pid = user.wait(lambda: panel.exploration and panel.exploration.client.process.pid)
    os.kill(pid, signal.SIGKILL)
    user.wait(lambda: "ended unexpectedly" in panel.placeholder.reason.text())


def test_closing_the_window_ends_the_explorer_and_removes_its_files(explorer):
    user, panel = explorer("fixed", 100_000)
    user.wait(lambda: panel.exploration and panel.exploration.result)
    pid, folder = panel.exploration.client.process.pid, panel.exploration.folder
    user.window.close()
    assert not folder.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_result_is_out_of_date_after_an_edit(explorer):
    user, panel = explorer("buggy", 2)
    user.wait(lambda: panel.exploration and not panel.is_exploring)
    assert not panel.out_of_date.isVisible()
    user.editor.focus()
    user.press("Space")
    assert "hres.lua has changed" in panel.out_of_date.label.text()
    user.click_button("Explore again", panel)
    user.wait(lambda: panel.exploration and not panel.is_exploring)
    assert not panel.out_of_date.isVisible()
