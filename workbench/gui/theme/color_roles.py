"""Looks up colours in the current theme."""

from PySide6.QtGui import QColor, QGuiApplication

from workbench.reports.palette import DARK, LIGHT, Colors


def colors() -> Colors:
    """Return the current theme's colours. Call this when painting, because the theme can change."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def color(role: str) -> QColor:
    """Return the colour of a field of `Colors`, or the stroke colour of a hue, by name."""
    current = colors()
    return QColor(current.hues[role].stroke if role in current.hues else getattr(current, role))
