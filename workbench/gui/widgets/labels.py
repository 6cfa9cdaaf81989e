"""Labels, tooltips and menu entries that never interpret a user's text as markup."""

from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from workbench.gui.theme import icon

_TOOLTIP_LIMIT = 2000


def plain_label(text: str = "", tone: str = "", wrap: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setProperty("tone", tone)
    label.setWordWrap(wrap)
    return label


def plain_tooltip(text: str) -> str:
    """Return HTML that shows exactly this text. Qt would otherwise guess whether a tooltip is markup."""
    truncated = text if len(text) <= _TOOLTIP_LIMIT else text[:_TOOLTIP_LIMIT] + "…"
    return f'<p style="white-space: pre-wrap">{escape(truncated)}</p>' if text else ""


def without_mnemonic(text: str) -> str:
    return text.replace("&", "&&")


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet uses, and apply the style again."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        for part in (widget, *widget.findChildren(QLabel)):
            part.style().unpolish(part)
            part.style().polish(part)


class IconLabel(QWidget):
    """An icon as tall as a line of text. Unlike a pixmap in a label, it follows the theme."""

    def __init__(self, extra: int = 0) -> None:
        super().__init__()
        self._icon = QIcon()
        self.setFixedSize(QSize(1, 1) * (self.fontMetrics().height() + extra))

    def show_icon(self, name: str, role: str) -> None:
        self._icon = icon(name, role)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class ElidedLabel(QLabel):
    """A one-line label that shortens its text with an ellipsis, so that it never widens its panel."""

    def __init__(self, tone: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("tone", tone)

    def show_text(self, text: str) -> None:
        self.setText(text.replace("\n", " "))
        self.setToolTip(plain_tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
