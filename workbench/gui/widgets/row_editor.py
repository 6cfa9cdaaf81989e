"""The input box with which the user edits a row of a tree in place."""

from typing import cast

from PySide6.QtCore import QEvent, QObject, QRect, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QLineEdit

from workbench.gui.theme import mono_font
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox
from workbench.gui.widgets.rows import RowEdit


class RowEditor(QFrame):
    """Covers a row. Enter applies the new text, and Escape or a click elsewhere discards it."""

    def __init__(self, view: QAbstractItemView, area: QRect, edit: RowEdit) -> None:
        super().__init__(view.viewport())
        self._view, self._edit = view, edit
        self.setProperty("surface", "base")
        self.input = QLineEdit(edit.text)
        self.input.setAccessibleName(edit.title)
        self.input.installEventFilter(self)
        label = plain_label(edit.label)
        for part in (label, self.input):
            part.setFont(mono_font())
        hbox(self, label, self.input, margins=(3, 0, 2, 0), spacing=4, stretch=self.input)
        extra = max(self.sizeHint().height() - area.height(), 0)
        self.setGeometry(area.adjusted(0, -extra // 2, 0, extra // 2))
        self.move(self.x(), max(self.y(), 0))
        self.show()
        self.input.setFocus()
        self.input.selectAll()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and self.window().focusWidget() is not self.input:
            self.hide()
            self.deleteLater()
        elif event.type() == QEvent.Type.KeyPress:
            key, text = cast(QKeyEvent, event).key(), self.input.text().strip()
            if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
                self._view.setFocus()
                self.hide()
                self.deleteLater()
                if key != Qt.Key.Key_Escape and text and text != self._edit.text:
                    self._edit.apply(text)
                return True
            return key in (Qt.Key.Key_Up, Qt.Key.Key_Down)  # The tree would move its selection.
        return False
