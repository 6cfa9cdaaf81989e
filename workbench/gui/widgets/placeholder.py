"""What a panel shows when it has nothing else: an icon, one line of reason and the next action."""

from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from workbench.gui.widgets.labels import IconLabel, plain_label
from workbench.gui.widgets.layout import vbox
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.rows import UiCommand


class EmptyState(NamedTuple):
    icon: str
    reason: str
    command: UiCommand | None = None
    role: str = "muted"


class Placeholder(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("surface", "base")
        self.state = EmptyState("info", "")
        self._icon = IconLabel(4)
        self.reason = plain_label(tone="muted", wrap=True)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.button = link_button(UiCommand("", self._run))
        layout = vbox(self, margins=(12, 2, 12, 2), spacing=3)
        layout.setSizeConstraint(layout.SizeConstraint.SetNoConstraint)
        layout.addStretch()
        layout.addWidget(self._icon, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addWidget(self.reason)
        layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()

    def show_state(self, vacancy: EmptyState) -> None:
        self.state = vacancy
        self.reason.setText(vacancy.reason)
        self.button.setVisible(vacancy.command is not None)
        self.button.setText(vacancy.command.title if vacancy.command else "")
        self._icon.show_icon(vacancy.icon, vacancy.role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._icon.setVisible(self.height() > self.fontMetrics().height() * 5.5)

    def _run(self) -> None:
        if self.state.command:
            self.state.command.run()
