"""Paints the lanes' contents: span by span where there is room, and by the pixel where there is a crowd."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from workbench.gui.theme import color
from workbench.gui.timeline.binning import PixelBins
from workbench.gui.timeline.chart import SpanLocation
from workbench.gui.timeline.lanes import LaneGroup, LaneRow
from workbench.gui.timeline.paint_state import PaintState
from workbench.gui.timeline.shapes import MIN_SPAN_WIDTH, ShapePainter
from workbench.gui.timeline.style import SpanStyle, style_of
from workbench.trace.records import CallRecord

_MOST_IN_DETAIL = 220  # Bounds the time of a frame.
_MOST_TROUBLES = 400
_MOST_COMMANDS = 40
_MOST_NUDGE_PX = 24  # How far a mark may step aside to stay clear of the one before it.
_LONGEST_BESIDE = 14  # In heights of a span: a longer label would pass for part of the picture.
_FAINT = 0.25
_START = attrgetter("started.time_us")


def _fair_share(counts: list[int]) -> int:
    """How many spans of a row may be painted one by one. What one row leaves goes to the others."""
    left = _MOST_IN_DETAIL
    for done, count in enumerate(sorted(counts)):
        if count > left // (len(counts) - done):
            return left // (len(counts) - done)
        left -= count
    return _MOST_IN_DETAIL


class SpanPainter:
    def __init__(self, painter: QPainter, frame: PaintState) -> None:
        self._painter, self._frame = painter, frame
        self._metrics = painter.fontMetrics()
        self._height = frame.line_height - min(
            max((frame.line_height - self._metrics.height()) // 2 + 1, 1), 4
        )
        self._shapes = ShapePainter(painter)
        self._text, self._base = color("text"), color("base")
        self._flat = False  # An outline would look odd beside a crowd.

    def paint(self) -> None:
        frame, scale = self._frame, self._frame.scale
        bins = PixelBins(scale, frame.present_us)
        first, last = scale.time(scale.left - _MOST_NUDGE_PX), scale.time(scale.right)
        lines = []
        for number in frame.shown():
            track = frame.lines[number][0]
            seen = range(bisect_left(track.ends, first), bisect_right(track.starts, last))
            lines.append((track, seen, frame.y(number) + (frame.line_height - self._height) // 2))
        share = _fair_share([len(seen) for track, seen, _ in lines if isinstance(track, LaneRow)])
        self._flat = share < _MOST_IN_DETAIL
        for track, seen, top in lines:
            if isinstance(track, LaneRow) and len(seen) <= min(
                share, (scale.right - scale.left) // MIN_SPAN_WIDTH
            ):
                self._paint_row(track, list(seen), top, crowded=False)
                continue
            if isinstance(track, LaneGroup):
                self._painter.setOpacity(0.35 if track.expanded else 0.75)
                bins.paint_load(self._painter, track, top, self._height)
                self._painter.setOpacity(1)
            else:
                wide = bins.paint_row(self._painter, track, top, self._height, 3 * self._height)
                self._paint_row(track, wide if len(wide) <= share else [], top, crowded=True)
            apart = max(self._height, (scale.right - scale.left) * len(lines) // _MOST_TROUBLES)
            for x, span in bins.failures(track, apart):
                box = QRectF(x - self._height / 2, top, self._height, self._height)
                self._shapes.sign("error", box.left(), box)
                frame.targets.append((box, span))

    def _paint_row(self, row: LaneRow, numbers: list[int], top: int, crowded: bool) -> None:
        frame, scale = self._frame, self._frame.scale
        placed: list[tuple[int, SpanStyle, QRectF]] = []
        edge = -1e9
        for number in numbers:
            look = style_of(frame.chart, SpanLocation(row, number), frame.upto)
            left, right = scale.x(row.starts[number]), scale.x(min(row.ends[number], frame.present_us))
            least = self._height * 0.75 if look.shape in ("diamond", "hollow") else MIN_SPAN_WIDTH
            left = round(min(max(left, edge), left + _MOST_NUDGE_PX))
            edge = round(max(right, left + least))
            placed.append((row.spans[number], look, QRectF(left, top, edge - left, self._height)))
        limits = [box.left() for _, _, box in placed[1:]] + [scale.right]
        taken = -1e9
        for (span, look, box), limit in zip(placed, limits, strict=False):
            self._painter.setOpacity(
                1 if frame.matches_search is None or frame.matches_search(span) else _FAINT
            )
            frame.targets.append((box, span))
            self._shapes.body(look, box, self._flat)
            if look.call:
                self._paint_call_marks(look.call, look, box, span == frame.selected)
            free = (box.left(), box.right()) if crowded else (taken, limit)
            taken = self._paint_label(span, look, box, *free)
        self._painter.setOpacity(1)

    def _paint_call_marks(self, call: CallRecord, look: SpanStyle, box: QRectF, selected: bool) -> None:
        frame, started = self._frame, call.started
        if started.locked:
            self._shapes.lock_bar(box)
        commands = frame.chart.nested.get(call.id, []) if box.width() > 3 * MIN_SPAN_WIDTH else []
        if commands:
            first = max(bisect_left(commands, frame.scale.time(frame.scale.left), key=_START) - 1, 0)
            end = bisect_right(commands, frame.scale.time(frame.scale.right), key=_START)
            stride = 1 + (end - first) // _MOST_COMMANDS  # Beyond that, neighbours share a sill.
            for number in range(first, end, stride):
                command, ended = commands[number], commands[min(number + stride, end) - 1].ended
                right = frame.scale.x(ended.time_us if ended else frame.present_us)
                hue = "red" if command.ended and command.ended.status else look.hue
                sill = self._shapes.command_bar(box, frame.scale.x(command.started.time_us), right, hue)
                frame.targets.append((sill, command.position))
        if started.deadline_us is not None:
            running = call.position <= frame.upto < call.end_position
            near = (call.duration_us or 0) * 2 >= started.deadline_us - started.time_us
            if selected or running or near:
                passed = (call.ended.time_us if call.ended else frame.present_us) >= started.deadline_us
                self._shapes.deadline(box, frame.scale.x(started.deadline_us), passed)

    def _paint_label(self, span: int, look: SpanStyle, box: QRectF, before: float, after: float) -> float:
        """Inside if it fits, or else in the free room on either side. Gives where that room now ends."""
        scale, height = self._frame.scale, self._height
        inner_left = max(box.left(), scale.left) + 4
        inner = min(box.right(), scale.right) - 3 - inner_left
        locked = look.call is not None and look.call.started.locked
        sign = look.sign or ("lock-small" if locked and inner > 6 * height else "")
        reserved = height if sign else 0
        rooms = {"inside": inner - reserved, "after": after - box.right() - 6 - reserved}
        if box.right() < scale.left:
            return box.right()
        gap = 3 + height * (span in self._frame.arrow_heads)
        if look.hue == "red" or not (sign or span in self._frame.arrow_heads):  # A failure must be named.
            rooms["before"] = box.left() - max(before + height, scale.left) - gap - reserved
        text, side = self._fit(look.labels, rooms)
        width = self._metrics.horizontalAdvance(text) + reserved
        left = {"inside": inner_left, "after": box.right() + 3, "before": box.left() - gap - width}[side]
        label = QRectF(left, box.top(), width, height)
        if text and side == "inside" and look.shape == "hatched":
            self._painter.fillRect(label.adjusted(-2, 1, 2, -2), self._base)
        elif text and side != "inside":
            self._painter.fillRect(label, self._base)  # Arrows pass behind it.
            self._frame.targets.append((label, span))
        if sign:
            self._shapes.sign(sign, left - 2 if rooms[side] >= -4 else box.center().x() - height / 2, box)
        if text:
            self._painter.setPen(self._text if side == "inside" else self._shapes.ink(look.hue))
            baseline = box.top() + (height + self._metrics.ascent() - self._metrics.descent()) // 2
            self._painter.drawText(QPointF(left + reserved, baseline), text)
            self._frame.labels[span] = text
        return max(box.right(), label.right())

    def _fit(self, labels: tuple[str, ...], rooms: dict[str, float]) -> tuple[str, str]:
        """A label, maybe cut or empty, and its side."""
        widest = max(rooms, key=rooms.__getitem__)
        if rooms[widest] < self._height:
            return "", "inside" if rooms["inside"] >= -4 else "after"
        widths = [self._metrics.horizontalAdvance(label) for label in labels]
        for side, room in rooms.items():
            for label, width in zip(labels, widths, strict=True):
                if width <= (room if side == "inside" else min(room, _LONGEST_BESIDE * self._height)):
                    return label, side
        if rooms[widest] < 3.5 * self._height:
            return "", widest
        return self._metrics.elidedText(labels[-1], Qt.TextElideMode.ElideRight, int(rooms[widest])), widest
