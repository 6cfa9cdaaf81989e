"""Line-based editing commands. Each command is a single undo step."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, pairwise

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextBlock, QTextCursor, QTextDocument

from workbench.gui.editor.highlighter import qt_length
from workbench.gui.editor.lexing import Language
from workbench.gui.editor.marks import indentation

_OPENS_BLOCK = {
    "lua": re.compile(r"(\b(then|do|else|repeat)|[{(]|\bfunction\b[^()]*\([^()]*\))\s*$"),
    "yaml": re.compile(r":\s*[|>]?$"),
    "shell": re.compile(r"(\b(then|do|else)|\{)\s*$"),
}
_CLOSES_BLOCK = re.compile(r"\s+(end|else|elseif|until|\})[,)\s]*")


@contextmanager
def single_undo_step(cursor: QTextCursor) -> Iterator[None]:
    cursor.beginEditBlock()
    try:
        yield
    finally:
        cursor.endEditBlock()


def text_of(document: QTextDocument) -> str:
    # toPlainText would turn no-break spaces into spaces.
    return document.toRawText().replace("\u2029", "\n")


def column_of(cursor: QTextCursor) -> int:
    """Return the cursor's column in Python characters. Qt counts UTF-16 units instead."""
    units = cursor.block().text().encode("utf-16-le", "surrogatepass")[: 2 * cursor.positionInBlock()]
    return len(units.decode("utf-16-le", "surrogatepass"))


def cursor_at(document: QTextDocument, line: int, column: int, length: int = 0) -> QTextCursor:
    """Return a cursor that selects `length` characters. A place past the end is moved to the end."""
    block = document.findBlockByNumber(min(max(line, 1), document.blockCount()) - 1)
    cursor, text = QTextCursor(block), block.text()
    cursor.setPosition(block.position() + qt_length(text[: column + length]))
    cursor.setPosition(block.position() + qt_length(text[:column]), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def select_word(cursor: QTextCursor) -> None:
    """Select the name that the cursor touches. Unlike Qt's words, a name includes underscores."""
    text, column, start = cursor.block().text(), column_of(cursor), cursor.block().position()
    for word in re.finditer(r"\w+", text):
        if word.start() <= column <= word.end():
            cursor.setPosition(start + qt_length(text[: word.start()]))
            cursor.setPosition(start + qt_length(text[: word.end()]), QTextCursor.MoveMode.KeepAnchor)
            return


def types_text(event: QKeyEvent) -> bool:
    has_control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
    return bool(event.text()) and event.text().isprintable() and not has_control


def changes_text(event: QKeyEvent) -> bool:
    keys = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Backspace, Qt.Key.Key_Delete)
    standard = (QKeySequence.StandardKey.Paste, QKeySequence.StandardKey.Cut)
    return types_text(event) or event.key() in keys or any(map(event.matches, standard))


def indent_unit(text: str, language: Language) -> str:
    """Return the file's most common indentation step, or a default for the language."""
    indents = [indentation(line) for line in text.split("\n", 500)[:500] if line.strip()]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b.startswith(a) and a != b)
    usable = (step for step, _ in steps.most_common() if step in ("\t", "  ", "   ", "    ", " " * 8))
    return next(usable, "  " if language == "yaml" else "    ")


def replace_span(document: QTextDocument, start: int, end: int, text: str) -> None:
    cursor = QTextCursor(document)
    cursor.setPosition(start)
    cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
    cursor.insertText(text)


