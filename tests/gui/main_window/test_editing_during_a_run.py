import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.gui.window_driver import LEFT
from workbench.trace.file import write_trace


def drop(target, path, point):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    arguments = (Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(target, QDragEnterEvent(QPointF(point), *arguments))
    QApplication.sendEvent(target, QDropEvent(QPointF(point), *arguments))


def test_typing_continues_after_saving_at_a_pause(user):
    path = user.workspace.project.folder / "hres.lua"
    original = path.read_text()
    user.press("Ctrl+Home", "Return", "Up")
    for word in ("-- one", " two", " three"):
        user.type(word)
        user.press("Ctrl+S")
    assert path.read_text() == user.editor.view.text == "-- one two three\n" + original
    user.press("F10")
    assert user.editor.view.text == original  # The call that is being stepped through runs the old text.


@pytest.mark.parametrize("key", ["Ctrl+1", "Ctrl+8"], ids=["editor", "console"])
def test_a_trace_that_is_dropped_on_a_text_field_opens(user, tmp_path, key):
    trace = tmp_path / "run.trace"
    write_trace(trace, user.workspace.recording.trace)
    user.press(key)
    field = QApplication.focusWidget()
    drop(user.window.windowHandle(), trace, field.mapTo(user.window, field.rect().center()))
    assert user.editor.unsaved_files == []
    user.wait(lambda: user.workspace.project.opened_trace)
