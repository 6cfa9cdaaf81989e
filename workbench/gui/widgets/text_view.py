"""Read-only text in the fixed font."""

from collections.abc import Iterable
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from workbench.gui.theme import color, mono_font
from workbench.gui.widgets.rows import TextSpan


def _look(role: str, bold: bool) -> QTextCharFormat:
    look = QTextCharFormat()
    look.setForeground(color(role))
    look.setFontWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
    return look


class TextView(QPlainTextEdit):
    def __init__(self, name: str, wrap: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.setFont(mono_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTabChangesFocus(True)
        if not wrap:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

    def show_text(self, text: str) -> None:
        """The same text again leaves the user's selection and scrolling alone."""
        if text != self.toPlainText():
            self.setPlainText(text)

    def append_spans(self, spans: Iterable[TextSpan]) -> None:
        """Follows the end, unless the user has scrolled away from it."""
        bar = self.verticalScrollBar()
        was_at_end = bar.value() >= bar.maximum() - 1
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        look_of = cache(_look)  # For this once only, as the theme may change.
        for span in spans:
            text = span.text.removeprefix("\n") if cursor.atStart() else span.text
            cursor.insertText(text, look_of(span.role, span.bold))
        cursor.endEditBlock()
        if was_at_end:
            self.scroll_to_end()

    def scroll_to_end(self) -> None:
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())
