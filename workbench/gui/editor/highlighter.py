"""Colours the lines on screen. QSyntaxHighlighter would colour the whole file at each `--[[`."""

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
    """Qt counts UTF-16 units, so an emoji is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QObject):
    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self._document = document
        self._language = language
        self._carries: list[LexerState] = [None]  # Into each line, as far as anyone has asked.
        document.contentsChange.connect(self._forget_from)

    def colour(self, blocks: Iterable[QTextBlock]) -> None:
        ink = colors().text
        for block in blocks:
            text, carry = block.text(), self._carry_into(block)
            stamp = hash((text, carry, ink)) & 0x7FFF_FFFF
            if block.userState() != stamp:
                block.setUserState(stamp)
                block.layout().setFormats(
                    [_format(text, run) for run in color_runs(self._language, text, carry)]
                )
                self._document.markContentsDirty(block.position(), block.length())

    def quoted(self, block: QTextBlock) -> list[ColorRun]:
        """The strings and comments of a line of Lua."""
        return (
            lua_strings_and_comments(block.text(), self._carry_into(block))[0]
            if self._language == "lua"
            else []
        )

    def code(self, block: QTextBlock) -> str:
        """A line with spaces for its strings and comments."""
        return blank_out(block.text(), self.quoted(block))

    def _carry_into(self, block: QTextBlock) -> LexerState:
        if self._language != "lua":
            return None
        number = block.blockNumber()
        if number >= len(self._carries):
            earlier = self._document.findBlockByNumber(len(self._carries) - 1)
            while number >= len(self._carries):
                self._carries.append(lua_strings_and_comments(earlier.text(), self._carries[-1])[1])
                earlier = earlier.next()
        return self._carries[number]

    def _forget_from(self, position: int, _removed: int, _added: int) -> None:
        del self._carries[max(self._document.findBlock(position).blockNumber(), 0) + 1 :]


def _format(text: str, run: ColorRun) -> QTextLayout.FormatRange:
    start, end, role = run
    look = QTextCharFormat()
    look.setForeground(color(role))
    look.setFontItalic(role == "comment")
    span = QTextLayout.FormatRange()
    span.start, span.length, span.format = qt_length(text[:start]), qt_length(text[start:end]), look
    return span
