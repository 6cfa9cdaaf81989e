"""A line to type commands in, with history (Up, Down) and completion (Tab)."""

from collections.abc import Callable, Iterable
from os.path import commonprefix

from PySide6.QtCore import QEvent, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QFrame, QLineEdit, QWidget

from workbench.gui.theme import mono_font
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox, surface

_HISTORY_LIMIT = 200
_MOST_COMPLETIONS = 200


class Prompt(QLineEdit):
    entered = Signal(str)

    def __init__(self, name: str, history: list[str], complete: Callable[[list[str]], Iterable[str]]) -> None:
        """`complete` is given the words before the one being typed. `history` is changed in place."""
        super().__init__()
        self.setAccessibleName(name)
        self.setFont(mono_font())
        self._history, self._complete = history, complete
        self._recalled, self._draft = 0, ""  # How far back in the history, and what was typed before.
        self._words = QStringListModel(self)
        self.suggestions = QCompleter(self._words, self)
        self.suggestions.setWidget(self)
        self.suggestions.activated[str].connect(self._take_word)  # type: ignore[index]

    def event(self, event: QEvent) -> bool:
        # In an empty line Tab moves on, so the keyboard is never trapped here.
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
            event.ignore()  # The completer takes it.
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._enter()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._recall(1 if key == Qt.Key.Key_Up else -1)
        else:
            super().keyPressEvent(event)
            if self._is_suggesting():
                self._show_suggestions(self._matches())

    def _is_suggesting(self) -> bool:
        popup = self.suggestions.popup()
        return bool(popup and popup.isVisible())

    def _enter(self) -> None:
        if line := self.text().strip():
            self._history[:] = [*(old for old in self._history if old != line), line][-_HISTORY_LIMIT:]
            self._recalled = 0
            self.clear()
            self.entered.emit(line)

    def _recall(self, distance: int) -> None:
        if self._recalled == 0:
            self._draft = self.text()
        self._recalled = min(max(self._recalled + distance, 0), len(self._history))
        self.setText(self._history[-self._recalled] if self._recalled else self._draft)

    def _begun_word(self) -> str:
        return self.text()[: self.cursorPosition()].rpartition(" ")[2]

    def _matches(self) -> list[str]:
        before = self.text()[: self.cursorPosition()].rpartition(" ")[0].split()
        found = (word for word in self._complete(before) if word.startswith(self._begun_word()))
        return list(dict.fromkeys(found))[:_MOST_COMPLETIONS]

    def _suggest(self) -> None:
        matches = self._matches()
        if len(matches) == 1:
            self._take_word(matches[0])
        elif matches:
            self.insert(commonprefix(matches).removeprefix(self._begun_word()))  # noqa: RUF071
            self._show_suggestions(matches)

    def _show_suggestions(self, matches: list[str]) -> None:
        popup = self.suggestions.popup()
        assert popup
        self._words.setStringList(matches)
        popup.setFont(self.font())
        popup.setProperty("popup", True)
        place = self.cursorRect()
        place.setWidth(popup.sizeHintForColumn(0) + 30)
        self.suggestions.complete(place)
        popup.setCurrentIndex(self.suggestions.completionModel().index(0, 0))

    def _take_word(self, word: str) -> None:
        self.insert(word.removeprefix(self._begun_word()) + ("" if word.endswith(("=", ":", ".")) else " "))


def prompt_bar(sign: str, prompt: Prompt, *extras: QWidget) -> QFrame:
    bar = surface("base")
    label = plain_label(sign, "muted")
    label.setFont(mono_font())
    hbox(bar, label, prompt, *extras, margins=(6, 1, 4, 3), spacing=4, stretch=prompt)
    return bar
