"""A strip above the code that says what is wrong with a file, and offers the ways out."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame, QPushButton

from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.labels import IconLabel, plain_label, restyle
from workbench.gui.widgets.layout import hbox

BannerButtons = Mapping[str, Callable[[], object]]  # By the title of their buttons.


class FileBanner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = plain_label(wrap=True)
        self.buttons: dict[str, QPushButton] = {}
        self._icon = IconLabel()
        self._row = hbox(self, self._icon, self.label, margins=(8, 3, 6, 3), stretch=self.label)
        self.hide()

    def show_message(self, severity: str, text: str, choices: BannerButtons | None = None) -> None:
        """Any choice closes the strip."""
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.buttons = {}
        for title, act in (choices or {}).items():
            button = self.buttons[title] = QPushButton(title)
            button.clicked.connect(self.hide)
            button.clicked.connect(act)
            self._row.addWidget(button)
        self.label.setText(text)
        self._icon.show_icon(*SEVERITY_ICONS[severity])
        restyle(self, "banner", severity)
        self.show()
