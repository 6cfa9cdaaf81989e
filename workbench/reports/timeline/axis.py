"""Converts between simulated time and pixels.

A hook takes microseconds and a job takes hours. To show both, time is compressed: the interval between two
events gets a width that grows with the logarithm of its duration. Only the order is preserved.
"""

from array import array
from bisect import bisect_left, bisect_right
from math import ceil, log10, sqrt
from typing import NamedTuple

from workbench.reports.values import clock

_RESOLUTION_US = 100
_MIN_BUSY_WIDTH = 3.0  # This gives even the shortest hook call a width.
_MAX_IDLE_WIDTH = 18.0
_MIN_IDLE_GAP_US = 1_000_000
_SECOND = 1_000_000
_ROUND_SECONDS = (86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10, 5, 1)
_ROUND_FRACTIONS_US = (500_000, 100_000, 50_000, 10_000, 5_000, 1_000, 500, 100, 50, 10, 5, 1)
_ROUND_US = tuple(seconds * _SECOND for seconds in _ROUND_SECONDS) + _ROUND_FRACTIONS_US


def _compressed_width(duration_us: float) -> float:
    return log10(1 + duration_us / _RESOLUTION_US) ** 2


class TimeAxis:
    """Maps time to compressed units. It grows only at the end, so a live run's earlier spans do not move."""

    def __init__(self) -> None:
        self.times = array("d", [0])
        self.units = array("d", [0])
        self.idle_gaps = array("q")  # The index in `times` of the start of each long idle period.

    def add(self, time_us: int, busy: bool) -> None:
        """Add the time of an event. `busy` is whether a hook was running since the previous event."""
        duration_us = time_us - self.times[-1]
        if duration_us > 0:
            if not busy and duration_us >= _MIN_IDLE_GAP_US:
                self.idle_gaps.append(len(self.times) - 1)
            self.units.append(
                self.units[-1]
                + (
                    _MIN_BUSY_WIDTH + _compressed_width(duration_us)
                    if busy
                    else min(_compressed_width(duration_us), _MAX_IDLE_WIDTH)
                )
            )
            self.times.append(time_us)

    def idle_gaps_between(self, first: float, last: float, limit: int) -> list[tuple[float, float]]:
        """Return the start and end time of each idle gap in a range of units, or none if over `limit`."""
        begin = bisect_left(self.idle_gaps, bisect_right(self.units, first) - 1)
        end = bisect_left(self.idle_gaps, bisect_right(self.units, last))
        gaps = self.idle_gaps[begin:end] if end - begin <= limit else ()
        return [(self.times[gap], self.times[gap + 1]) for gap in gaps]

    def unit(self, time_us: float) -> float:
        if time_us >= self.times[-1]:
            return self.units[-1] + _compressed_width(time_us - self.times[-1])
        return _interpolate(self.times, self.units, time_us)

    def time(self, unit: float) -> float:
        if unit >= self.units[-1]:
            return float(self.times[-1] + _RESOLUTION_US * (10 ** min(sqrt(unit - self.units[-1]), 10) - 1))
        return _interpolate(self.units, self.times, unit)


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
