"""The banner below the code that reports a problem with a file."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton

from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.banner import Banner
from workbench.gui.widgets.labels import restyle

BannerButtons = Mapping[str, Callable[[], object]]  # Maps each button's title to its action.


class FileBanner(Banner):
    """A message with a severity icon and a button for each possible response."""

    visibility_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        self.hide()

    def setVisible(self, visible: bool) -> None:
        super().setVisible(visible)
        self.visibility_changed.emit()

    def show_message(self, severity: str, text: str, buttons: BannerButtons | None = None) -> None:
        """Show the banner. Clicking any of its buttons hides it."""
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.buttons = {}
        for title, action in (buttons or {}).items():
            button = self.buttons[title] = QPushButton(title)
            button.clicked.connect(self.hide)
            button.clicked.connect(action)
            self.button_row.addWidget(button)
        self.label.setText(text)
        self.icon.show_icon(*SEVERITY_ICONS[severity])
        restyle(self, "banner", severity)
        self.show()
        self.arrange()
