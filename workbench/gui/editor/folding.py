"""Folds code by indentation. A line is folded if the line after it is hidden, so there is no other state."""

from collections.abc import Iterator

from PySide6.QtGui import QTextBlock, QTextDocument

from workbench.gui.editor.marks import indentation


def is_folded(block: QTextBlock) -> bool:
    following = block.next()
    return following.isValid() and not following.isVisible()


def can_fold(block: QTextBlock) -> bool:
    return next(_body(block), None) is not None


def next_visible(block: QTextBlock) -> QTextBlock:
    """Return the next line that is shown, in constant time however long a fold is."""
    if not is_folded(block):
        return block.next()
    found = block.document().findBlockByLineNumber(block.firstLineNumber() + 1)
    return found if found.blockNumber() > block.blockNumber() else QTextBlock()


def enclosing_header(block: QTextBlock) -> QTextBlock | None:
    """Return the first line of the innermost unfolded region that contains this line."""
    if can_fold(block) and not is_folded(block):
        return block
    depth = None
    while block.isValid():
        if block.text().strip():
            if depth is not None and _depth(block) < depth:
                return block
            depth = _depth(block) if depth is None else depth
        block = block.previous()
    return None


def fold(header: QTextBlock) -> None:
    if body := list(_body(header)):
        _set_visible(header, body[-1], False)


def unfold(block: QTextBlock) -> None:
    """Show the lines of the fold that starts at this line or hides it."""
    while not block.isVisible() and block.previous().isValid():
        block = block.previous()
    last = block
    while is_folded(last):
        last = last.next()
    if last != block or not block.isVisible():
        _set_visible(block, last, True)


def fold_all(document: QTextDocument) -> None:
    block = document.firstBlock()
    while block.isValid():
        fold(block)
        block = next_visible(block)


def unfold_all(document: QTextDocument) -> None:
    _set_visible(document.firstBlock(), document.lastBlock(), True)


def _depth(block: QTextBlock) -> int:
    return len(indentation(block.text()).expandtabs(4))


def _body(header: QTextBlock) -> Iterator[QTextBlock]:
    """Yield the non-blank lines below the header that are indented further than it is."""
    depth, block = _depth(header), header.next()
    while header.text().strip() and block.isValid():
        if block.text().strip():
            if _depth(block) <= depth:
                return
            yield block
        block = block.next()


def _set_visible(header: QTextBlock, last: QTextBlock, visible: bool) -> None:
    header.setVisible(True)
    block = header
    while block != last:
        block = block.next()
        block.setVisible(visible)
        block.setLineCount(int(visible))
    document = header.document()
    document.markContentsDirty(header.position(), last.position() + last.length() - header.position())
    layout = document.documentLayout()
    layout.documentSizeChanged.emit(layout.documentSize())
