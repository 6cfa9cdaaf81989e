"""Editing at several places at once."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit

from workbench.gui.editor import editing, folding

_Standard, _Move, _Mode = QKeySequence.StandardKey, QTextCursor.MoveOperation, QTextCursor.MoveMode
# Each movement has a key that moves the cursor and a key that extends the selection.
_MOVEMENTS = {
    _Move.NextCharacter: (_Standard.MoveToNextChar, _Standard.SelectNextChar),
    _Move.PreviousCharacter: (_Standard.MoveToPreviousChar, _Standard.SelectPreviousChar),
    _Move.NextWord: (_Standard.MoveToNextWord, _Standard.SelectNextWord),
    _Move.PreviousWord: (_Standard.MoveToPreviousWord, _Standard.SelectPreviousWord),
    _Move.Down: (_Standard.MoveToNextLine, _Standard.SelectNextLine),
    _Move.Up: (_Standard.MoveToPreviousLine, _Standard.SelectPreviousLine),
    _Move.StartOfBlock: (_Standard.MoveToStartOfLine, _Standard.SelectStartOfLine),
    _Move.EndOfBlock: (_Standard.MoveToEndOfLine, _Standard.SelectEndOfLine),
}
_DELETIONS = {
    _Standard.DeleteStartOfWord: _Move.PreviousWord,
    _Standard.DeleteEndOfWord: _Move.NextWord,
    _Standard.Delete: _Move.NextCharacter,
}


class ExtraCursors(QObject):
    """The cursors of a view other than Qt's own, which is always the one that was added last."""

    changed = Signal()

    def __init__(self, view: QPlainTextEdit) -> None:
        super().__init__(view)
        self._view = view
        self.cursors: list[QTextCursor] = []
        self._selected_word = ""  # A word that was selected for the user matches only whole words.
        self._typed_revision = -1  # The document's revision after the last character that was typed.
        self._is_moving = False
        view.cursorPositionChanged.connect(self._on_cursor_moved)

    @property
    def all(self) -> list[QTextCursor]:
        return [*self.cursors, self._view.textCursor()]

    def clear(self) -> None:
        if self.cursors:
            self.cursors = []
            self.changed.emit()

    def toggle_at(self, cursor: QTextCursor) -> None:
        others = [other for other in self.all if other.position() != cursor.position()]
        self._show(others if 0 < len(others) < len(self.all) else [*others, cursor])

    def add_on_next_line(self, down: bool) -> None:
        outermost = (max if down else min)(self.all, key=QTextCursor.position)
        cursor = QTextCursor(outermost)
        if cursor.movePosition(_Move.Down if down else _Move.Up):
            self._show([*self.all, cursor])

    def select_next_match(self) -> None:
        """Select the word at the cursor, or else add the next occurrence of the selected text."""
        if not self._select_word():
            taken = {cursor.selectionStart() for cursor in self.all}
            free = [match for match in self._matches() if match.selectionStart() not in taken]
            later = [match for match in free if match.position() > self._view.textCursor().position()]
            self._show([*self.all, *(later or free)[:1]])

    def select_all_matches(self) -> None:
        self._select_word()
        self._show([*self._matches(), self._view.textCursor()])

    def edit(self, change: Callable[[QTextCursor], object], is_typing: bool = False) -> None:
        """Make a change at every cursor, as one undo step. Consecutive typing is also one step."""
        cursors, document = self.all, self._view.document()
        group = QTextCursor(cursors[-1])
        self._is_moving = True
        if is_typing and document.revision() == self._typed_revision:
            group.joinPreviousEditBlock()
        else:
            group.beginEditBlock()
        for cursor in sorted(cursors, key=QTextCursor.position):
            change(cursor)
        group.endEditBlock()
        self._typed_revision = document.revision() if is_typing else -1
        self._show(cursors)

    def insert(self, text: str) -> None:
        self.edit(lambda cursor: cursor.insertText(text), is_typing=True)

    def paste(self, text: str) -> None:
        """Give each cursor one line if there are as many lines as cursors, and otherwise the whole text."""
        lines, count = text.splitlines(), len(self.all)
        pieces = iter(lines if len(lines) == count else [text] * count)
        self.edit(lambda cursor: cursor.insertText(next(pieces)))

    def handle_key(self, event: QKeyEvent) -> bool:
        """Apply a key to every cursor, and return whether it is a key that can be applied in this way."""
        for movement, (move, select) in _MOVEMENTS.items():
            if event.matches(move) or event.matches(select):
                self._move(movement, event.matches(select))
                return True
        can_edit = not self._view.isReadOnly()
        deletion = next((move for key, move in _DELETIONS.items() if event.matches(key)), None)
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
        elif event.matches(_Standard.Copy) or event.matches(_Standard.Cut):
            texts = [cursor.selectedText() for cursor in sorted(self.all, key=QTextCursor.position)]
            QGuiApplication.clipboard().setText("\n".join(texts).replace("\u2029", "\n"))
            if can_edit and event.matches(_Standard.Cut):
                self.edit(QTextCursor.removeSelectedText)
        elif can_edit and (deletion or event.key() == Qt.Key.Key_Backspace):
            self.edit(lambda cursor: _delete(cursor, deletion or _Move.PreviousCharacter))
        elif can_edit and editing.types_text(event):
            self.insert(event.text())
        else:
            return False
        return True

    def _move(self, movement: QTextCursor.MoveOperation, select: bool) -> None:
        cursors = self.all
        for cursor in cursors:
            cursor.movePosition(movement, _Mode.KeepAnchor if select else _Mode.MoveAnchor)
        self._typed_revision = -1
        self._show(cursors)

    def _select_word(self) -> bool:
        cursor = self._view.textCursor()
        if cursor.hasSelection():
            return False
        editing.select_word(cursor)
        self._show([cursor])
        self._selected_word = cursor.selectedText()
        return True

    def _matches(self) -> list[QTextCursor]:
        text, document = self._view.textCursor().selectedText(), self._view.document()
        matches, found = [], QTextCursor(document)
        while not (found := document.find(text, found, QTextDocument.FindFlag.FindCaseSensitively)).isNull():
            word = QTextCursor(found)
            editing.select_word(word)
            if text != self._selected_word or word.selectedText() == text:
                matches.append(found)
        return matches

    def _show(self, cursors: list[QTextCursor]) -> None:
        """Use these cursors. Of those that are at the same place, only the last is kept."""
        by_start = {cursor.selectionStart(): cursor for cursor in cursors}
        by_start.pop(cursors[-1].selectionStart())
        self.cursors = list(by_start.values())
        for cursor in self.cursors:
            if not cursor.block().isVisible():
                folding.unfold(cursor.block())
        self._is_moving = True
        self._view.setTextCursor(cursors[-1])
        self._is_moving = False
        self.changed.emit()

    def _on_cursor_moved(self) -> None:
        """Return to one cursor after anything else moves Qt's cursor, such as a click or the debugger."""
        if not self._is_moving:
            self._selected_word = ""
            self.clear()


def _delete(cursor: QTextCursor, towards: QTextCursor.MoveOperation) -> None:
    if not cursor.hasSelection():
        cursor.movePosition(towards, _Mode.KeepAnchor)
    cursor.removeSelectedText()
