"""The shapes that the lanes and the legend share."""

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPixmap

from workbench.gui.theme import color, colors, icon
from workbench.reports.timeline.span_style import SpanStyle

MARKER_WIDTH = 6  # This is also the width of any span that would be narrower.
_FAILURE_ICONS = ("error", "error-small", "warning", "watch")


class ShapePainter:
    """Paints span bodies, bars, arrows, deadlines and icons in the current theme."""

    def __init__(self, painter: QPainter) -> None:
        self._painter = painter
        self._hues = {name: (QColor(hue.stroke), QColor(hue.fill)) for name, hue in colors().hues.items()}
        self._text, self._base = color("text"), color("base")
        self._icon_px = painter.fontMetrics().height() - 1
        self._icons: dict[str, QPixmap] = {}

    def stroke(self, hue: str) -> QColor:
        return self._hues[hue][0]

    def lock_bar(self, box: QRectF) -> None:
        """Paint the bar on top of a call that holds the controller's locks."""
        self._painter.fillRect(QRectF(box.left(), box.top(), box.width() - 1, 2), self._text)

    def command_bar(self, box: QRectF, left: float, right: float, hue: str) -> QRectF:
        """Paint a bar under the part of a call in which a command ran, and return its rectangle."""
        left = min(max(left, box.left()) + 2, box.right() - 6)
        height = min(max(int(box.height()) - self._icon_px, 1), 3)
        bar = QRectF(left, box.bottom() - height, max(min(right, box.right()) - 3 - left, 3), height)
        self._painter.fillRect(bar, self.stroke(hue))
        return bar

    def arrow(self, start: QPointF, end: QPointF, bold: bool) -> None:
        stroke = color("text" if bold else "violet")
        bend = min(start.x(), end.x() - 9)
        turn = 5 if end.y() > start.y() else -5
        path = QPainterPath(start)
        path.lineTo(start.x(), start.y() + turn)
        path.quadTo(bend, start.y() + turn, bend, start.y() + 2 * turn)
        path.lineTo(bend, end.y() - turn)
        path.quadTo(bend, end.y(), bend + 5, end.y())
        path.lineTo(end - QPointF(4, 0))
        self._painter.strokePath(path, QPen(stroke, 1.5 if bold else 1))
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(stroke)
        self._painter.drawPolygon([end, end + QPointF(-5.5, -3), end + QPointF(-5.5, 3)])

    def body(self, style: SpanStyle, box: QRectF, flat: bool = False) -> None:
        painter, (stroke, fill) = self._painter, self._hues[style.hue]
        if style.shape in ("diamond", "hollow"):
            centre, radius = box.center(), box.width() / 2 - 0.5
            painter.setPen(QPen(stroke, 1.2))
            painter.setBrush(stroke if style.shape == "diamond" else self._base)
            if style.shape == "diamond":
                corners = ((0, -1), (1, 0), (0, 1), (-1, 0))
                painter.drawPolygon([centre + QPointF(x, y) * radius for x, y in corners])
            else:
                painter.drawEllipse(centre, radius, radius)
                painter.drawLine(centre + QPointF(-0.7, 0.7) * radius, centre + QPointF(0.7, -0.7) * radius)
        elif style.shape == "band":
            painter.fillRect(box, fill)
            painter.fillRect(QRectF(box.left(), box.top(), 1, box.height()), stroke)
        elif box.width() <= MARKER_WIDTH:
            painter.fillRect(box.adjusted(0, 0, -1, 0), stroke)
        elif flat and style.shape == "bar":
            painter.fillRect(box.adjusted(0, 0, -1, 0), fill)
            painter.fillRect(QRectF(box.left(), box.top(), 2, box.height()), stroke)
        else:
            outline = box.adjusted(0.5, 0.5, -1.5, -0.5)
            hatched = style.shape == "hatched"
            painter.setPen(QPen(stroke, 1, Qt.PenStyle.DashLine if hatched else Qt.PenStyle.SolidLine))
            painter.setBrush(self._base if hatched else fill)
            painter.drawRoundedRect(outline, 2, 2)
            if hatched:
                stripes = QColor(stroke)
                stripes.setAlphaF(0.28)
                painter.fillRect(outline, QBrush(stripes, Qt.BrushStyle.BDiagPattern))

    def deadline(self, box: QRectF, x: float, passed: bool) -> None:
        painter, stroke = self._painter, color("error" if passed else "warning")
        if x > box.right():
            painter.setPen(QPen(stroke, 1, Qt.PenStyle.DotLine))
            painter.drawLine(QPointF(box.right(), box.bottom() - 0.5), QPointF(x, box.bottom() - 0.5))
        if x >= box.right() - 1:  # Inside the span, the line would cross the label.
            painter.fillRect(
                QRectF(round(x), box.top(), 1, box.height()), QBrush(stroke, Qt.BrushStyle.Dense4Pattern)
            )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(stroke)
        for y, inwards in ((box.top(), 1), (box.bottom(), -1)):
            corners = ((-4, -2), (4, -2), (0, 3))
            painter.drawPolygon([QPointF(round(x) + 0.5 + dx, y + dy * inwards) for dx, dy in corners])

    def outcome_icon(self, name: str, left: float, box: QRectF) -> None:
        size = int(min(box.height(), self._icon_px))
        if name not in self._icons:
            self._icons[name] = _render_icon(name, size, self._painter.device().devicePixelRatio())
        self._painter.drawPixmap(round(left), round(box.center().y() - size / 2), self._icons[name])


def _render_icon(name: str, size: int, ratio: float) -> QPixmap:
    """Render an icon. A failure icon gets a solid disc behind it, so that it is visible on any background."""
    pixmap, square = QPixmap(QSize(size, size) * ratio), QRect(0, 0, size, size)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        if name in _FAILURE_ICONS:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors().hues["red"].fill))
            painter.drawEllipse(square)
        icon(name, "error" if name in _FAILURE_ICONS else "text").paint(painter, square)
    return pixmap
