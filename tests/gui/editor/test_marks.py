from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu

from tests.gui.editor.editor_driver import SCRIPT, Key, Modifier, tooltip_at
from workbench.gui.state.breakpoints import Breakpoint
from workbench.gui.theme import LIGHT
from workbench.trace.events import Place
from workbench.util.problems import Problem


def gutter_pixels(view, line):
    """Return the pixels of a line's gutter, without the line number."""
    rect = view.gutter.line_rect(line)
    rect.setWidth(2 * rect.height())
    image = view.gutter.grab(rect).toImage()
    return bytes(image.constBits())


def test_a_click_in_the_gutter_toggles_a_breakpoint(editor):
    gutter = editor.open().gutter
    editor.click(gutter, gutter.line_rect(7).center())
    assert list(editor.breakpoints.in_file("demo.lua")) == [7]
    editor.click(gutter, gutter.line_rect(7).center())
    editor.click(gutter, gutter.rect().bottomLeft() + QPoint(4, -4))
    assert editor.breakpoints.all() == []


def test_every_kind_of_mark_looks_different(editor):
    view = editor.open()
    pictures = [gutter_pixels(view, 7), gutter_pixels(view, 5)]
    assert pictures[0] == pictures[1]
    for line, options in (
        (5, {}),
        (7, {}),
        (7, {"enabled": False}),
        (7, {"log": "x"}),
        (7, {"condition": "x"}),
    ):
        editor.breakpoints.reset([Breakpoint(file="demo.lua", line=line, **options)])
        pictures.append(gutter_pixels(view, line))
    editor.breakpoints.reset([])
    for kind in ("current", "caller", "history", "error"):
        editor.tabs.set_execution(Place("demo.lua", 7), kind)
        pictures.append(gutter_pixels(view, 7))
    assert len(set(pictures)) == len(pictures) - 1


def test_the_gutter_menu_disables_a_breakpoint(editor):
    gutter = editor.open().gutter
    point = gutter.line_rect(7).center()
    editor.click(gutter, point)
    QApplication.sendEvent(gutter, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
    editor.qtbot.keyClick(gutter.findChild(QMenu), Qt.Key.Key_D)
    assert not editor.breakpoints.in_file("demo.lua")[7].enabled
    assert tooltip_at(gutter, point) == "Breakpoint\nDisabled"


def test_marks_follow_their_lines(editor):
    view = editor.open()
    editor.breakpoints.toggle_line("demo.lua", 3)
    editor.breakpoints.toggle_line("demo.lua", 7)
    editor.tabs.set_execution(Place("demo.lua", 7))
    editor.type("\n\n")
    assert list(editor.breakpoints.in_file("demo.lua")) == [3, 9]
    assert (editor.line_background(7), editor.line_background(9)) == (LIGHT.base, LIGHT.current_line)
    editor.tabs.set_text("demo.lua", "-- New.\n" + view.text.replace("n * 2", "n + n"))
    assert list(editor.breakpoints.in_file("demo.lua")) == [4, 10]


def test_a_pause_opens_the_file_and_shows_the_line_without_taking_the_focus(editor):
    editor.open("x()\n" * 300, "other.lua")
    editor.open()
    editor.tabs.strip.files_button.setFocus()
    editor.tabs.set_execution(Place("other.lua", 200), "caller")
    assert editor.tabs.current_file == "other.lua"
    assert editor.line_background(200) == LIGHT.caller_line
    assert editor.tabs.strip.files_button.hasFocus()
    editor.tabs.reveal(Place("/usr/share/lua/elsewhere.lua", 1))
    assert editor.tabs.current_file == "other.lua"


def test_values_appear_at_their_declaration_and_on_the_paused_line(editor):
    view = editor.open()
    editor.tabs.set_values(Place("demo.lua", 9), {"job": "{job_id = 3}", "id": "3", "n": "1"})
    assert view.marks.values == {6: "job = {job_id = 3}", 7: "id = 3", 9: "id = 3"}


def test_a_finding_is_underlined_and_explained_as_plain_text(editor):
    view = editor.open()
    before = view.viewport().grab().toImage()
    editor.tabs.set_findings([Problem("timeout", "<b>Late</b>.", "demo.lua", 9, "Hurry.")])
    assert view.viewport().grab().toImage() != before
    assert tooltip_at(view.viewport(), editor.point(9, 2)) == "<b>Late</b>. Hurry. (timeout)"


def test_lines_never_reached_are_marked_until_an_edit(editor):
    view = editor.open()
    editor.tabs.set_coverage({"demo.lua": {7: 2, 9: 0}})
    assert (editor.line_background(7), editor.line_background(9)) == (LIGHT.base, LIGHT.window)
    assert "never reached" in tooltip_at(view.gutter, view.gutter.line_rect(9).center())
    editor.type(" ")
    assert editor.line_background(9) == LIGHT.base


def test_the_version_that_ran_is_shown_instead_of_a_changed_file(editor):
    editor.open()
    editor.tabs.set_version("demo.lua", b"old()\n")
    assert editor.view.text == "old()\n"
    editor.tabs.set_version("demo.lua", SCRIPT.encode())
    editor.press(Key.Key_End, Modifier.ControlModifier)
    editor.type("x")
    assert editor.view.text == SCRIPT + "x"


def test_typing_in_the_version_that_ran_edits_the_current_file(editor):
    editor.open("-- New.\n" + SCRIPT)
    editor.tabs.set_version("demo.lua", SCRIPT.encode())
    editor.tabs.go_to_line(3)
    editor.type("x = 1; ")
    assert editor.view.text == "-- New.\n" + SCRIPT.replace("return n", "x = 1; return n")


def test_line_numbers_from_a_run_are_adjusted_for_unsaved_edits(editor):
    view = editor.open()
    editor.type("\n\n")
    findings = [Problem("timeout", "Late.", "demo.lua", 9)]
    editor.tabs.set_findings(findings)
    editor.tabs.set_execution(Place("demo.lua", 7))
    assert (list(view.marks.findings), editor.line_background(9)) == ([11], LIGHT.current_line)
    editor.tabs.save()
    editor.tabs.set_findings(findings)
    assert list(view.marks.findings) == [11]
