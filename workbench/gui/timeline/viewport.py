"""Which part of a run is in sight. The lanes and the minimap both look through it."""

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.recording import Recording
from workbench.gui.timeline.axis import TimeScale
from workbench.gui.timeline.chart import Chart

_LEAST_FOLDED = 60.0  # Units, so that the first hook of a run does not fill the width.
_LEAST_TRUE_US = 1_000.0
_MARGINS = (0.008, 0.075)  # Of the whole; the last label needs room.
_FINEST_US = 10


class Viewport(QObject):
    moved = Signal()

    def __init__(self, recording: Recording, parent: QObject) -> None:
        super().__init__(parent)
        self._recording = recording
        self.chart = Chart(recording.index)
        self.folded = True
        self._range: tuple[float, float] | None = None  # None follows the whole run as it grows.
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

    def unit(self, time_us: float) -> float:
        time_us = min(time_us, self.present_us)
        return self.chart.axis.unit(time_us) if self.folded else time_us

    def whole(self) -> tuple[float, float]:
        length = max(self.unit(self.present_us), _LEAST_FOLDED if self.folded else _LEAST_TRUE_US)
        return -length * _MARGINS[0], length * (1 + _MARGINS[1])

    def range(self) -> tuple[float, float]:
        return self._range or self.whole()

    def scale(self, left: int, right: int, whole: bool = False) -> TimeScale:
        units = self.whole() if whole else self.range()
        return TimeScale(self.chart.axis if self.folded else None, *units, left, max(right, left + 1))

    def show(self, first: float, last: float) -> None:
        (least, most), length = self.whole(), last - first
        first = min(max(first, least), most - length)
        self._range = None if length >= most - least else (first, first + length)
        self._follows_now = first <= self.unit(self._recording.now_us) <= first + length
        self.moved.emit()

    def show_all(self) -> None:
        self.show(*self.whole())

    def zoom(self, factor: float, about: float) -> None:
        """Above 1 is closer. The unit `about` stays where it is."""
        first, last = self.range()
        scale = self.scale(0, 1)
        if factor < 1 or scale.time(1) - scale.time(0) > _FINEST_US:
            self.show(about - (about - first) / factor, about + (last - about) / factor)

    def pan(self, share: float) -> None:
        first, last = self.range()
        self.show(first + share * (last - first), last + share * (last - first))

    def frame(self, start_us: float, end_us: float) -> None:
        first, last = self.unit(start_us), self.unit(end_us)
        margin = max((last - first) * 0.4, 3)
        self.show(first - margin, last + margin)

    def reveal(self, start_us: float, end_us: float) -> None:
        """Pans, only if need be, and never zooms."""
        (first, last), start = self.range(), self.unit(start_us)
        if self.unit(end_us) < first or start > last:
            self.pan((start - first) / (last - first) - 0.4)

    def follow_now(self) -> None:
        """If the present moment was in sight, it stays so."""
        (first, last), now = self.range(), self.unit(self._recording.now_us)
        edge = last - (last - first) * _MARGINS[1] / 2
        if self._range and self._follows_now and not first <= now <= edge:
            self.pan((now - edge) / (last - first) if now > edge else (now - first) / (last - first) - 0.4)

    def fold(self, folded: bool) -> None:
        scale, all_shown = self.scale(0, 1), self.shows_all
        self.folded = folded
        first, last = self.unit(scale.time(0)), self.unit(scale.time(1))
        self.show(*(self.whole() if all_shown or first >= last else (first, last)))
