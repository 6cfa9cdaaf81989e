"""Finds the match of the bracket or Lua block keyword at the cursor."""

import re
from collections.abc import Callable, Iterator

from PySide6.QtGui import QTextBlock, QTextCursor

from workbench.gui.editor.highlighter import qt_length

TextRange = tuple[int, int]

_MAX_SCANNED_LINES = 200  # This limits the cost of an unmatched bracket.
_PAIRS = (
    (("(",), (")",)),
    (("[",), ("]",)),
    (("{",), ("}",)),
    (("function", "if", "do"), ("end",)),
    (("repeat",), ("until",)),
)
_TOKEN = re.compile(r"[()\[\]{}]|\b(?:function|if|do|end|repeat|until)\b")


def matching_brackets(cursor: QTextCursor, code: Callable[[QTextBlock], str]) -> list[TextRange]:
    """Return the ranges of the bracket at the cursor and of its match, or an empty list.

    `code` returns a line without its strings and comments.
    """
    offset = cursor.position()
    touching = [(word, span) for word, span in _tokens(cursor.block(), code) if span[0] <= offset <= span[1]]
    if not touching:
        return []
    word, origin = touching[-1]
    openers, closers = next(pair for pair in _PAIRS if word in pair[0] + pair[1])
    forwards = word in openers
    same, other = (openers, closers) if forwards else (closers, openers)
    block, depth = cursor.block(), 0
    for _ in range(_MAX_SCANNED_LINES):
        for found, span in sorted(_tokens(block, code), key=lambda token: token[1], reverse=not forwards):
            if span == origin or (span > origin) == forwards:
                depth += (found in same) - (found in other)
                if depth == 0:
                    return [origin, span]
        block = block.next() if forwards else block.previous()
        if not block.isValid():
            break
    return []


def _tokens(block: QTextBlock, code: Callable[[QTextBlock], str]) -> Iterator[tuple[str, TextRange]]:
    text = block.text()
    for token in _TOKEN.finditer(code(block)):
        start = block.position() + qt_length(text[: token.start()])
        yield token[0], (start, start + len(token[0]))
