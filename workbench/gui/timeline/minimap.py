"""The overview strip above the timeline."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.gui.theme import color
from workbench.gui.timeline.viewport import Viewport
from workbench.reports.timeline.axis import TimeScale

_MIN_WIDTH_PX = 4


class Minimap(QWidget):
    """Shows the activity and failures of the whole run, and which part of it the lanes show."""

    def __init__(self, time_view: Viewport) -> None:
        super().__init__()
        self._time_view = time_view
        self._pressed_unit = 0.0
        self._selecting_range = False  # If this is false, a drag pans instead.
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setAccessibleName("Minimap")
        self.setToolTip("Overview of the run. Drag to zoom or pan. Double-click to show the whole run.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        time_view.moved.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        time_view, scale, height = self._time_view, self._scale(), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), color("base"))
            painter.setPen(color("border"))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if not time_view.chart.spans:
                return
            from workbench.gui.timeline.binning import PixelBins  # Importing numpy would delay the start.

            bins = PixelBins(scale, time_view.present_us)
            painter.setOpacity(0.6)
            bins.paint_load(painter, time_view.chart.overview, 6, height - 7)
            painter.setOpacity(1)
            failure = color("error")
            for x, _ in bins.failures(time_view.chart.overview, _MIN_WIDTH_PX):
                painter.fillRect(x - 2, 1, _MIN_WIDTH_PX, _MIN_WIDTH_PX, failure)
            if not time_view.shows_all:
                left, right = map(scale.x_of_unit, time_view.range())
                visible = QRectF(round(left), 0, max(round(right - left), _MIN_WIDTH_PX), height - 1)
                tint = color("accent")
                tint.setAlphaF(0.18)
                painter.setBrush(tint)
                painter.setPen(color("accent"))
                painter.drawRect(visible)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_unit = self._scale().unit_at(event.position().x())
        self._selecting_range = self._time_view.shows_all or bool(
            event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        )
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scale, (first, last) = self._scale(), self._time_view.range()
        unit = scale.unit_at(event.position().x())
        if not self._selecting_range:
            self._time_view.show(unit - (last - first) / 2, unit + (last - first) / 2)
        elif abs(scale.x_of_unit(self._pressed_unit) - event.position().x()) >= _MIN_WIDTH_PX:
            self._time_view.show(min(unit, self._pressed_unit), max(unit, self._pressed_unit))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._selecting_range = True
        self._time_view.show_all()

    def _scale(self) -> TimeScale:
        return self._time_view.scale(1, self.width() - 1, whole=True)
