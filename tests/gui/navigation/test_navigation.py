import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.editor.editor_driver import shown_tooltip
from tests.gui.window_driver import LEFT
from workbench.gui.editor.editing import cursor_at

SCRIPT = """\
package.path = "/etc/slurm/?.lua" local site = require("site")
function slurm_job_submit(job_desc, part_list, uid)
    local limit = site.limit(uid)
    job_desc.time_limit = limit
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""
MODULE = "local M = {}\nfunction M.limit(uid)\n    return 60\nend\nreturn M\n"


@pytest.fixture
def user(open_window, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/job_submit.lua").write_text(SCRIPT)
    (tmp_path / "site/site.lua").write_text(MODULE)
    return open_window(tmp_path / "site")


def point(user, line, column):
    view = user.editor.view
    return view.cursorRect(cursor_at(view.document(), line, column)).center()


def click_at(user, line, column):
    user.click(user.editor.view.viewport(), point(user, line, column))


def place(user):
    return user.editor.current_file, user.window.status.cursor_position.text()


def test_f12_and_ctrl_click_follow_a_name_into_its_module_and_alt_left_returns(user):
    click_at(user, 3, 25)
    user.press("F12")
    assert place(user) == ("site.lua", "Ln 2, Col 12")
    user.press("Alt+Left")
    assert place(user) == ("job_submit.lua", "Ln 3, Col 26")
    QTest.mouseClick(
        user.editor.view.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier, point(user, 1, 58)
    )
    assert place(user) == ("site.lua", "Ln 1, Col 1")


def test_references_are_listed_across_files_and_lead_to_their_line(user):
    user.choose_from_context_menu("Find references", user.editor.view.viewport(), point(user, 3, 25))
    assert user.panel("search").summary.text() == "2 references to limit"
    user.click_row("search", "M.limit")
    assert place(user) == ("site.lua", "Ln 2, Col 12 (5 selected)")


def test_rename_changes_the_symbol_in_all_files_and_can_be_undone(user):
    click_at(user, 3, 25)
    user.press("F2")
    user.answer("minutes")
    assert user.editor.text("job_submit.lua") == SCRIPT.replace("site.limit", "site.minutes")
    assert user.editor.text("site.lua") == MODULE.replace("limit", "minutes")
    user.click_button("Undo in all files")
    assert (user.editor.text("job_submit.lua"), user.editor.text("site.lua")) == (SCRIPT, MODULE)


def test_a_hook_cannot_be_renamed(user):
    click_at(user, 2, 14)
    user.press("F2")
    assert "slurm_job_submit" in shown_tooltip()
    assert user.editor.unsaved_files == []


def test_find_in_project_includes_unsaved_text(user):
    user.press("Ctrl+End")
    user.type("-- RETURN 60")
    user.press("Ctrl+Shift+F")
    user.enter("return 60")
    assert user.panel("search").summary.text() == "2 results in 2 files"
    user.click_row("search", "return 60")
    assert place(user) == ("site.lua", "Ln 3, Col 5 (9 selected)")


def test_the_keys_for_several_cursors_and_for_folding(user):
    click_at(user, 2, 28)
    user.press("Ctrl+D", "Ctrl+D")
    assert place(user)[1] == "2 cursors"
    user.type("job")
    assert user.editor.view.text == SCRIPT.replace("job_desc", "job")
    user.press("Esc", "Ctrl+Shift+[")
    assert not user.editor.view.document().findBlockByNumber(3).isVisible()
    user.press("Ctrl+Shift+]")
    assert user.editor.view.document().findBlockByNumber(3).isVisible()


def test_the_context_menu_has_the_debuggers_actions(user):
    viewport = user.editor.view.viewport()
    user.choose_from_context_menu("Toggle breakpoint", viewport, point(user, 5, 6))
    user.choose_from_context_menu("Watch the selection", viewport, point(user, 4, 28))
    user.choose_from_context_menu("Run or continue", viewport, point(user, 4, 28))
    assert user.status.endswith("job_submit.lua:5")
    assert user.workspace.project.settings.watches == ["limit"]
