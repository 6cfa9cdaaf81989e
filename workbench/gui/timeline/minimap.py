"""The whole run in a strip: how busy it was, where it failed, and which part the lanes show."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.gui.theme import color
from workbench.gui.timeline.axis import TimeScale
from workbench.gui.timeline.viewport import Viewport

_LEAST_PX = 4


class Minimap(QWidget):
    def __init__(self, lens: Viewport) -> None:
        super().__init__()
        self._lens = lens
        self._pressed_unit = 0.0
        self._marking = False  # A drag marks out a range while all is in sight, and else moves it.
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setAccessibleName("Minimap")
        self.setToolTip("The whole run. Drag to choose a part; double-click to see all.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        lens.moved.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        lens, scale, height = self._lens, self._scale(), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), color("base"))
            painter.setPen(color("border"))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if not lens.chart.spans:
                return
            from workbench.gui.timeline.binning import PixelBins  # Importing numpy would delay the start.

            bins = PixelBins(scale, lens.present_us)
            painter.setOpacity(0.6)
            bins.paint_load(painter, lens.chart.overview, 6, height - 7)
            painter.setOpacity(1)
            failure = color("error")
            for x, _ in bins.failures(lens.chart.overview, _LEAST_PX):
                painter.fillRect(x - 2, 1, _LEAST_PX, _LEAST_PX, failure)
            if not lens.shows_all:
                left, right = map(scale.x_of_unit, lens.range())
                sight = QRectF(round(left), 0, max(round(right - left), _LEAST_PX), height - 1)
                tint = color("accent")
                tint.setAlphaF(0.18)
                painter.setBrush(tint)
                painter.setPen(color("accent"))
                painter.drawRect(sight)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_unit = self._scale().unit_at(event.position().x())
        self._marking = self._lens.shows_all or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scale, (first, last) = self._scale(), self._lens.range()
        unit = scale.unit_at(event.position().x())
        if not self._marking:
            self._lens.show(unit - (last - first) / 2, unit + (last - first) / 2)
        elif abs(scale.x_of_unit(self._pressed_unit) - event.position().x()) >= _LEAST_PX:
            self._lens.show(min(unit, self._pressed_unit), max(unit, self._pressed_unit))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._marking = True
        self._lens.show_all()

    def _scale(self) -> TimeScale:
        return self._lens.scale(1, self.width() - 1, whole=True)
