"""The Search panel, which lists the matches of a text in the project, or the uses of a name."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.gui.editor.find_bar import search_pattern
from workbench.gui.editor.tab_strip import file_icon
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.labels import ElidedLabel
from workbench.gui.widgets.layout import hbox, vbox
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.util.text import counted

_MAX_MATCHES = 2_000
_DEBOUNCE_MS = 200
_CONTEXT_BEFORE, _CONTEXT_AFTER = 12, 120  # In characters.


class SearchMatch(NamedTuple):
    """A place in a file, with the text of its line."""

    file: str
    line: int
    column: int
    length: int
    text: str


class SearchPanel(QWidget):
    """Searches all files of the project, including their unsaved changes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._editor = workspace.editor
        self.query = QLineEdit(placeholderText="Find in project")
        self.query.setAccessibleName("Find in project")
        self.case = tool_button("case-sensitive", "Match case", self._search, checked=False)
        self.word = tool_button("whole-word", "Match whole words", self._search, checked=False)
        self.regex = tool_button("regex", "Use a regular expression", self._search, checked=False)
        self.summary = ElidedLabel("muted")
        self.summary.setContentsMargins(6, 0, 4, 0)
        self.tree = RowTree("Search results")
        bar = hbox(None, self.query, self.case, self.word, self.regex, margins=(4, 4, 2, 0), spacing=1)
        vbox(self, bar, self.summary, self.tree, spacing=3, stretch=self.tree)
        self.setFocusProxy(self.query)
        self._timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._timer.timeout.connect(self._search)
        self.query.textEdited.connect(self._search_soon)
        for signal in (self._editor.edited, workspace.project.files_changed):
            signal.connect(self._on_files_changed)
        workspace.project.loaded.connect(self._on_loaded)

    def start(self) -> None:
        """Search for the text that is selected in the editor, or else let the user type."""
        selected = self._editor.view.textCursor().selectedText() if self._editor.view else ""
        if selected and "\u2029" not in selected:
            self.query.setText(re.escape(selected) if self.regex.isChecked() else selected)
        self.query.selectAll()
        self._search()

    def show_places(self, title: str, matches: Sequence[SearchMatch]) -> None:
        """List places that another command found."""
        self.query.clear()
        self._timer.stop()
        self._show(title, matches)
        self.tree.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._editor.focus()
        elif self.query.hasFocus() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down):
            self._search()
            self.tree.setFocus()
        else:
            super().keyPressEvent(event)

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self._search()

    def _on_files_changed(self) -> None:
        if self.query.text() and self.isVisible():
            self._search_soon()

    def _search_soon(self) -> None:
        self._timer.start()

    def _search(self) -> None:
        self._timer.stop()
        text = self.query.text()
        pattern = search_pattern(text, self.case.isChecked(), self.word.isChecked(), self.regex.isChecked())
        matches = list(islice(self._matches(pattern), _MAX_MATCHES + 1)) if pattern else []
        if len(matches) > _MAX_MATCHES:
            self._show(f"Only the first {_MAX_MATCHES:,} results are shown.", matches[:-1])
        elif matches:
            files = len({match.file for match in matches})
            self._show(f"{counted(len(matches), 'result')} in {counted(files, 'file')}", matches)
        else:
            self._show(text and ("No results" if pattern else "The regular expression is invalid."), [])

    def _matches(self, pattern: re.Pattern[str]) -> Iterator[SearchMatch]:
        for file, text in sorted(self._editor.texts().items()):
            for number, line in enumerate(text.split("\n"), 1):
                for found in pattern.finditer(line):
                    if found[0]:
                        yield SearchMatch(file, number, found.start(), len(found[0]), line)

    def _show(self, summary: str, matches: Sequence[SearchMatch]) -> None:
        self.summary.show_text(summary)
        by_file = groupby(matches, key=lambda match: match.file)
        self.tree.show_rows([self._file_row(file, list(found)) for file, found in by_file])

    def _file_row(self, file: str, matches: list[SearchMatch]) -> TreeRow:
        return TreeRow(
            file,
            [TextSpan(file)],
            *file_icon(file),
            tail=TextSpan(f"{len(matches):,}", "muted"),
            children=lambda: paged(matches, self._match_row, lambda match: f"Line {match.line}"),
            starts_open=True,
        )

    def _match_row(self, match: SearchMatch) -> TreeRow:
        before, rest = match.text[: match.column].lstrip(), match.text[match.column :]
        before = before if len(before) <= _CONTEXT_BEFORE else "…" + before[-_CONTEXT_BEFORE:]
        return TreeRow(
            (match.line, match.column),
            [TextSpan(before + rest[:_CONTEXT_AFTER])],
            tail=TextSpan(str(match.line), "muted"),
            tooltip=f"{match.file}:{match.line}: {match.text.strip()}",
            clipboard_text=match.text,
            choose=partial(self._reveal, match),
            commands=[UiCommand("Go to this line", self._editor.focus)],
        )

    def _reveal(self, match: SearchMatch) -> None:
        self._editor.select(match.file, match.line, match.column, match.length)
