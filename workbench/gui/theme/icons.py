"""Icons from the Codicons font (CC BY 4.0) that QtAwesome provides, in the theme's colours."""

from functools import cache

import qtawesome
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QIcon, QIconEngine, QPainter, QPixmap

from workbench.gui.theme.roles import color

# The icon and its colour role for each severity of a problem or notice, with the worst first.
SEVERITY_MARKS = {"error": ("error", "error"), "warning": ("warning", "warning"), "note": ("info", "accent")}


class _Glyph(QIconEngine):
    """Looks its colour up when it is painted, so that it follows the theme."""

    def __init__(self, name: str, role: str) -> None:
        super().__init__()
        self._name, self._role = name, role
        self._font, self._character = qtawesome.font("msc", 1), qtawesome.charmap(f"msc.{name}")

    def clone(self) -> QIconEngine:
        return _Glyph(self._name, self._role)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(self._font)
        font.setPixelSize(max(1, min(rect.width(), rect.height())))
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        painter.save()
        painter.setFont(font)
        painter.setPen(color("disabled" if mode == QIcon.Mode.Disabled else self._role))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._character)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        if not pixmap.isNull():
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                self.paint(painter, pixmap.rect(), mode, state)
        return pixmap


@cache
def icon(name: str, role: str = "text") -> QIcon:
    """A Codicon such as "debug-step-over", in a colour role."""
    return QIcon(_Glyph(name, role))
