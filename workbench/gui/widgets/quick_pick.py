"""The popup that serves as the command palette and asks short questions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QWidget

from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import vbox
from workbench.gui.widgets.row_delegate import row_height
from workbench.gui.widgets.row_tree import RowItem, RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, note_row

_VISIBLE_ROWS = 14
_MAX_ROWS = 200
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class PickItem(NamedTuple):
    """One of the answers that a `QuickPick` offers."""

    title: str
    run: Callable[[], object]
    detail: str = ""
    tail: str = ""


def number_item(title: str, use: Callable[[int], object]) -> Callable[[str], PickItem | None]:
    """Return a function that turns a typed number into an item. `title` has `{}` for the number."""

    def typed(text: str) -> PickItem | None:
        is_number = text.isdecimal() and len(text) < 10
        return PickItem(title.format(text), partial(use, int(text))) if is_number else None

    return typed


class QuickPick(QFrame):
    """An input box at the top of the window, with a list of choices that is filtered as the user types."""

    def __init__(self, window: QWidget, prompt: str) -> None:
        super().__init__(window)
        self.setProperty("surface", "popup")
        self._previous_focus = window.focusWidget()
        self._choices: Sequence[PickItem] = ()
        self._item_from_text: Callable[[str], PickItem | None] = lambda text: None
        self.input = QLineEdit()
        self.input.setAccessibleName(prompt)
        self.input.installEventFilter(self)
        self.input.textChanged.connect(self._filter)
        self.list = RowTree("Choices")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemClicked.connect(self._accept)
        label = plain_label(prompt, "muted", wrap=True)
        vbox(self, label, self.input, self.list, margins=(6, 5, 6, 5), spacing=4)

    def show_items(
        self,
        choices: Sequence[PickItem],
        typed: Callable[[str], PickItem | None] | None = None,
        is_wide: bool = False,
    ) -> None:
        """Show the choices. `typed` can build an extra choice from the text that the user typed."""
        self._choices, self._item_from_text = choices, typed or self._item_from_text
        window = self.window()
        self.setFixedWidth(min(window.width() - 40, self.fontMetrics().height() * (72 if is_wide else 38)))
        self.move((window.width() - self.width()) // 2, 4)
        self._filter("")
        self.show()
        self.raise_()
        self.input.setFocus()

    def _filter(self, text: str) -> None:
        words = text.casefold().split()
        found = [
            c
            for c in self._choices
            if all(word in f"{c.title} {c.detail} {c.tail}".casefold() for word in words)
        ]
        found.sort(key=lambda choice: not choice.title.casefold().startswith(text.casefold()))
        if text.strip() and (typed := self._item_from_text(text.strip())):
            found = [typed, *(choice for choice in found if choice.title != typed.title)]
        rows = [
            TreeRow(
                (number, choice.title),
                [TextSpan(choice.title), TextSpan(choice.detail, "muted")],
                tail=TextSpan(choice.tail, "muted"),
                commands=[UiCommand(choice.title, choice.run)],
            )
            for number, choice in enumerate(found[:_MAX_ROWS])
        ]
        self.list.show_rows(rows or [note_row("No matching results.")])
        self.list.setVisible(bool(rows or text))
        self.list.select_item(next(self.list.shown_items()) if rows else None)
        self.list.setFixedHeight(row_height(self.list) * min(max(len(rows), 1), _VISIBLE_ROWS) + 4)
        self.adjustSize()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and self.window().focusWidget() is not self.input:
            self._dismiss()
        elif event.type() == QEvent.Type.KeyPress:
            key = cast(QKeyEvent, event).key()
            if key in _LIST_KEYS:
                QApplication.sendEvent(self.list, event)
            elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self._accept(cast(RowItem | None, self.list.currentItem()))
            elif key == Qt.Key.Key_Escape:
                self._close_and_restore_focus()
            else:
                return False
            return True
        return False

    def _accept(self, item: RowItem | None) -> None:
        if item and item.row.commands and self.isVisible():
            self._close_and_restore_focus()
            item.row.commands[0].run()

    def _close_and_restore_focus(self) -> None:
        if self._previous_focus in self.window().findChildren(QWidget):
            self._previous_focus.setFocus()
        self._dismiss()

    def _dismiss(self) -> None:
        self.hide()
        self.deleteLater()
