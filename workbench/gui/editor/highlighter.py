"""Syntax highlighting for the editor."""

from collections.abc import Iterable

from PySide6.QtCore import QObject
from PySide6.QtGui import QTextBlock, QTextCharFormat, QTextDocument, QTextLayout

from workbench.gui.editor.lexing import (
    ColorRun,
    Language,
    LexerState,
    blank_out,
    color_runs,
    lua_strings_and_comments,
)
from workbench.gui.theme import color, colors


def qt_length(text: str) -> int:
    """Return the length in UTF-16 units, which is how Qt counts. An emoji has a length of two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QObject):
    """Highlights only the visible lines. QSyntaxHighlighter would redo the whole file after each `--[[`."""

    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self._document = document
        self._language = language
        self._start_states: list[LexerState] = [None]  # The state at the start of each line that was lexed.
        document.contentsChange.connect(self._invalidate_from)

    def highlight(self, blocks: Iterable[QTextBlock]) -> None:
        text_color = colors().text
        for block in blocks:
            text, state = block.text(), self._state_before(block)
            fingerprint = hash((text, state, text_color)) & 0x7FFF_FFFF
            if block.userState() != fingerprint:
                block.setUserState(fingerprint)
                block.layout().setFormats(
                    [_format_range(text, run) for run in color_runs(self._language, text, state)]
                )
                self._document.markContentsDirty(block.position(), block.length())

    def strings_and_comments(self, block: QTextBlock) -> list[ColorRun]:
        """Return the strings and comments in a line of Lua."""
        return (
            lua_strings_and_comments(block.text(), self._state_before(block))[0]
            if self._language == "lua"
            else []
        )

    def code(self, block: QTextBlock) -> str:
        """Return the line with its strings and comments replaced by spaces."""
        return blank_out(block.text(), self.strings_and_comments(block))

    def _state_before(self, block: QTextBlock) -> LexerState:
        if self._language != "lua":
            return None
        number = block.blockNumber()
        if number >= len(self._start_states):
            earlier = self._document.findBlockByNumber(len(self._start_states) - 1)
            while number >= len(self._start_states):
                self._start_states.append(lua_strings_and_comments(earlier.text(), self._start_states[-1])[1])
                earlier = earlier.next()
        return self._start_states[number]

    def _invalidate_from(self, position: int, _removed: int, _added: int) -> None:
        del self._start_states[max(self._document.findBlock(position).blockNumber(), 0) + 1 :]


def _format_range(text: str, run: ColorRun) -> QTextLayout.FormatRange:
    start, end, role = run
    char_format = QTextCharFormat()
    char_format.setForeground(color(role))
    char_format.setFontItalic(role == "comment")
    span = QTextLayout.FormatRange()
    span.start, span.length, span.format = qt_length(text[:start]), qt_length(text[start:end]), char_format
    return span
