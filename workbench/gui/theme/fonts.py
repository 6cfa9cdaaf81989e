"""Fonts whose sizes follow the application's font."""

from PySide6.QtGui import QFont, QFontDatabase, QGuiApplication


def mono_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QGuiApplication.font().pointSizeF())
    return font


def small_font(bold: bool = False) -> QFont:
    font = QGuiApplication.font()
    font.setPointSizeF(font.pointSizeF() * 0.9)
    font.setBold(bold)
    return font
