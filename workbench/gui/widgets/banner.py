"""The layout that the notices and the editor's banners share."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame

from workbench.gui.widgets.labels import IconLabel, plain_label
from workbench.gui.widgets.layout import hbox

_MIN_TEXT_WIDTH = 18  # In line heights.


class Banner(QFrame):
    """An icon, a message and buttons. If the buttons leave the message too little room, they go below it."""

    def __init__(self) -> None:
        super().__init__()
        self.icon, self.label = IconLabel(), plain_label(wrap=True)
        self.label.setMinimumWidth(1)
        self.button_row = hbox(None)
        self.button_row.addStretch()
        message = hbox(None, self.icon, self.label, stretch=self.label)
        self._box = hbox(self, message, self.button_row, margins=(8, 3, 4, 3), spacing=4, stretch=message)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def arrange(self) -> None:
        room = self.width() - self.button_row.sizeHint().width()
        is_narrow = room < _MIN_TEXT_WIDTH * self.fontMetrics().height()
        direction = QBoxLayout.Direction
        self._box.setDirection(direction.TopToBottom if is_narrow else direction.LeftToRight)
