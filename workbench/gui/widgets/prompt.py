"""The input line of the console and the other prompts."""

from collections.abc import Callable, Iterable
from os.path import commonprefix

from PySide6.QtCore import QEvent, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QFrame, QLineEdit, QWidget

from workbench.gui.theme import mono_font
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox, surface

_HISTORY_LIMIT = 200
_MAX_COMPLETIONS = 200


class Prompt(QLineEdit):
    """A command line with history (Up, Down) and completion (Tab)."""

    entered = Signal(str)

    def __init__(self, name: str, history: list[str], complete: Callable[[list[str]], Iterable[str]]) -> None:
        """`complete` receives the words before the one being typed. `history` is modified in place."""
        super().__init__()
        self.setAccessibleName(name)
        self.setFont(mono_font())
        self._history, self._complete = history, complete
        # The offset into the history, and the text typed before recalling.
        self._history_offset, self._draft = 0, ""
        self._words = QStringListModel(self)
        self.suggestions = QCompleter(self._words, self)
        self.suggestions.setWidget(self)
        self.suggestions.activated[str].connect(self._insert_completion)  # type: ignore[index]

    def event(self, event: QEvent) -> bool:
        # In an empty line, Tab moves the focus, so that keyboard users can leave the prompt.
        is_tab = (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() == Qt.Key.Key_Tab
        )
        if is_tab and self.text() and not self._is_suggesting():
            self._suggest()
            return True
        if is_tab and self._is_suggesting():
            event.ignore()
            return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape) and self._is_suggesting():
            event.ignore()  # The completer handles the key.
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._submit()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._recall(1 if key == Qt.Key.Key_Up else -1)
        else:
            super().keyPressEvent(event)
            if self._is_suggesting():
                self._show_suggestions(self._matches())

    def _is_suggesting(self) -> bool:
        popup = self.suggestions.popup()
        return bool(popup and popup.isVisible())

    def _submit(self) -> None:
        if line := self.text().strip():
            self._history[:] = [*(old for old in self._history if old != line), line][-_HISTORY_LIMIT:]
            self._history_offset = 0
            self.clear()
            self.entered.emit(line)

    def _recall(self, distance: int) -> None:
        if self._history_offset == 0:
            self._draft = self.text()
        self._history_offset = min(max(self._history_offset + distance, 0), len(self._history))
        self.setText(self._history[-self._history_offset] if self._history_offset else self._draft)

    def _current_word(self) -> str:
        return self.text()[: self.cursorPosition()].rpartition(" ")[2]

    def _matches(self) -> list[str]:
        before = self.text()[: self.cursorPosition()].rpartition(" ")[0].split()
        found = (word for word in self._complete(before) if word.startswith(self._current_word()))
        return list(dict.fromkeys(found))[:_MAX_COMPLETIONS]

    def _suggest(self) -> None:
        matches = self._matches()
        if len(matches) == 1:
            self._insert_completion(matches[0])
        elif matches:
            self.insert(commonprefix(matches).removeprefix(self._current_word()))  # noqa: RUF071
            self._show_suggestions(matches)

    def _show_suggestions(self, matches: list[str]) -> None:
        popup = self.suggestions.popup()
        assert popup
        self._words.setStringList(matches)
        popup.setFont(self.font())
        popup.setProperty("popup", True)
        popup_rect = self.cursorRect()
        popup_rect.setWidth(popup.sizeHintForColumn(0) + 30)
        self.suggestions.complete(popup_rect)
        popup.setCurrentIndex(self.suggestions.completionModel().index(0, 0))

    def _insert_completion(self, word: str) -> None:
        self.insert(word.removeprefix(self._current_word()) + ("" if word.endswith(("=", ":", ".")) else " "))


def prompt_bar(sign: str, prompt: Prompt, *extras: QWidget) -> QFrame:
    bar = surface("base")
    label = plain_label(sign, "muted")
    label.setFont(mono_font())
    hbox(bar, label, prompt, *extras, margins=(6, 1, 4, 3), spacing=4, stretch=prompt)
    return bar
