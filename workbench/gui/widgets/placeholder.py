"""The view that a panel shows when it has no content."""

from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from workbench.gui.widgets.labels import IconLabel, plain_label
from workbench.gui.widgets.layout import vbox
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.rows import UiCommand


class EmptyState(NamedTuple):
    """An icon, the reason why a panel is empty, and an optional command to run next."""

    icon: str
    reason: str
    command: UiCommand | None = None
    role: str = "muted"


class Placeholder(QFrame):
    """The widget that shows an `EmptyState`."""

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

    def show_state(self, state: EmptyState) -> None:
        self.state = state
        self.reason.setText(state.reason)
        self.button.setVisible(state.command is not None)
        self.button.setText(state.command.title if state.command else "")
        self._icon.show_icon(state.icon, state.role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._icon.setVisible(self.height() > self.fontMetrics().height() * 5.5)

    def _run(self) -> None:
        if self.state.command:
            self.state.command.run()
