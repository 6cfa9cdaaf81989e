"""The marks that the lanes and the legend are drawn with."""

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPixmap

from workbench.gui.theme import color, colors, icon
from workbench.gui.timeline.style import SpanStyle

MIN_SPAN_WIDTH = 4
_FAILURE_SIGNS = ("error", "error-small", "warning", "watch")


class ShapePainter:
    def __init__(self, painter: QPainter) -> None:
        self._painter = painter
        self._hues = {name: (QColor(hue.ink), QColor(hue.fill)) for name, hue in colors().hues.items()}
        self._text, self._base = color("text"), color("base")
        self._sign_px = painter.fontMetrics().height() - 1
        self._signs: dict[str, QPixmap] = {}

    def ink(self, hue: str) -> QColor:
        return self._hues[hue][0]

    def lock_bar(self, box: QRectF) -> None:
        """On a call that holds the controller's locks."""
        self._painter.fillRect(QRectF(box.left(), box.top(), box.width() - 1, 2), self._text)

    def command_bar(self, box: QRectF, left: float, right: float, hue: str) -> QRectF:
        """Under the part of a call that a command took."""
        left = min(max(left, box.left()) + 2, box.right() - 6)
        height = min(max(int(box.height()) - self._sign_px, 1), 3)
        sill = QRectF(left, box.bottom() - height, max(min(right, box.right()) - 3 - left, 3), height)
        self._painter.fillRect(sill, self.ink(hue))
        return sill

    def arrow(self, start: QPointF, end: QPointF, bold: bool) -> None:
        ink = color("text" if bold else "violet")
        bend = min(start.x(), end.x() - 9)
        turn = 5 if end.y() > start.y() else -5
        path = QPainterPath(start)
        path.lineTo(start.x(), start.y() + turn)
        path.quadTo(bend, start.y() + turn, bend, start.y() + 2 * turn)
        path.lineTo(bend, end.y() - turn)
        path.quadTo(bend, end.y(), bend + 5, end.y())
        path.lineTo(end - QPointF(4, 0))
        self._painter.strokePath(path, QPen(ink, 1.5 if bold else 1))
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(ink)
        self._painter.drawPolygon([end, end + QPointF(-5.5, -3), end + QPointF(-5.5, 3)])

    def body(self, look: SpanStyle, box: QRectF, flat: bool = False) -> None:
        painter, (ink, fill) = self._painter, self._hues[look.hue]
        if look.shape in ("diamond", "hollow"):
            centre, radius = box.center(), box.width() / 2 - 0.5
            painter.setPen(QPen(ink, 1.2))
            painter.setBrush(ink if look.shape == "diamond" else self._base)
            if look.shape == "diamond":
                corners = ((0, -1), (1, 0), (0, 1), (-1, 0))
                painter.drawPolygon([centre + QPointF(x, y) * radius for x, y in corners])
            else:
                painter.drawEllipse(centre, radius, radius)
                painter.drawLine(centre + QPointF(-0.7, 0.7) * radius, centre + QPointF(0.7, -0.7) * radius)
        elif look.shape == "band":
            painter.fillRect(box, fill)
            painter.fillRect(QRectF(box.left(), box.top(), 1, box.height()), ink)
        elif box.width() <= 2 * MIN_SPAN_WIDTH and look.shape == "bar":
            painter.fillRect(box.adjusted(0, 0, -1, 0), ink)
        elif flat and look.shape == "bar":
            painter.fillRect(box.adjusted(0, 0, -1, 0), fill)
            painter.fillRect(QRectF(box.left(), box.top(), 2, box.height()), ink)
        else:
            outline = box.adjusted(0.5, 0.5, -1.5, -0.5)
            hatched = look.shape == "hatched"
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DashLine if hatched else Qt.PenStyle.SolidLine))
            painter.setBrush(self._base if hatched else fill)
            painter.drawRoundedRect(outline, 2, 2)
            if hatched:
                stripes = QColor(ink)
                stripes.setAlphaF(0.28)
                painter.fillRect(outline, QBrush(stripes, Qt.BrushStyle.BDiagPattern))

    def deadline(self, box: QRectF, x: float, passed: bool) -> None:
        painter, ink = self._painter, color("error" if passed else "warning")
        if x > box.right():
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DotLine))
            painter.drawLine(QPointF(box.right(), box.bottom() - 0.5), QPointF(x, box.bottom() - 0.5))
        painter.fillRect(
            QRectF(round(x), box.top(), 1, box.height()), QBrush(ink, Qt.BrushStyle.Dense4Pattern)
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        for y, inwards in ((box.top(), 1), (box.bottom(), -1)):
            corners = ((-4, -2), (4, -2), (0, 3))
            painter.drawPolygon([QPointF(round(x) + 0.5 + dx, y + dy * inwards) for dx, dy in corners])

    def sign(self, name: str, left: float, box: QRectF) -> None:
        size = int(min(box.height(), self._sign_px))
        if name not in self._signs:
            self._signs[name] = _sign(name, size, self._painter.device().devicePixelRatio())
        self._painter.drawPixmap(round(left), round(box.center().y() - size / 2), self._signs[name])


def _sign(name: str, size: int, ratio: float) -> QPixmap:
    """That of a failure is a solid disc, to stand out on any ground."""
    pixmap, square = QPixmap(QSize(size, size) * ratio), QRect(0, 0, size, size)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        if name in _FAILURE_SIGNS:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors().hues["red"].fill))
            painter.drawEllipse(square)
        icon(name, "error" if name in _FAILURE_SIGNS else "text").paint(painter, square)
    return pixmap
