"""Applies the theme to the application."""

from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from workbench.reports.palette import DARK, LIGHT, Colors

ThemeChoice = Literal["system", "light", "dark"]

_FOLDER = Path(__file__).parent
_Role = QPalette.ColorRole
_PALETTE = {
    "window": (_Role.Window, _Role.Button),
    "base": (_Role.Base, _Role.ToolTipBase, _Role.Light),
    "stripe": (_Role.AlternateBase,),
    "border": (_Role.Mid, _Role.Midlight),
    "outline": (_Role.Dark, _Role.Shadow),
    "selection": (_Role.Highlight,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText),
    "muted": (_Role.PlaceholderText,),
    "accent": (_Role.Accent, _Role.Link, _Role.LinkVisited),
}


class Theme(QObject):
    """Sets the palette and style sheet, and updates them when the user or the system changes the theme."""

    changed = Signal()

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        self.choice: ThemeChoice = "system"
        self._application = application
        self._applied_colors: Colors | None = None
        application.styleHints().colorSchemeChanged.connect(self._apply)

    def choose(self, choice: ThemeChoice) -> None:
        self.choice = choice
        self._apply()

    def _apply(self) -> None:
        system_is_dark = self._application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        wanted = DARK if self.choice == "dark" or (self.choice == "system" and system_is_dark) else LIGHT
        if wanted is self._applied_colors:
            return
        if self._applied_colors is None:
            self._application.setStyle("Fusion")
        self._applied_colors = wanted
        self._application.setPalette(_palette(wanted))
        sheet = Template((_FOLDER / "style.qss").read_text("utf-8"))
        self._application.setStyleSheet(sheet.substitute(wanted._asdict(), marks=_FOLDER / "marks"))
        self.changed.emit()


def current_theme() -> Theme:
    """Return the application's theme. It has no effect until `choose` is called."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application.findChild(Theme) or Theme(application)


def _palette(colors: Colors) -> QPalette:
    palette = QPalette(QColor(colors.window))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(getattr(colors, name)))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colors.disabled))
    return palette