def replace_text(document: QTextDocument, text: str) -> None:
    """Replace the text by editing only the lines that differ, so that the cursor and marks stay put."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", whole) for whole in (text_of(document), text))
    starts = [0, *accumulate(map(qt_length, old))]
    with single_undo_step(QTextCursor(document)):
        for change, first, last, new_first, new_last in reversed(
            SequenceMatcher(None, old, new).get_opcodes()
        ):
            if change == "replace" and last - first == new_last - new_first:
                for offset in reversed(range(last - first)):
                    _rewrite_line(
                        document, starts[first + offset], old[first + offset], new[new_first + offset]
                    )
            elif change != "equal":
                replace_span(document, starts[first], starts[last], "".join(new[new_first:new_last]))


def moved_line(old: str, new: str, line: int) -> int:
    """Map a line number of the old text to the corresponding line of the new text."""
    for _, first, last, new_first, new_last in _line_changes(old, new):
        if first < line <= last:
            return min(new_first + line - first, max(new_last, new_first + 1))
    return line


@lru_cache(maxsize=1)
def _line_changes(old: str, new: str) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()


def _rewrite_line(document: QTextDocument, start: int, old: str, new: str) -> None:
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    replace_span(document, start, start + qt_length(old), new)


def _selected_lines(cursor: QTextCursor) -> list[QTextBlock]:
    blocks = [cursor.document().findBlock(cursor.selectionStart())]
    while (after := blocks[-1].next()).isValid() and after.position() < cursor.selectionEnd():
        blocks.append(after)
    return blocks


def _splice(block: QTextBlock, column: int, removed: int, text: str = "") -> None:
    replace_span(block.document(), block.position() + column, block.position() + column + removed, text)


def indent(cursor: QTextCursor, unit: str) -> None:
    with single_undo_step(cursor):
        for block in _selected_lines(cursor):
            if block.text() or not cursor.hasSelection():
                _splice(block, 0, 0, unit)


def unindent(cursor: QTextCursor, unit: str) -> None:
    with single_undo_step(cursor):
        for block in _selected_lines(cursor):
            if step := re.match(rf"\t| {{1,{len(unit.expandtabs(4))}}}", block.text()):
                _splice(block, 0, step.end())


def in_indentation(cursor: QTextCursor) -> bool:
    """Return whether the cursor is at the end of the line's indentation, with nothing selected."""
    return not cursor.hasSelection() and 0 < cursor.positionInBlock() == len(
        indentation(cursor.block().text())
    )


def move_lines(cursor: QTextCursor, down: bool) -> None:
    """Move the selected lines by moving their neighbour past them, so that they keep their marks."""
    lines, document = _selected_lines(cursor), cursor.document()
    other = lines[-1].next() if down else lines[0].previous()
    if not other.isValid():
        return
    start, end = lines[0].position(), lines[-1].position() + lines[-1].length() - 1
    text, length, anchor, position = other.text(), other.length(), cursor.anchor(), cursor.position()
    with single_undo_step(cursor):
        if down:
            replace_span(document, end, end + length, "")
            replace_span(document, start, start, text + "\n")
        else:
            replace_span(document, end, end, "\n" + text)
            replace_span(document, start - length, start, "")
    shift, last = length if down else -length, document.characterCount() - 1
    cursor.setPosition(min(anchor + shift, last))
    cursor.setPosition(min(position + shift, last), QTextCursor.MoveMode.KeepAnchor)


def toggle_comment(cursor: QTextCursor, language: Language) -> None:
    prefix = "--" if language == "lua" else "#"
    lines = _selected_lines(cursor)
    lines = [block for block in lines if block.text().strip()] or lines
    prefix_matches = [re.match(rf"\s*({prefix} ?)", block.text()) for block in lines]
    column = min(len(indentation(block.text())) for block in lines)
    with single_undo_step(cursor):
        for block, found in zip(lines, prefix_matches, strict=True):
            if found and all(prefix_matches):
                _splice(block, found.start(1), len(found[1]))
            else:
                _splice(block, column, 0, prefix + " ")


def new_line(cursor: QTextCursor, code_before: str, language: Language, unit: str) -> None:
    """Start a line with the same indentation, or with one more level after a line that opens a block."""
    margin = indentation(cursor.block().text()[: cursor.positionInBlock()])
    opens = language in _OPENS_BLOCK and _OPENS_BLOCK[language].search(code_before)
    cursor.insertText("\n" + margin + (unit if opens else ""))


def outdent_closer(cursor: QTextCursor, code_above: str, unit: str) -> None:
    """Align a newly typed `end` or `else` with the line that opened its block."""
    block = cursor.block()
    if _CLOSES_BLOCK.fullmatch(block.text()):
        body = indentation(code_above) + (unit if _OPENS_BLOCK["lua"].search(code_above) else "")
        if indentation(block.text()) == body:
            unindent(cursor, unit)
