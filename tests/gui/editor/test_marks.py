from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu

from tests.gui.editor.desk import SCRIPT, Key, Modifier, tooltip_at
from workbench.gui.state.breakpoints import Breakpoint
from workbench.gui.theme import LIGHT
from workbench.trace.events import Place
from workbench.trace.problems import Problem


def mark(view, line):
    """The gutter's picture, without the line's number."""
    rect = view.gutter.line_rect(line)
    rect.setWidth(2 * rect.height())
    image = view.gutter.grab(rect).toImage()
    return bytes(image.constBits())


def test_a_click_in_the_gutter_toggles_a_breakpoint(desk):
    gutter = desk.open().gutter
    desk.click(gutter, gutter.line_rect(7).center())
    assert list(desk.breakpoints.in_file("demo.lua")) == [7]
    desk.click(gutter, gutter.line_rect(7).center())
    desk.click(gutter, gutter.rect().bottomLeft() + QPoint(4, -4))
    assert desk.breakpoints.all() == []


def test_every_kind_of_mark_looks_different(desk):
    view = desk.open()
    pictures = [mark(view, 7), mark(view, 5)]
    assert pictures[0] == pictures[1]
    for line, options in (
        (5, {}),
        (7, {}),
        (7, {"enabled": False}),
        (7, {"log": "x"}),
        (7, {"condition": "x"}),
    ):
        desk.breakpoints.reset([Breakpoint(file="demo.lua", line=line, **options)])
        pictures.append(mark(view, line))
    desk.breakpoints.reset([])
    for kind in ("current", "caller", "history", "error"):
        desk.tabs.set_execution(Place("demo.lua", 7), kind)
        pictures.append(mark(view, 7))
    assert len(set(pictures)) == len(pictures) - 1


def test_the_gutters_menu_disables_a_breakpoint(desk):
    gutter = desk.open().gutter
    point = gutter.line_rect(7).center()
    desk.click(gutter, point)
    QApplication.sendEvent(gutter, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
    desk.qtbot.keyClick(gutter.findChild(QMenu), Qt.Key.Key_D)
    assert not desk.breakpoints.in_file("demo.lua")[7].enabled
    assert tooltip_at(gutter, point) == "Breakpoint\nDisabled"


def test_marks_follow_their_lines(desk):
    view = desk.open()
    desk.breakpoints.toggle_line("demo.lua", 3)
    desk.breakpoints.toggle_line("demo.lua", 7)
    desk.tabs.set_execution(Place("demo.lua", 7))
    desk.type("\n\n")
    assert list(desk.breakpoints.in_file("demo.lua")) == [3, 9]
    assert (desk.ground(7), desk.ground(9)) == (LIGHT.base, LIGHT.current_line)
    desk.tabs.set_text("demo.lua", "-- New.\n" + view.text.replace("n * 2", "n + n"))
    assert list(desk.breakpoints.in_file("demo.lua")) == [4, 10]


def test_a_pause_opens_the_file_and_shows_the_line_without_taking_the_focus(desk):
    desk.open("x()\n" * 300, "other.lua")
    desk.open()
    desk.tabs.strip.files_button.setFocus()
    desk.tabs.set_execution(Place("other.lua", 200), "caller")
    assert desk.tabs.current_file == "other.lua"
    assert desk.ground(200) == LIGHT.caller_line
    assert desk.tabs.strip.files_button.hasFocus()
    desk.tabs.reveal(Place("/usr/share/lua/elsewhere.lua", 1))
    assert desk.tabs.current_file == "other.lua"


def test_values_stand_where_they_are_declared_and_on_the_paused_line(desk):
    view = desk.open()
    desk.tabs.set_values(Place("demo.lua", 9), {"job": "{job_id = 3}", "id": "3", "n": "1"})
    assert view.marks.values == {6: "job = {job_id = 3}", 7: "id = 3", 9: "id = 3"}


def test_a_finding_is_underlined_and_explained_as_plain_text(desk):
    view = desk.open()
    before = view.viewport().grab().toImage()
    desk.tabs.set_findings([Problem("timeout", "<b>Late</b>.", "demo.lua", 9, "Hurry.")])
    assert view.viewport().grab().toImage() != before
    assert tooltip_at(view.viewport(), desk.point(9, 2)) == "<b>Late</b>. Hurry. (timeout)"


def test_lines_never_reached_are_marked_until_an_edit(desk):
    view = desk.open()
    desk.tabs.set_coverage({"demo.lua": {7: 2, 9: 0}})
    assert (desk.ground(7), desk.ground(9)) == (LIGHT.base, LIGHT.window)
    assert "never reached" in tooltip_at(view.gutter, view.gutter.line_rect(9).center())
    desk.type(" ")
    assert desk.ground(9) == LIGHT.base


def test_the_version_that_ran_stands_in_for_a_file_that_has_changed(desk):
    desk.open()
    desk.tabs.set_version("demo.lua", b"old()\n")
    desk.type("x")
    assert desk.view.text == "old()\n"
    desk.tabs.set_version("demo.lua", SCRIPT.encode())
    desk.press(Key.Key_End, Modifier.ControlModifier)
    desk.type("x")
    assert desk.view.text == SCRIPT + "x"


def test_a_runs_lines_are_found_among_unsaved_edits(desk):
    view = desk.open()
    desk.type("\n\n")
    findings = [Problem("timeout", "Late.", "demo.lua", 9)]
    desk.tabs.set_findings(findings)
    desk.tabs.set_execution(Place("demo.lua", 7))
    assert (list(view.marks.findings), desk.ground(9)) == ([11], LIGHT.current_line)
    desk.tabs.save()
    desk.tabs.set_findings(findings)
    assert list(view.marks.findings) == [11]
