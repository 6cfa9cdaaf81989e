"""Cluster time to pixels and back.

A hook takes microseconds and a job hours. So each stretch between two moments at which something
happened gets a width that grows with the logarithm of its length. Order is kept, proportion is not.
"""

from array import array
from bisect import bisect_left, bisect_right
from math import ceil, log10, sqrt
from typing import NamedTuple

from workbench.reports.values import clock

_GRAIN_US = 100
_BUSY_LEAST = 3.0  # So that the shortest hook has a width.
_IDLE_MOST = 18.0
_FOLD_FROM_US = 1_000_000
_SECOND = 1_000_000
_ROUND_SECONDS = (86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10, 5, 1)
_ROUND_FRACTIONS_US = (500_000, 100_000, 50_000, 10_000, 5_000, 1_000, 500, 100, 50, 10, 5, 1)
_ROUND_US = tuple(seconds * _SECOND for seconds in _ROUND_SECONDS) + _ROUND_FRACTIONS_US


def _width(span_us: float) -> float:
    return log10(1 + span_us / _GRAIN_US) ** 2


class TimeAxis:
    """Measures time in units of its own. It only ever grows at the end, so a live run does not shift."""

    def __init__(self) -> None:
        self.times = array("d", [0])
        self.units = array("d", [0])
        self.folds = array("q")  # Knots that begin a long stretch in which no hook ran.

    def add(self, time_us: int, busy: bool) -> None:
        """Something happened then. `busy` says whether a hook ran since the last such moment."""
        span = time_us - self.times[-1]
        if span > 0:
            if not busy and span >= _FOLD_FROM_US:
                self.folds.append(len(self.times) - 1)
            self.units.append(
                self.units[-1] + (_BUSY_LEAST + _width(span) if busy else min(_width(span), _IDLE_MOST))
            )
            self.times.append(time_us)

    def folds_between(self, first: float, last: float, most: int) -> list[tuple[float, float]]:
        """The start and end of each idle stretch among those units, unless there are too many."""
        begin = bisect_left(self.folds, bisect_right(self.units, first) - 1)
        end = bisect_left(self.folds, bisect_right(self.units, last))
        knots = self.folds[begin:end] if end - begin <= most else ()
        return [(self.times[knot], self.times[knot + 1]) for knot in knots]

    def unit(self, time_us: float) -> float:
        if time_us >= self.times[-1]:
            return self.units[-1] + _width(time_us - self.times[-1])
        return _between(self.times, self.units, time_us)

    def time(self, unit: float) -> float:
        if unit >= self.units[-1]:
            return float(self.times[-1] + _GRAIN_US * (10 ** min(sqrt(unit - self.units[-1]), 10) - 1))
        return _between(self.units, self.times, unit)


def _between(known: "array[float]", wanted: "array[float]", value: float) -> float:
    after = bisect_right(known, value)
    if after == 0:
        return value
    share = (value - known[after - 1]) / (known[after] - known[after - 1])
    return wanted[after - 1] + share * (wanted[after] - wanted[after - 1])


class TimeScale(NamedTuple):
    """The units from `first` to `last` across the pixels from `left` to `right`."""

    axis: TimeAxis | None  # None for true proportions: a unit is a microsecond.
    first: float
    last: float
    left: int
    right: int

    def unit_at(self, x: float) -> float:
        return self.first + (x - self.left) * (self.last - self.first) / (self.right - self.left)

    def x_of_unit(self, unit: float) -> float:
        return self.left + (unit - self.first) * (self.right - self.left) / (self.last - self.first)

    def x(self, time_us: float) -> float:
        """Far-off points are brought near, as the painter's own numbers are small."""
        return min(max(self.x_of_unit(self.axis.unit(time_us) if self.axis else time_us), -5_000), 20_000)

    def time(self, x: float) -> float:
        return self.axis.time(self.unit_at(x)) if self.axis else self.unit_at(x)


def ticks(scale: TimeScale, every_px: int, until_us: float) -> list[tuple[int, str]]:
    """The roundest time in each stretch of pixels with its label, the roundest of all first."""
    found = []
    for x in range(scale.left, scale.right, every_px):
        start, end = max(scale.time(x), 0), min(scale.time(min(x + every_px, scale.right)), until_us + 1)
        first = ceil(start)
        for rank, step in enumerate(_ROUND_US if start < end else ()):
            if (time_us := -(-first // step) * step) < end:
                digits = 0 if step >= _SECOND else 1 if step >= 100_000 else 3 if step >= 1_000 else 6
                # Only where its neighbours of that step would have room too, so that the ticks are even.
                if scale.x(time_us + step) - scale.x(max(time_us - step, 0)) >= 4 * every_px or not time_us:
                    found.append((rank, time_us, clock(time_us, digits)))
                break
    return [(time_us, label) for _, time_us, label in sorted(found)]
