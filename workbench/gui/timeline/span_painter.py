"""Paints the spans in the lanes."""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from workbench.gui.theme import color
from workbench.gui.timeline.binning import PixelBins
from workbench.gui.timeline.paint_state import PaintState
from workbench.gui.timeline.shapes import MARKER_WIDTH, ShapePainter
from workbench.reports.timeline.axis import INSTANT_US
from workbench.reports.timeline.chart import SpanLocation
from workbench.reports.timeline.lanes import LaneGroup, LaneRow
from workbench.reports.timeline.span_style import SpanStyle, style_of
from workbench.trace.records import CallRecord

_MAX_DETAILED_SPANS = 220  # This limits the time that painting a frame takes.
_MAX_FAILURE_ICONS = 400
_MAX_COMMAND_BARS = 40
_MAX_SHIFT_PX = 30  # How far a marker may be shifted to avoid overlapping the previous one.
_MAX_OUTSIDE_LABEL = 14  # In span heights. A longer label beside a span could be mistaken for a span.
_DIMMED_OPACITY = 0.25
_START = attrgetter("started.time_us")


class _PlacedSpan(NamedTuple):
    span: int
    style: SpanStyle
    box: QRectF
    is_marker: bool


def _detail_limit(counts: list[int]) -> int:
    """Return how many spans per row are painted individually. Sparse rows leave their share to the others."""
    remaining = _MAX_DETAILED_SPANS
    for done, count in enumerate(sorted(counts)):
        if count > remaining // (len(counts) - done):
            return remaining // (len(counts) - done)
        remaining -= count
    return _MAX_DETAILED_SPANS


