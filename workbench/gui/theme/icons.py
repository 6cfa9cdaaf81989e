"""Icons from the Codicons font (CC BY 4.0), in the theme's colours.

The font comes with QtAwesome, whose version is pinned for that reason. The package is not imported: it
initialises every Qt class and loads twelve fonts, which takes longer than opening an empty window.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

from workbench.gui.theme.color_roles import color

# The icon and its colour role for each severity of a problem or notice, most severe first.
SEVERITY_ICONS = {"error": ("error", "error"), "warning": ("warning", "warning"), "note": ("info", "accent")}


@cache
def _codicons() -> tuple[str, dict[str, str]]:
    """Load the font, and return its family and the code point of each icon."""
    spec = find_spec("qtawesome")
    assert spec and spec.origin
    folder = Path(spec.origin).with_name("fonts")
    font = QFontDatabase.addApplicationFont(str(folder / "codicon-0.0.36.ttf"))
    charmap = json.loads((folder / "codicon-charmap-0.0.36.json").read_bytes())
    return QFontDatabase.applicationFontFamilies(font)[0], charmap


class _Glyph(QIconEngine):
    """An icon that looks up its colour when it is painted, so that it follows the theme."""

    def __init__(self, name: str, role: str) -> None:
        super().__init__()
        self._name, self._role = name, role
        self._family, charmap = _codicons()
        self._character = chr(int(charmap[name], 16))

    def clone(self) -> QIconEngine:
        return _Glyph(self._name, self._role)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(self._family)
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
    """Return a Codicon, such as "debug-step-over", in the colour of a role."""
    return QIcon(_Glyph(name, role))
