"""A read-only text widget."""

from collections.abc import Iterable
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from workbench.gui.theme import color, mono_font
from workbench.gui.widgets.rows import TextSpan


def _char_format(role: str, bold: bool) -> QTextCharFormat:
    char_format = QTextCharFormat()
    char_format.setForeground(color(role))
    char_format.setFontWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
    return char_format


class TextView(QPlainTextEdit):
    """Shows read-only text in the monospace font."""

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
        self._is_empty = True
        self.textChanged.connect(self._repaint_if_emptied_or_filled)
        if not wrap:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

    def show_placeholder(self, text: str) -> None:
        """Set the text for an empty view. Qt does not always repaint it."""
        if text != self.placeholderText():
            self.setPlaceholderText(text)
            self.viewport().update()

    def _repaint_if_emptied_or_filled(self) -> None:
        """Repaint the whole view, because Qt would leave the later lines of the placeholder painted."""
        if self._is_empty != self.document().isEmpty():
            self._is_empty = not self._is_empty
            self.viewport().update()

    def show_text(self, text: str) -> None:
        """Replace the text. If it is unchanged, the selection and the scroll position are kept."""
        if text != self.toPlainText():
            self.setPlainText(text)

    def append_spans(self, spans: Iterable[TextSpan]) -> None:
        """Append text and scroll to the end, unless the user has scrolled away from the end."""
        bar = self.verticalScrollBar()
        was_at_end = bar.value() >= bar.maximum() - 1
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        format_of = cache(_char_format)  # The cache is local, because the theme can change.
        for span in spans:
            text = span.text.removeprefix("\n") if cursor.atStart() else span.text
            cursor.insertText(text, format_of(span.role, span.bold))
        cursor.endEditBlock()
        if was_at_end:
            self.scroll_to_end()

    def scroll_to_end(self) -> None:
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())
