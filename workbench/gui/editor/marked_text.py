"""The base class of the code view, with the parts that the gutter needs."""

from PySide6.QtCore import QRect, QRectF, Signal
from PySide6.QtGui import QTextBlock
from PySide6.QtWidgets import QPlainTextEdit

from workbench.gui.editor import folding
from workbench.gui.editor.highlighter import Highlighter
from workbench.gui.editor.lexing import language_of
from workbench.gui.editor.marks import LineMarks


class MarkedText(QPlainTextEdit):
    """A file's highlighted text, with the marks and the on-screen position of each line."""

    breakpoint_edit_requested = Signal(str, int)

    def __init__(self, file: str, text: str) -> None:
        super().__init__()
        self.file, self.language = file, language_of(file)
        self.setPlainText(text)
        self.highlighter = Highlighter(self.document(), self.language)
        self.marks = LineMarks(self.document())

    def toggle_fold(self, header: QTextBlock) -> None:
        if folding.is_folded(header):
            folding.unfold(header)
        else:
            folding.fold(header)
        self._after_folding()

    def fold(self) -> None:
        if header := folding.enclosing_header(self.textCursor().block()):
            self.toggle_fold(header)

    def unfold(self) -> None:
        folding.unfold(self.textCursor().block())
        self._after_folding()

    def fold_all(self) -> None:
        folding.fold_all(self.document())
        self._after_folding()

    def unfold_all(self) -> None:
        folding.unfold_all(self.document())
        self._after_folding()

    def _after_folding(self) -> None:
        """Move the cursor out of a fold that hides it, and paint the view and its gutter again."""
        cursor = self.textCursor()
        if not cursor.block().isVisible():
            header = cursor.block()
            while not header.isVisible():
                header = header.previous()
            cursor.setPosition(header.position() + header.length() - 1)
            self.setTextCursor(cursor)
        self.update()
        self.viewport().update()

    def row(self, block: QTextBlock) -> QRectF:
        return self.blockBoundingGeometry(block).translated(self.contentOffset())

    def visible_rows(self, within: QRect | None = None) -> list[tuple[QTextBlock, QRectF]]:
        within = within or self.viewport().rect()
        block, offset = self.firstVisibleBlock(), self.contentOffset()
        top, rows = offset.y(), []
        while block.isValid() and top <= within.bottom():
            # This call lays the block out. Its result is not used, because it has a margin on the last block.
            self.blockBoundingRect(block)
            height = block.layout().boundingRect().height()
            if top + height >= within.top():
                rows.append((block, QRectF(offset.x(), top, within.width(), height)))
            top, block = top + height, folding.next_visible(block)
        return rows
