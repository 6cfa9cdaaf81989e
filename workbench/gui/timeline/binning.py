"""Crowds of spans, painted by looking up each pixel. A frame's cost follows its size, not the trace's.

This is the timeline's only use of numpy, which takes long to import: import it late.
"""

from array import array
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from workbench.gui.theme import colors
from workbench.gui.timeline.axis import TimeScale
from workbench.gui.timeline.chart import HUES
from workbench.gui.timeline.lanes import LaneGroup, LaneRow, Track


def _view(values: "array[Any]") -> NDArray[Any]:
    """No copy. While one exists the array cannot grow, so none is kept."""
    return np.frombuffer(values, dtype=values.typecode)


class PixelBins:
    """The stretch of time under each pixel of a scale, up to the present."""

    def __init__(self, scale: TimeScale, present_us: float) -> None:
        self._left = scale.left
        right = int(min(scale.right, max(scale.x(present_us) + 1, scale.left + 1)))
        self._edges = np.linspace(scale.first, scale.unit_at(right), right - scale.left + 1)
        if axis := scale.axis:
            units, self._edges = (
                self._edges,
                np.interp(self._edges, _view(axis.units), _view(axis.times), left=-inf),
            )
            beyond = np.flatnonzero(units > axis.units[-1])
            self._edges[beyond] = [axis.time(unit) for unit in units[beyond].tolist()]
        hues = [colors().hues[name] for name in HUES]
        self._inks = np.array([QColor(hue.ink).rgba() for hue in hues], np.uint32)
        self._fills = np.array([QColor(hue.fill).rgba() for hue in hues], np.uint32)

    def paint_row(
        self, painter: QPainter, row: LaneRow, top: float, height: float, wide_px: int
    ) -> list[int]:
        """Gives the numbers of the spans that are wide enough for a label."""
        counts = np.searchsorted(_view(row.starts), self._edges)
        last = np.maximum(counts[1:] - 1, 0)
        begins = counts[1:] > counts[:-1]
        covered = begins | ((counts[1:] > 0) & (_view(row.ends)[last] >= self._edges[:-1]))
        hues = _view(row.hues)[last]
        self._paint(
            painter, np.where(begins, self._inks[hues], self._fills[hues] * covered)[None], top, height
        )
        wide = last[wide_px:][(last[wide_px:] == last[:-wide_px]) & covered[wide_px:]]
        return list(wide[np.diff(wide, prepend=-1) > 0].tolist())

    def paint_load(self, painter: QPainter, group: LaneGroup, top: float, height: float) -> None:
        """As high in each pixel as the number of spans that run there."""
        if not group.starts:
            return
        started = np.searchsorted(_view(group.starts), self._edges[1:])
        load = started - np.searchsorted(_view(group.ends), self._edges[:-1])
        levels = max(int(height), 3)
        heights = np.where(load > 0, 2 + (levels - 2) * load / max(load.max(), 1), 0)
        inks = self._inks[_view(group.hues)[np.maximum(started - 1, 0)]]
        self._paint(painter, inks * (np.arange(levels, 0, -1)[:, None] <= heights), top, levels)

    def failures(self, track: Track, apart_px: int) -> list[tuple[int, int]]:
        """An x and a span for one failure in each stretch of pixels that has any."""
        if not track.failures:
            return []
        counts = np.searchsorted(_view(track.failure_times), self._edges)
        xs = np.flatnonzero(np.diff(counts))
        xs = xs[np.diff(xs // apart_px, prepend=-1) > 0]
        return [(self._left + x, track.failures[counts[x]]) for x in xs.tolist()]

    def _paint(self, painter: QPainter, pixels: NDArray[Any], top: float, height: float) -> None:
        data = pixels.astype(np.uint32).tobytes()
        image = QImage(data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_ARGB32_Premultiplied)
        painter.drawImage(QRectF(self._left, top, image.width(), height), image)
