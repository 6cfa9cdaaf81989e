from PySide6.QtCore import QPoint, Qt

from tests.gui.editor.editor_driver import SCRIPT, Key, Modifier
from workbench.trace.events import Place


def shown_lines(view):
    return [block.blockNumber() + 1 for block, _ in view.visible_rows()]


def click_fold_arrow(editor, line):
    gutter = editor.view.gutter
    editor.click(gutter, QPoint(gutter.width() - 6, gutter.line_rect(line).center().y()))


def alt_click(editor, line, column):
    editor.qtbot.mouseClick(
        editor.view.viewport(), Qt.MouseButton.LeftButton, Modifier.AltModifier, editor.point(line, column)
    )


def test_typing_at_several_cursors_is_one_undo_step(editor):
    view = editor.open("a\nb\nc")
    alt_click(editor, 2, 0)
    alt_click(editor, 3, 0)
    editor.press(Key.Key_End)
    editor.type("xy")
    assert view.text == "axy\nbxy\ncxy"
    editor.press(Key.Key_Z, Modifier.ControlModifier)
    assert view.text == "a\nb\nc"


def test_each_cursor_deletes_pastes_and_breaks_its_line(editor):
    view = editor.open("  ab\n  cd")
    alt_click(editor, 2, 0)
    editor.press(Key.Key_End)
    editor.press(Key.Key_Backspace)
    editor.paste("1\n2")
    editor.type("\nz")
    assert view.text == "  a1\n  z\n  c2\n  z"
    editor.press(Key.Key_Escape)
    editor.type("!")
    assert view.text.count("!") == 1


def test_a_fold_hides_its_lines_but_not_from_the_file(editor):
    view = editor.open()
    click_fold_arrow(editor, 6)
    assert shown_lines(view) == [1, 2, 3, 4, 5, 6, 12, 13]
    assert (view.text, editor.tabs.unsaved_files, editor.breakpoints.all()) == (SCRIPT, [], [])
    editor.tabs.go_to_line(6)
    editor.press(Key.Key_Down)
    assert editor.tabs.current_line == 12
    click_fold_arrow(editor, 6)
    assert shown_lines(view) == list(range(1, 14))


def test_a_fold_opens_for_the_debugger_and_for_a_new_line(editor):
    view = editor.open()
    click_fold_arrow(editor, 2)
    click_fold_arrow(editor, 6)
    editor.tabs.set_execution(Place("demo.lua", 9))
    assert shown_lines(view) == [1, 2, *range(4, 14)]
    editor.tabs.go_to_line(2)
    editor.press(Key.Key_End)
    editor.type("\n")
    assert shown_lines(view) == list(range(1, 15))


def test_a_fold_can_reach_the_end_of_the_file(editor):
    view = editor.open("steps:\n  - a\n  - b", "x.yaml")
    click_fold_arrow(editor, 1)
    assert shown_lines(view) == [1]
