"""Paints dense spans with one lookup per pixel, so that the cost depends on the view's size, not the trace's.

This is the timeline's only use of numpy. Import this module late, because numpy is slow to import.
"""

from array import array
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from workbench.gui.theme import colors
from workbench.reports.timeline.axis import TimeScale
from workbench.reports.timeline.chart import HUES
from workbench.reports.timeline.lanes import LaneGroup, LaneRow, Track


def _as_numpy(values: "array[Any]") -> NDArray[Any]:
    """Return a numpy view without copying. Do not keep it: the array cannot grow while a view exists."""
    return np.frombuffer(values, dtype=values.typecode)


class PixelBins:
    """The time interval that each pixel of a scale covers, up to the present."""

    def __init__(self, scale: TimeScale, present_us: float) -> None:
        self._left = scale.left
        self._units_per_pixel = scale.unit_at(1) - scale.unit_at(0)
        right = int(min(scale.right, max(scale.x(present_us) + 1, scale.left + 1)))
        self._edges = np.linspace(scale.first, scale.unit_at(right), right - scale.left + 1)
        if axis := scale.axis:
            units, self._edges = (
                self._edges,
                np.interp(self._edges, _as_numpy(axis.units), _as_numpy(axis.times), left=-inf),
            )
            beyond = np.flatnonzero(units > axis.units[-1])
            self._edges[beyond] = [axis.time(unit) for unit in units[beyond].tolist()]
        hues = [colors().hues[name] for name in HUES]
        self._strokes = np.array([QColor(hue.stroke).rgba() for hue in hues], np.uint32)
        self._fills = np.array([QColor(hue.fill).rgba() for hue in hues], np.uint32)

    def paint_row(
        self, painter: QPainter, row: LaneRow, top: float, height: float, wide_px: int
    ) -> list[int]:
        """Paint a row, and return the indexes of the spans that are wide enough for a label."""
        counts = np.searchsorted(_as_numpy(row.starts), self._edges)
        last = np.maximum(counts[1:] - 1, 0)
        begins = counts[1:] > counts[:-1]
        covered = begins | ((counts[1:] > 0) & (_as_numpy(row.ends)[last] >= self._edges[:-1]))
        hues = _as_numpy(row.hues)[last]
        self._paint(
            painter, np.where(begins, self._strokes[hues], self._fills[hues] * covered)[None], top, height
        )
        wide = last[wide_px:][(last[wide_px:] == last[:-wide_px]) & covered[wide_px:]]
        return list(wide[np.diff(wide, prepend=-1) > 0].tolist())

    def paint_load(self, painter: QPainter, group: LaneGroup, top: float, height: float) -> None:
        """Paint a histogram of the number of spans that are running in each pixel."""
        if not group.starts:
            return
        started = np.searchsorted(_as_numpy(group.starts), self._edges[1:])
        load = started - np.searchsorted(_as_numpy(group.ends), self._edges[:-1])
        levels = max(int(height), 3)
        heights = np.where(load > 0, 2 + (levels - 2) * load / max(load.max(), 1), 0)
        strokes = self._strokes[_as_numpy(group.hues)[np.maximum(started - 1, 0)]]
        self._paint(painter, strokes * (np.arange(levels, 0, -1)[:, None] <= heights), top, levels)

    def paint_folds(self, painter: QPainter, top: float, height: float, color: QColor) -> None:
        """Paint each pixel that contains a fold, and therefore covers more time than the other pixels."""
        is_folded = self._edges[1:] > np.maximum(self._edges[:-1], 0) + self._units_per_pixel * 1.01
        self._paint(painter, np.where(is_folded, color.rgba(), 0)[None], top, height)

    def failures(self, track: Track, apart_px: int) -> list[tuple[int, int]]:
        """Return the x and the span of one failure in each interval of `apart_px` pixels that has any."""
        if not track.failures:
            return []
        counts = np.searchsorted(_as_numpy(track.failure_times), self._edges)
        xs = np.flatnonzero(np.diff(counts))
        xs = xs[np.diff(xs // apart_px, prepend=-1) > 0]
        return [(self._left + x, track.failures[counts[x]]) for x in xs.tolist()]

    def _paint(self, painter: QPainter, pixels: NDArray[Any], top: float, height: float) -> None:
        data = pixels.astype(np.uint32).tobytes()
        image = QImage(data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_ARGB32_Premultiplied)
        painter.drawImage(QRectF(self._left, top, image.width(), height), image)
