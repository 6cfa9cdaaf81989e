"""The visible time range of the timeline."""

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.recording import Recording
from workbench.reports.timeline.axis import TimeScale
from workbench.reports.timeline.chart import Chart

_MIN_LENGTH_US = 1_000.0  # This keeps a run's first hook call from filling the width.
_MARGINS = (0.008, 0.075)  # As fractions of the run's length. The last label needs room on the right.
_MIN_VISIBLE_US = 10


class Viewport(QObject):
    """The chart and its visible range, which the canvas, the table and the minimap share."""

    moved = Signal()

    def __init__(self, recording: Recording, parent: QObject) -> None:
        super().__init__(parent)
        self._recording = recording
        self.chart = Chart(recording.index)
        self.compressed = True
        self._range: tuple[float, float] | None = None  # None shows the whole run as it grows.
        self._follows_now = False

    @property
    def present_us(self) -> int:
        chart, recording = self.chart, self._recording
        return (
            int(chart.axis.times[-1]) if chart.has_unread else max(recording.now_us, recording.index.end_us)
        )

    @property
    def shows_all(self) -> bool:
        return self._range is None

    def read(self, limit: int) -> None:
        """Read more events into the chart. If that resizes the folds, the same times stay in view."""
        scale, fold_length = self.scale(0, 1), self.chart.axis.fold_length
        start_us, end_us = scale.time(0), scale.time(1)
        self.chart.read(limit)
        if self._range and self.chart.axis.fold_length != fold_length:
            self._show_times(start_us, end_us)

    def unit(self, time_us: float) -> float:
        time_us = min(time_us, self.present_us)
        return self.chart.axis.unit(time_us) if self.compressed else time_us

    def whole(self) -> tuple[float, float]:
        length = max(self.unit(self.present_us), _MIN_LENGTH_US)
        return -length * _MARGINS[0], length * (1 + _MARGINS[1])

    def range(self) -> tuple[float, float]:
        return self._range or self.whole()

    def scale(self, left: int, right: int, whole: bool = False) -> TimeScale:
        units = self.whole() if whole else self.range()
        return TimeScale(self.chart.axis if self.compressed else None, *units, left, max(right, left + 1))

    def show(self, first: float, last: float) -> None:
        (lowest, highest), length = self.whole(), last - first
        first = min(max(first, lowest), highest - length)
        self._range = None if length >= highest - lowest else (first, first + length)
        self._follows_now = first <= self.unit(self._recording.now_us) <= first + length
        self.moved.emit()

    def show_all(self) -> None:
        self.show(*self.whole())

    def zoom(self, factor: float, anchor: float) -> None:
        """Zoom in if `factor` is above 1, or out if it is below. The unit `anchor` stays in place."""
        first, last = self.range()
        scale = self.scale(0, 1)
        if factor < 1 or scale.time(1) - scale.time(0) > _MIN_VISIBLE_US:
            self.show(anchor - (anchor - first) / factor, anchor + (last - anchor) / factor)

    def pan(self, fraction: float) -> None:
        first, last = self.range()
        self.show(first + fraction * (last - first), last + fraction * (last - first))

    def zoom_to(self, start_us: float, end_us: float) -> None:
        first, last = self.unit(start_us), self.unit(end_us)
        margin = max((last - first) * 0.4, _MIN_VISIBLE_US)
        self.show(first - margin, last + margin)

    def reveal(self, start_us: float, end_us: float) -> None:
        """Pan to a time range if it is out of view, without zooming."""
        (first, last), start = self.range(), self.unit(start_us)
        if self.unit(end_us) < first or start > last:
            self.pan((start - first) / (last - first) - 0.4)

    def follow_now(self) -> None:
        """Keep the current time in view, if it was in view before."""
        (first, last), now = self.range(), self.unit(self._recording.now_us)
        edge = last - (last - first) * _MARGINS[1] / 2
        if self._range and self._follows_now and not first <= now <= edge:
            self.pan((now - edge) / (last - first) if now > edge else (now - first) / (last - first) - 0.4)

    def set_compressed(self, compressed: bool) -> None:
        scale = self.scale(0, 1)
        self.compressed = compressed
        self._show_times(scale.time(0), scale.time(1))

    def _show_times(self, start_us: float, end_us: float) -> None:
        first, last = self.unit(start_us), self.unit(end_us)
        self.show(*(self.whole() if self.shows_all or first >= last else (first, last)))
