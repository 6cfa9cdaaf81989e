"""The popup list of completions."""

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from workbench.gui.editor.code_view import CodeView
from workbench.gui.theme import color, icon
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import vbox
from workbench.slurm.declarations import Field

_MAX_COMPLETIONS = 100
_ROWS = 7
_STEPS = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1, Qt.Key.Key_PageDown: _ROWS, Qt.Key.Key_PageUp: -_ROWS}


class CompletionList(QFrame):
    """A list of completions under the cursor. It never takes the focus from the editor."""

    chosen = Signal(object)

    def __init__(self, view: CodeView) -> None:
        super().__init__(view, Qt.WindowType.ToolTip)
        self._view = view
        self.fields: list[Field] = []
        self.rows = QTreeWidget(columnCount=2)
        self.rows.setHeaderHidden(True)
        self.rows.setRootIsDecorated(False)
        self.rows.setAccessibleName("Completions")
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.doc = plain_label(tone="muted", wrap=True)
        self.doc.setContentsMargins(8, 4, 8, 6)
        vbox(self, self.rows, self.doc, margins=(1, 1, 1, 1), spacing=0)
        self.setProperty("surface", "popup")
        self.rows.clicked.connect(self._choose)
        view.interrupted.connect(self.hide)

    def show_completions(self, fields: list[Field], prefix: str, anchor: QRect) -> None:
        """Show the fields that contain the prefix, beginning with those that start with it."""
        typed = prefix.lower()
        matching = [field for field in fields if typed in field.name.lower()]
        matching.sort(
            key=lambda f: (f.name != prefix, not f.name.startswith(prefix), f.name.lower().find(typed) > 0)
        )
        self.fields = matching[:_MAX_COMPLETIONS]
        if not self.fields or self.fields[0].name == prefix:
            self.hide()
            return
        self.rows.clear()
        self.rows.addTopLevelItems([self._make_row(field) for field in self.fields])
        self.rows.setFixedHeight(min(len(self.fields), _ROWS) * self.rows.sizeHintForRow(0) + 2)
        self.setFixedWidth(self.fontMetrics().height() * 30)
        self._select(0)
        screen = self._view.screen().availableGeometry()
        corner = self._view.viewport().mapToGlobal(anchor.bottomLeft()) + QPoint(-anchor.height() - 8, 3)
        if corner.y() + self.height() > screen.bottom():
            corner -= QPoint(0, self.height() + anchor.height() + 4)
        self.move(min(corner.x(), screen.right() - self.width()), corner.y())
        self.show()

    def handle_key(self, event: QKeyEvent) -> bool:
        """Handle a key that operates the list, and return whether it was such a key."""
        key = Qt.Key(event.key())
        if key in _STEPS:
            self._select((self.rows.currentIndex().row() + _STEPS[key]) % len(self.fields))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab):
            self._choose()
        elif key == Qt.Key.Key_Escape:
            self.hide()
        else:
            return False
        return True

    def _make_row(self, field: Field) -> QTreeWidgetItem:
        row = QTreeWidgetItem([field.name, field.type])
        if field.type.startswith("function"):
            row.setIcon(0, icon("symbol-method", "keyword"))
        else:
            row.setIcon(0, icon("symbol-constant" if field.name.isupper() else "symbol-field", "function"))
        row.setFont(0, self._view.font())
        row.setForeground(1, color("muted"))
        row.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return row

    def _select(self, number: int) -> None:
        self.rows.setCurrentIndex(self.rows.model().index(number, 0))
        self.doc.setText(self.fields[number].doc)
        self.doc.setVisible(bool(self.doc.text()))
        doc_height = self.doc.heightForWidth(self.width() - 4) if self.doc.text() else 0
        self.setFixedHeight(self.rows.height() + doc_height + 4)

    def _choose(self) -> None:
        self.hide()
        self.chosen.emit(self.fields[self.rows.currentIndex().row()])
