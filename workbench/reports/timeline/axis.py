"""Converts between simulated time and pixels.

Time runs at one constant scale while any hook is running, so the lengths of calls are true. A long gap in
which no hook runs is folded to a fixed length. A unit of the axis is a microsecond outside the folds.
"""

from array import array
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

from workbench.reports.values import clock

INSTANT_US = 1_000  # A call that is shorter than this is drawn as a marker of fixed width.
_MIN_FOLD_LENGTH = 100
_MIN_FOLDS_PER_BUSY_TIME = 14  # This keeps each of a few folds narrow, but wide enough for its label.
_REFIT_RATIO = 1.4  # The folds keep their length until it is wrong by this factor.
_SECOND = 1_000_000
_ROUND_SECONDS = (86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10, 5, 1)
_ROUND_FRACTIONS_US = (500_000, 100_000, 50_000, 10_000, 5_000, 1_000, 500, 100, 50, 10, 5, 1)
_ROUND_US = tuple(seconds * _SECOND for seconds in _ROUND_SECONDS) + _ROUND_FRACTIONS_US


class TimeAxis:
    """Maps time to units. It is built from the events' times, in order."""

    def __init__(self) -> None:
        self.times = array("d", [0])
        self.units = array("d", [0])
        self.fold_length = _MIN_FOLD_LENGTH  # In units. A gap that is longer than this is folded.
        self.is_busy = False  # Whether a hook is running after the last time that was added.
        self._busy = bytearray()  # Whether a hook ran, for each interval between two times.
        self._folds = array("q")  # The index in `times` of the start of each fold.
        self._busy_us = self._gap_count = 0

    def add(self, time_us: int, busy: bool) -> None:
        """Add the time of an event. `busy` is whether a hook was running since the previous event."""
        duration_us = time_us - int(self.times[-1])
        if duration_us <= 0:
            return
        if busy:
            self._busy_us += duration_us
        else:
            self._gap_count += 1
        if busy and self._busy and self._busy[-1]:
            self.times[-1] = time_us
            self.units[-1] += duration_us
            return
        is_folded = not busy and duration_us > self.fold_length
        if is_folded:
            self._folds.append(len(self._busy))
        self._busy.append(busy)
        self.times.append(time_us)
        self.units.append(self.units[-1] + (self.fold_length if is_folded else duration_us))

    def fit_folds(self) -> None:
        """Choose the length of the folds, so that together they take at most about half of the axis."""
        wanted = max(self._busy_us // max(self._gap_count, _MIN_FOLDS_PER_BUSY_TIME), _MIN_FOLD_LENGTH)
        if 1 / _REFIT_RATIO < wanted / self.fold_length < _REFIT_RATIO:
            return
        self.fold_length = wanted
        durations = [end - start for start, end in pairwise(self.times)]
        folds = [at for at, duration in enumerate(durations) if duration > wanted and not self._busy[at]]
        for at in folds:
            durations[at] = wanted
        self._folds, self.units = array("q", folds), array("d", accumulate(durations, initial=0))

    def folds_between(
        self, first: float, last: float, present_us: int, limit: int
    ) -> list[tuple[float, float]] | None:
        """Return the start and end time of each fold in a range of units, or None if they exceed `limit`."""
        begin = bisect_left(self._folds, bisect_right(self.units, first) - 1)
        end = bisect_left(self._folds, bisect_right(self.units, last))
        if end - begin > limit:
            return None
        folds = [(self.times[at], self.times[at + 1]) for at in self._folds[begin:end]]
        if not self.is_busy and last >= self.units[-1] and present_us - self.times[-1] > self.fold_length:
            folds.append((self.times[-1], present_us))
        return folds

    def unit(self, time_us: float) -> float:
        beyond = time_us - self.times[-1]
        if beyond < 0:
            return _interpolate(self.times, self.units, time_us)
        # A gap that has not ended yet approaches the length of a fold.
        return self.units[-1] + (beyond if self.is_busy else beyond / (1 + beyond / self.fold_length))

    def time(self, unit: float) -> float:
        beyond = unit - self.units[-1]
        if beyond < 0:
            return _interpolate(self.units, self.times, unit)
        return self.times[-1] + (
            beyond if self.is_busy else beyond / max(1 - beyond / self.fold_length, 1e-12)
        )


def _interpolate(inputs: "array[float]", outputs: "array[float]", value: float) -> float:
    after = bisect_right(inputs, value)
    if after == 0:
        return value
    fraction = (value - inputs[after - 1]) / (inputs[after] - inputs[after - 1])
    return outputs[after - 1] + fraction * (outputs[after] - outputs[after - 1])


class TimeScale(NamedTuple):
    """Maps the units from `first` to `last` to the pixels from `left` to `right`."""

    axis: TimeAxis | None  # None means a linear scale, on which a unit is a microsecond.
    first: float
    last: float
    left: int
    right: int

    def unit_at(self, x: float) -> float:
        return self.first + (x - self.left) * (self.last - self.first) / (self.right - self.left)

    def x_of_unit(self, unit: float) -> float:
        return self.left + (unit - self.first) * (self.right - self.left) / (self.last - self.first)

    def x(self, time_us: float) -> float:
        """Return the x of a time. It is clamped, because QPainter cannot handle very large coordinates."""
        return min(max(self.x_of_unit(self.axis.unit(time_us) if self.axis else time_us), -5_000), 20_000)

    def time(self, x: float) -> float:
        return self.axis.time(self.unit_at(x)) if self.axis else self.unit_at(x)


def ticks(scale: TimeScale, every_px: int, until_us: float) -> list[tuple[int, str]]:
    """Return the roundest time in each interval of `every_px` pixels with its label, roundest first."""
    found = []
    for x in range(scale.left, scale.right, every_px):
        start, end = max(scale.time(x), 0), min(scale.time(min(x + every_px, scale.right)), until_us + 1)
        first = ceil(start)
        for rank, step in enumerate(_ROUND_US if start < end else ()):
            if (time_us := -(-first // step) * step) < end:
                digits = 0 if step >= _SECOND else 1 if step >= 100_000 else 3 if step >= 1_000 else 6
                # Ticks stay evenly spaced if each one's neighbours at this step would also fit.
                if scale.x(time_us + step) - scale.x(max(time_us - step, 0)) >= 4 * every_px or not time_us:
                    found.append((rank, time_us, clock(time_us, digits)))
                break
    return [(time_us, label) for _, time_us, label in sorted(found)]
