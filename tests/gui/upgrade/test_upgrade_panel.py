"""The Upgrade panel, with real keys and clicks."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.upgrade.scripts import CASES


def open_panel(open_window, tmp_path, source):
    (tmp_path / "job_submit.lua").write_text(source)
    user = open_window(tmp_path / "job_submit.lua")
    user.command("Check an upgrade")
    panel = user.panel("upgrade")
    for key in (Qt.Key.Key_Home, Qt.Key.Key_Down):
        QTest.keyClick(panel.old.slurm, key)
    return user, panel


def test_a_breaking_change_is_listed_with_its_line_and_fix(open_window, tmp_path):
    user, panel = open_panel(open_window, tmp_path, CASES["gres-prefix"].broken)
    user.click(panel.button)
    user.wait(lambda: panel.summary.text().startswith("Found"))
    user.click_row(panel.tree, "Slurm 23.11")
    assert user.workspace.selection.picked.place.line == 3
    assert "gres[:/]gpu" in panel.detail.fix.text()

    QTest.keyClick(panel.old.slurm, Qt.Key.Key_Down)
    user.wait(lambda: not panel.tree.isVisible())  # The result was for other versions.


def test_a_check_can_be_cancelled(open_window, tmp_path):
    user, panel = open_panel(open_window, tmp_path, CASES["gres-prefix"].portable)
    user.click(panel.button)
    user.wait(lambda: panel.button.text() == "Cancel")
    user.click(panel.button)
    user.wait(lambda: panel.button.text() == "Check")
    assert panel.report is None


def test_a_result_is_out_of_date_while_the_script_differs(open_window, tmp_path):
    user, panel = open_panel(open_window, tmp_path, CASES["gres-prefix"].broken)
    user.click(panel.button)
    user.wait(lambda: panel.summary.text().startswith("Found"))
    assert not panel.out_of_date.isVisible()
    user.editor.focus()
    user.press("Space")
    assert panel.out_of_date.isVisible()
    assert "job_submit.lua has changed" in panel.out_of_date.label.text()
    user.press("Ctrl+Z")
    assert not panel.out_of_date.isVisible()

    (tmp_path / "job_submit.lua").write_text(CASES["gres-prefix"].portable)
    user.wait(panel.out_of_date.isVisible)
    user.click_button("Check again", panel)
    user.wait(lambda: not panel.is_checking)
    assert not panel.out_of_date.isVisible()
    assert not any("23.11" in row for row in user.rows(panel.tree))