class SpanPainter:
    """Paints spans individually where there is room, and per pixel where they are dense."""

    def __init__(self, painter: QPainter, frame: PaintState) -> None:
        self._painter, self._frame = painter, frame
        self._metrics = painter.fontMetrics()
        self._height = frame.line_height - min(
            max((frame.line_height - self._metrics.height()) // 2 + 1, 1), 4
        )
        self._shapes = ShapePainter(painter)
        self._text, self._base = color("text"), color("base")
        self._flat = False  # Outlines are omitted when some rows are painted per pixel.

    def paint(self, bins: PixelBins) -> None:
        frame, scale = self._frame, self._frame.scale
        first, last = scale.time(scale.left - _MAX_SHIFT_PX), scale.time(scale.right)
        lines = []
        for number in frame.shown():
            track = frame.lines[number][0]
            visible = range(bisect_left(track.ends, first), bisect_right(track.starts, last))
            lines.append((track, visible, frame.y(number) + (frame.line_height - self._height) // 2))
        limit = _detail_limit([len(visible) for track, visible, _ in lines if isinstance(track, LaneRow)])
        self._flat = limit < _MAX_DETAILED_SPANS
        for track, visible, top in lines:
            if isinstance(track, LaneRow) and len(visible) <= min(
                limit, (scale.right - scale.left) // MARKER_WIDTH
            ):
                self._paint_row(track, list(visible), top, dense=False)
                continue
            if isinstance(track, LaneGroup):
                self._painter.setOpacity(0.35 if track.expanded else 0.75)
                bins.paint_load(self._painter, track, top, self._height)
                self._painter.setOpacity(1)
            else:
                wide = bins.paint_row(self._painter, track, top, self._height, 3 * self._height)
                self._paint_row(track, wide if len(wide) <= limit else [], top, dense=True)
            spacing = max(self._height, (scale.right - scale.left) * len(lines) // _MAX_FAILURE_ICONS)
            for x, span in bins.failures(track, spacing):
                box = QRectF(x - self._height / 2, top, self._height, self._height)
                self._shapes.outcome_icon("error", box.left(), box)
                frame.targets.append((box, span))

    def _place(self, row: LaneRow, numbers: list[int], top: int) -> list[_PlacedSpan]:
        """Give each span its box. A bar keeps its true position and length, and only markers are shifted."""
        frame, scale = self._frame, self._frame.scale
        is_zoomed_in = scale.last - scale.first < INSTANT_US  # Instant calls then have their true length too.
        placed = []
        edge = -1e9
        for number in numbers:
            style = style_of(frame.chart, SpanLocation(row, number), frame.upto)
            left = round(scale.x(row.starts[number]))
            width = round(scale.x(min(row.ends[number], frame.present_us))) - left
            if is_marker := (style.shape == "marker" and not is_zoomed_in) or width <= MARKER_WIDTH:
                width = round(self._height * 0.75) if style.shape in ("diamond", "hollow") else MARKER_WIDTH
                left = round(min(max(left, edge), left + _MAX_SHIFT_PX))
            edge = max(edge, left + width)
            placed.append(
                _PlacedSpan(row.spans[number], style, QRectF(left, top, width, self._height), is_marker)
            )
        limit = 1e9
        for item in reversed(placed):  # Markers move back to make room for the bar that follows them.
            if item.is_marker and item.box.right() > limit and item.box.left() > scale.left:
                item.box.moveLeft(
                    max(limit - item.box.width(), item.box.left() - 2 * _MAX_SHIFT_PX, scale.left)
                )
            limit = item.box.left()
        return placed

    def _paint_row(self, row: LaneRow, numbers: list[int], top: int, dense: bool) -> None:
        frame, placed = self._frame, self._place(row, numbers, top)
        for span, style, box, _ in sorted(placed, key=attrgetter("is_marker")):  # Markers lie on top of bars.
            self._dim_unless_found(span)
            frame.targets.append((box, span))
            self._shapes.body(style, box, self._flat)
            if style.call:
                self._paint_call_marks(style.call, style, box, span == frame.selected)
        lefts = [*(item.box.left() for item in placed[1:]), frame.scale.right]
        limits = reversed(list(accumulate(reversed(lefts), min)))
        taken = -1e9
        for (span, style, box, _), limit in zip(placed, limits, strict=False):
            self._dim_unless_found(span)
            free = (box.left(), box.right()) if dense else (taken, limit)
            taken = max(taken, self._paint_label(span, style, box, *free))
        self._painter.setOpacity(1)

    def _dim_unless_found(self, span: int) -> None:
        if matches := self._frame.matches_search:
            self._painter.setOpacity(1 if matches(span) else _DIMMED_OPACITY)

    def _paint_call_marks(self, call: CallRecord, style: SpanStyle, box: QRectF, selected: bool) -> None:
        frame, started = self._frame, call.started
        if started.locked:
            self._shapes.lock_bar(box)
        commands = frame.chart.commands_by_call.get(call.id, []) if box.width() > 2 * MARKER_WIDTH else []
        if commands:
            first = max(bisect_left(commands, frame.scale.time(frame.scale.left), key=_START) - 1, 0)
            end = bisect_right(commands, frame.scale.time(frame.scale.right), key=_START)
            stride = 1 + (end - first) // _MAX_COMMAND_BARS  # Above the limit, commands share a bar.
            for number in range(first, end, stride):
                command, ended = commands[number], commands[min(number + stride, end) - 1].ended
                right = frame.scale.x(ended.time_us if ended else frame.present_us)
                hue = "red" if command.ended and command.ended.status else style.hue
                bar = self._shapes.command_bar(box, frame.scale.x(command.started.time_us), right, hue)
                frame.targets.append((bar, command.position))
        if started.deadline_us is not None:
            running = call.position <= frame.upto < call.end_position
            near = (call.duration_us or 0) * 2 >= started.deadline_us - started.time_us
            if selected or running or near:
                passed = (call.ended.time_us if call.ended else frame.present_us) >= started.deadline_us
                self._shapes.deadline(box, frame.scale.x(started.deadline_us), passed)

    def _paint_label(self, span: int, style: SpanStyle, box: QRectF, before: float, after: float) -> float:
        """Paint a label inside the span, or else beside it. Return the right edge of the space used."""
        scale, height = self._frame.scale, self._height
        inner_left = max(box.left(), scale.left, before) + 4
        inner = min(box.right(), scale.right, after) - 3 - inner_left
        locked = style.call is not None and style.call.started.locked
        icon_name = style.icon_name or ("lock-small" if locked and inner > 6 * height else "")
        reserved = height if icon_name else 0
        spaces = {"inside": inner - reserved, "after": after - box.right() - 6 - reserved}
        if box.right() < scale.left:
            return box.right()
        if before > box.right():  # Earlier markers cover this span and the space after it.
            spaces["after"] = -height
        gap = 3 + height * (span in self._frame.arrow_heads)
        # A failure needs its label, even if that has to go before the span.
        if style.hue == "red" or not (icon_name or span in self._frame.arrow_heads):
            spaces["before"] = box.left() - max(before + height, scale.left) - gap - reserved
        text, side = self._choose_label(style.labels, spaces)
        width = self._metrics.horizontalAdvance(text) + reserved
        left = {"inside": inner_left, "after": box.right() + 3, "before": box.left() - gap - width}[side]
        label = QRectF(left, box.top(), width, height)
        if text and side == "inside" and style.shape == "hatched":
            self._painter.fillRect(label.adjusted(-2, 1, 2, -2), self._base)
        elif text and side != "inside":
            self._painter.fillRect(label, self._base)  # This hides any arrow behind the label.
            self._frame.targets.append((label, span))
        if icon_name:
            self._shapes.outcome_icon(
                icon_name, left - 2 if spaces[side] >= -4 else box.center().x() - height / 2, box
            )
        if text:
            self._painter.setPen(self._text if side == "inside" else self._shapes.stroke(style.hue))
            baseline = box.top() + (height + self._metrics.ascent() - self._metrics.descent()) // 2
            self._painter.drawText(QPointF(left + reserved, baseline), text)
            self._frame.labels[span] = text
            self._frame.label_boxes.append(label)
        return max(box.right(), label.right()) if text or spaces[side] >= -4 else box.right()

    def _choose_label(self, labels: tuple[str, ...], spaces: dict[str, float]) -> tuple[str, str]:
        """Return the best label that fits, which may be elided or empty, and the side on which it goes."""
        widest = max(spaces, key=spaces.__getitem__)
        if spaces[widest] < self._height:
            return "", "inside" if spaces["inside"] >= -4 else "after"
        widths = [self._metrics.horizontalAdvance(label) for label in labels]
        for side, space in spaces.items():
            for label, width in zip(labels, widths, strict=True):
                if width <= (space if side == "inside" else min(space, _MAX_OUTSIDE_LABEL * self._height)):
                    return label, side
        if spaces[widest] < 3.5 * self._height:
            return "", widest
        return self._metrics.elidedText(labels[-1], Qt.TextElideMode.ElideRight, int(spaces[widest])), widest
