"""The find and replace bar above the code."""

import re
from bisect import bisect_left

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QLineEdit

from workbench.gui.editor import editing
from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.highlighter import qt_length
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.labels import plain_label, restyle
from workbench.gui.widgets.layout import hbox

Match = tuple[int, int, re.Match[str]]  # The start and end are positions in the document.


def search_pattern(text: str, match_case: bool, whole_words: bool, is_regex: bool) -> re.Pattern[str] | None:
    """Return the pattern for a search, or None if the text is empty or an invalid regular expression."""
    source = text if is_regex else re.escape(text)
    bounded = rf"(?<!\w)(?:{source})(?!\w)" if whole_words else source
    try:
        return re.compile(bounded, 0 if match_case else re.IGNORECASE) if source else None
    except (re.error, FutureWarning, OverflowError):
        return None


class FindBar(QFrame):
    """Finds and replaces text or regular expressions in the current file."""

    def __init__(self) -> None:
        super().__init__()
        self._view: CodeView | None = None
        self.query = QLineEdit(placeholderText="Find")
        self.query.setAccessibleName("Find")
        self.replacement = QLineEdit(placeholderText="Replace with")
        self.replacement.setAccessibleName("Replace with")
        self.count = plain_label(tone="muted")
        self.case = tool_button("case-sensitive", "Match case", self._search, checked=False)
        self.word = tool_button("whole-word", "Match whole words", self._search, checked=False)
        self.regex = tool_button("regex", "Use a regular expression", self._search, checked=False)
        self.replace_all_button = tool_button("replace-all", "Replace all (Ctrl+Enter)", self._replace_all)
        self._replace_widgets = (
            self.replacement,
            tool_button("replace", "Replace (Enter)", self._replace),
            self.replace_all_button,
        )
        parts = (
            self.query,
            self.case,
            self.word,
            self.regex,
            self.count,
            tool_button("arrow-up", "Previous match (Shift+Enter)", self._previous),
            tool_button("arrow-down", "Next match (Enter)", self._next),
            *self._replace_widgets,
            tool_button("close", "Close (Escape)", self._close),
        )
        hbox(self, *parts, margins=(6, 3, 4, 3), spacing=2)
        self.count.setMinimumWidth(self.fontMetrics().horizontalAdvance("No results "))
        self.count.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setTabOrder(self.query, self.replacement)
        self.setProperty("surface", "bar")
        self.query.textEdited.connect(self._search)
        self.hide()

    def open(self, view: CodeView, replacing: bool) -> None:
        self._view = view
        selected = view.textCursor().selectedText()
        if selected and "\u2029" not in selected and not self.regex.isChecked():
            self.query.setText(selected)
        for widget in self._replace_widgets:
            widget.setVisible(replacing and not view.isReadOnly())
        self.show()
        self.query.setFocus()
        self.query.selectAll()
        self._search()

    def dismiss(self) -> None:
        if self._view:
            self._view.show_matches(None)
        self._view = None
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._previous()
        elif self.replacement.isVisible() and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._replace_all()
        elif self.replacement.hasFocus():
            self._replace()
        else:
            self._next()

    def _close(self) -> None:
        if self._view:
            self._view.setFocus()
        self.dismiss()

    def _pattern(self) -> re.Pattern[str] | None:
        options = (button.isChecked() for button in (self.case, self.word, self.regex))
        return search_pattern(self.query.text(), *options)

    def _matches(self) -> list[Match]:
        pattern, matches, start = self._pattern(), [], 0
        if pattern and self._view:
            for line in self._view.text.split("\n"):
                for found in filter(lambda found: found[0], pattern.finditer(line)):
                    first = start + qt_length(line[: found.start()])
                    matches.append((first, first + qt_length(found[0]), found))
                start += qt_length(line) + 1
        return matches

    def _search(self) -> None:
        self._select_match(0)

    def _next(self) -> None:
        self._select_match(1)

    def _previous(self) -> None:
        self._select_match(-1)

    def _select_match(self, step: int) -> None:
        if not self._view:
            return
        matches, cursor = self._matches(), self._view.textCursor()
        self._view.show_matches(self._pattern())
        restyle(self.query, "invalid", bool(self.query.text() and not matches))
        if not matches:
            self.count.setText(self.query.text() and ("No results" if self._pattern() else "Invalid regex"))
            return
        after = cursor.selectionEnd() if step > 0 else cursor.selectionStart()
        number = (bisect_left(matches, after, key=lambda match: match[0]) + min(step, 0)) % len(matches)
        cursor.setPosition(matches[number][0])
        cursor.setPosition(matches[number][1], QTextCursor.MoveMode.KeepAnchor)
        self._view.setTextCursor(cursor)
        self.count.setText(f"{number + 1} of {len(matches)}")

    def _replace(self) -> None:
        if self._view:
            cursor = self._view.textCursor()
            selected = cursor.selectionStart(), cursor.selectionEnd()
            if self._substitute(self._view, [match for match in self._matches() if match[:2] == selected]):
                self._next()

    def _replace_all(self) -> None:
        matches = self._matches()
        if self._view and self._substitute(self._view, matches):
            self.count.setText(f"Replaced {len(matches)}")

    def _substitute(self, view: CodeView, matches: list[Match]) -> bool:
        text = self.replacement.text()
        try:
            texts = [found.expand(text) if self.regex.isChecked() else text for _, _, found in matches]
        except (re.error, IndexError):
            self.count.setText("Invalid replacement")
            return False
        with editing.single_undo_step(view.textCursor()):
            for (start, end, _), new in zip(reversed(matches), reversed(texts), strict=True):
                editing.replace_span(view.document(), start, end, new)
        return True
