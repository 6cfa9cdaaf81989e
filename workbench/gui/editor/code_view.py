"""The widget that shows and edits one file."""

import re
from collections.abc import Callable

from PySide6.QtCore import QEvent, QMimeData, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDropEvent,
    QFontMetricsF,
    QHelpEvent,
    QInputMethodEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from workbench.gui.editor import brackets, decorations, editing, folding
from workbench.gui.editor.extra_cursors import ExtraCursors
from workbench.gui.editor.gutter import Gutter
from workbench.gui.editor.highlighter import qt_length
from workbench.gui.editor.marked_text import MarkedText
from workbench.gui.editor.marks import indentation
from workbench.gui.editor.overview_scroll_bar import OverviewScrollBar
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.theme import color, current_theme, mono_font, small_font

_Key = Qt.Key
# With Ctrl, these keys are shortcuts of the window, which Qt's text editor would otherwise consume.
_SHORTCUT_KEYS = (_Key.Key_B, _Key.Key_D, _Key.Key_E, _Key.Key_Slash)


class CodeView(MarkedText):
    """The editor for one file: its text, its gutter, and the keys that edit it."""

    typed = Signal(str)  # The text that a key inserted. It is empty for a key that moves the cursor.
    hovered = Signal(QPoint)
    interrupted = Signal()  # The user clicked, scrolled or moved the focus away.
    edit_refused = Signal(object)  # Carries the `QKeyEvent` that would have changed read-only text.
    definition_requested = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, file: str, text: str, breakpoints: BreakpointStore) -> None:
        super().__init__(file, text)
        self.intercept_key: Callable[[QKeyEvent], bool] = lambda _event: False
        self.saved_text = text  # A run's line numbers refer to this text.
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setAccessibleName(file)
        self.setAccessibleDescription("Press Escape, then Tab, to leave the editor.")
        self.gutter = Gutter(self, breakpoints)
        self.setVerticalScrollBar(OverviewScrollBar(self.document(), self.marks))
        self._breakpoints = breakpoints
        self._line_count = self.blockCount()
        self._indent_unit = editing.indent_unit(text, self.language)
        self._search_pattern: re.Pattern[str] | None = None
        self.extra_cursors = ExtraCursors(self)
        self.extra_cursors.changed.connect(self._highlight)
        self.set_zoom(0)
        self._show_breakpoints()
        breakpoints.changed.connect(self._show_breakpoints)
        self.blockCountChanged.connect(self._resize_gutter)
        self.document().contentsChange.connect(self._on_contents_change)
        self.textChanged.connect(self._on_edited)
        self.cursorPositionChanged.connect(self._unfold_at_cursor)
        self.cursorPositionChanged.connect(self._highlight)
        self.verticalScrollBar().valueChanged.connect(self._highlight)
        self.updateRequest.connect(self._on_update_request)
        current_theme().changed.connect(self._highlight)

    @property
    def text(self) -> str:
        return editing.text_of(self.document())

    def current_line_of(self, line: int) -> int:
        """Map a line number of the saved text to its number after the unsaved edits."""
        return editing.moved_line(self.saved_text, self.text, line) if self.document().isModified() else line

    def make_read_only(self) -> None:
        """Disallow edits, but keep the cursor so that every line can be reached with the keyboard."""
        flags = Qt.TextInteractionFlag
        self.setReadOnly(True)
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)

    def set_zoom(self, points: int) -> None:
        font = mono_font()
        font.setPointSizeF(font.pointSizeF() + points)
        self.setFont(font)
        self.setTabStopDistance(4 * QFontMetricsF(font).horizontalAdvance(" "))
        self._resize_gutter()

    def show_line(self, line: int) -> None:
        """Move the cursor to a line, and scroll if that line is out of view or near the edge."""
        block = self.document().findBlockByNumber(min(max(line, 1), self.blockCount()) - 1)
        shown = [visible.blockNumber() for visible, _ in self.visible_rows()]
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + len(indentation(block.text())))
        self.setTextCursor(cursor)
        if block.blockNumber() not in shown[2 : len(shown) * 3 // 4]:
            self.centerCursor()
        self.horizontalScrollBar().setValue(0)

    def select(self, line: int, column: int, length: int = 0) -> None:
        """Put the cursor at a column, which counts from 0, and select the text that starts there."""
        self.show_line(line)
        self.setTextCursor(editing.cursor_at(self.document(), line, column, length))

    def show_matches(self, pattern: re.Pattern[str] | None) -> None:
        self._search_pattern = pattern
        self._highlight()

    def repaint_marks(self) -> None:
        for part in (self.viewport(), self.gutter, self.verticalScrollBar()):
            part.update()

    def indent(self) -> None:
        self._edit_lines(lambda cursor: editing.indent(cursor, self._indent_unit))

    def unindent(self) -> None:
        self._edit_lines(lambda cursor: editing.unindent(cursor, self._indent_unit))

    def toggle_comment(self) -> None:
        self._edit_lines(lambda cursor: editing.toggle_comment(cursor, self.language))

    def _edit_lines(self, change: Callable[[QTextCursor], None]) -> None:
        """Apply a command to the lines of each cursor, but only once to a line that has several."""
        done: set[int] = set()

        def change_once(cursor: QTextCursor) -> None:
            if cursor.blockNumber() not in done:
                done.add(cursor.blockNumber())
                change(cursor)

        if not self.isReadOnly():
            self.extra_cursors.edit(change_once)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.extra_cursors.cursors:
            if not self.extra_cursors.handle_key(event):
                self._handle_key(event)
        elif event.key() != _Key.Key_Shift and not self.intercept_key(event):
            self.setTabChangesFocus(event.key() == _Key.Key_Escape)
            self._handle_key(event)
            self.typed.emit(event.text())

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        if self.extra_cursors.cursors and event.commitString() and not self.isReadOnly():
            self.extra_cursors.insert(event.commitString())
        else:
            super().inputMethodEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if self.extra_cursors.cursors:
            self.extra_cursors.paste(source.text())
        else:
            super().insertFromMimeData(source)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        cursor = self.cursorForPosition(event.position().toPoint())
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left and event.modifiers() == Qt.KeyboardModifier.AltModifier:
            self.extra_cursors.toggle_at(cursor)
        elif is_left and event.modifiers() == Qt.KeyboardModifier.ControlModifier:
            self.setTextCursor(cursor)
            self.definition_requested.emit()
        else:
            if is_left:
                self.extra_cursors.clear()
            if is_left and cursor.atBlockEnd() and folding.is_folded(cursor.block()):
                self.toggle_fold(cursor.block())
            super().mousePressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Ask for the menu. A click outside the selection first moves the cursor to the clicked place."""
        clicked, current = self.cursorForPosition(event.pos()), self.textCursor()
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self.menu_requested.emit(self.viewport().mapToGlobal(self.cursorRect().bottomLeft()))
            return
        if not current.selectionStart() <= clicked.position() <= current.selectionEnd():
            self.setTextCursor(clicked)
        self.menu_requested.emit(event.globalPos())

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.Hide):
            self.setTabChangesFocus(False)
            self.interrupted.emit()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            if event.key() == _Key.Key_Escape:
                event.accept()
                return True
            if event.key() in _SHORTCUT_KEYS and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                return False
        return super().event(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            self.hovered.emit(event.pos())
            return True
        if isinstance(event, QDropEvent) and any(url.isLocalFile() for url in event.mimeData().urls()):
            event.ignore()  # The window opens a dropped file. Qt would insert its URL.
            return True
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel):
            self.interrupted.emit()
        return super().viewportEvent(event)

    def _handle_key(self, event: QKeyEvent) -> None:
        key, cursor = event.key(), self.textCursor()
        if key == _Key.Key_Home and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._go_home(cursor, select=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif self.isReadOnly() and editing.changes_text(event):
            self.edit_refused.emit(event)
        elif self.isReadOnly():
            super().keyPressEvent(event)
        elif key == _Key.Key_Tab and cursor.hasSelection():
            self.indent()
        elif key == _Key.Key_Tab:
            self.extra_cursors.edit(self._insert_tab)
        elif key == _Key.Key_Backtab or (key == _Key.Key_Backspace and editing.in_indentation(cursor)):
            self.unindent()
        elif key in (_Key.Key_Up, _Key.Key_Down) and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            editing.move_lines(cursor, down=key == _Key.Key_Down)
            self.setTextCursor(cursor)
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self.extra_cursors.edit(self._insert_line_break)
            self.ensureCursorVisible()
        else:
            if key == _Key.Key_Space:
                self._outdent_closer(cursor)
            super().keyPressEvent(event)

    def _insert_tab(self, cursor: QTextCursor) -> None:
        cursor.insertText(self._indent_unit[cursor.positionInBlock() % len(self._indent_unit) :])

    def _insert_line_break(self, cursor: QTextCursor) -> None:
        self._outdent_closer(cursor)
        before = self.highlighter.code(cursor.block())[: cursor.positionInBlock()]
        editing.new_line(cursor, before, self.language, self._indent_unit)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.highlighter.highlight(block for block, _ in self.visible_rows(event.rect()))
        rows, cursor = self.visible_rows(event.rect()), self.textCursor()
        with QPainter(self.viewport()) as painter:
            for block, row in rows:
                has_cursor = block == cursor.block() and not cursor.hasSelection()
                decorations.paint_background(painter, block, row, self.marks, has_cursor)
                decorations.paint_guides(painter, block, row, len(self._indent_unit))
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = small_font()
            font.setPointSizeF(self.font().pointSizeF() * 0.88)
            painter.setFont(font)
            for block, row in rows:
                decorations.paint_annotations(painter, block, row, self.marks)
            for extra in self.extra_cursors.cursors:
                if any(block == extra.block() for block, _ in rows):
                    caret = self.cursorRect(extra)
                    painter.fillRect(caret.x(), caret.y(), 2, caret.height(), color("accent"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep the cursor's line, which is often the paused line, in view when the editor shrinks."""
        cursor = self.cursorRect()
        super().resizeEvent(event)
        self._resize_gutter()
        if event.size().height() - 2 * cursor.height() < cursor.top() < event.oldSize().height():
            self.centerCursor()

    def _go_home(self, cursor: QTextCursor, select: bool) -> None:
        margin = len(indentation(cursor.block().text()))
        column = 0 if cursor.positionInBlock() == margin else margin
        mode = QTextCursor.MoveMode.KeepAnchor if select else QTextCursor.MoveMode.MoveAnchor
        cursor.setPosition(cursor.block().position() + column, mode)
        self.setTextCursor(cursor)

    def _outdent_closer(self, cursor: QTextCursor) -> None:
        above = cursor.block().previous()
        while above.isValid() and not above.text().strip():
            above = above.previous()
        if self.language == "lua" and above.isValid() and cursor.atBlockEnd():
            editing.outdent_closer(cursor, self.highlighter.code(above), self._indent_unit)

    def _highlight(self) -> None:
        """Highlight the visible search matches and the bracket pair at the cursor."""
        spans = [
            (span, "hover") for span in brackets.matching_brackets(self.textCursor(), self.highlighter.code)
        ]
        for block, _ in self.visible_rows() if self._search_pattern else ():
            spans += [(span, "match") for span in matches_in(block, self._search_pattern)]
        spans += [((extra.anchor(), extra.position()), "selection") for extra in self.extra_cursors.cursors]
        self.setExtraSelections([self._extra_selection(*span, role) for span, role in spans])
        self.repaint_marks()

    def _extra_selection(self, start: int, end: int, role: str) -> QTextEdit.ExtraSelection:
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        selection = QTextEdit.ExtraSelection()
        selection.cursor = cursor
        selection.format.setBackground(color(role))
        selection.format.setFontUnderline(role == "hover")
        return selection

    def _unfold_at_cursor(self) -> None:
        if not (block := self.textCursor().block()).isVisible():
            folding.unfold(block)

    def _on_edited(self) -> None:
        self.marks.hits = {}
        self.marks.revealed.reset({})
        self.repaint_marks()

    def _on_contents_change(self, position: int, _removed: int, added: int) -> None:
        document, old_count = self.document(), self._line_count
        self._line_count = document.blockCount()
        first_block = document.findBlock(position)
        in_one_line = old_count == self._line_count and first_block.contains(position + added)
        if not in_one_line or not first_block.isVisible():
            folding.unfold(first_block)
            folding.unfold(document.findBlock(min(position + added, document.characterCount() - 1)))
        if not in_one_line and (moves := self.marks.update_lines()):
            self._breakpoints.move_lines(self.file, moves)

    def _show_breakpoints(self) -> None:
        self.marks.breakpoints.reset(self._breakpoints.in_file(self.file))
        self.repaint_marks()

    def _on_update_request(self, _rect: QRect, scrolled: int) -> None:
        if scrolled:
            self.gutter.update()

    def _resize_gutter(self) -> None:
        width, inside = self.gutter.preferred_width(), self.contentsRect()
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self.gutter.setGeometry(inside.left(), inside.top(), width, inside.height())


def matches_in(block: QTextBlock, pattern: re.Pattern[str] | None) -> list[tuple[int, int]]:
    """Return the start and end, as document positions, of each match in a line."""
    text, start = block.text(), block.position()
    found = pattern.finditer(text) if pattern else ()
    return [(start + qt_length(text[: m.start()]), start + qt_length(text[: m.end()])) for m in found if m[0]]
