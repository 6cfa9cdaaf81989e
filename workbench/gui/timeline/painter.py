"""Paints one frame: the ruler, the lane names, the spans, the payload arrows and the current time."""

from bisect import bisect_left, bisect_right

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QPainter, QPen, QRegion

from workbench.gui.theme import color, icon
from workbench.gui.timeline.binning import PixelBins
from workbench.gui.timeline.paint_state import PaintState
from workbench.gui.timeline.shapes import ShapePainter
from workbench.gui.timeline.span_painter import SpanPainter
from workbench.reports.timeline.axis import ticks
from workbench.reports.timeline.lanes import LaneGroup
from workbench.reports.values import clock, duration
from workbench.util.text import one_line

_MAX_ARROWS = 40
_MAX_STRIPED_FOLDS = 60  # If more folds are in view, only the ruler marks them.
_MAX_SPANS_WITH_HINT = 2
_CENTRED = Qt.AlignmentFlag.AlignCenter


def paint_frame(painter: QPainter, frame: PaintState) -> None:
    scale = frame.scale
    painter.fillRect(0, 0, scale.right, frame.bottom, color("base"))
    _paint_names(painter, frame)
    painter.fillRect(0, 0, scale.right, frame.top, color("window"))
    painter.fillRect(0, frame.top - 1, scale.right, 1, color("border"))
    painter.fillRect(scale.left - 1, 0, 1, frame.bottom, color("border"))
    painter.setClipRect(scale.left, 0, scale.right - scale.left, frame.bottom)
    bins = PixelBins(scale, frame.present_us)
    _paint_ruler(painter, frame, bins)
    painter.setClipRect(scale.left, frame.top, scale.right - scale.left, frame.bottom - frame.top)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _paint_arrows(painter, frame)
    SpanPainter(painter, frame).paint(bins)
    _paint_now(painter, frame)
    _paint_hint(painter, frame)
    for span, role, width in ((frame.hovered, "muted", 1), (frame.selected, "text", 2)):
        if span is not None:
            _paint_outline(painter, frame, span, QPen(color(role), width))
    painter.setClipping(False)


def _paint_names(painter: QPainter, frame: PaintState) -> None:
    metrics, separator = painter.fontMetrics(), color("hover")
    height, step = frame.line_height, metrics.height()
    painter.setPen(color("text"))
    selected = frame.chart.locate(frame.selected) if frame.selected is not None else None
    for number in frame.shown():
        (track, depth), y = frame.lines[number], frame.y(number)
        left = 8 + depth * step // 2
        if selected and not isinstance(track, LaneGroup) and track.lane is selected.row.lane:
            painter.fillRect(0, y, frame.scale.left, height, color("selection"))
        if isinstance(track, LaneGroup):
            chevron = icon("chevron-down" if track.expanded else "chevron-right", "muted")
            chevron.paint(painter, QRect(left - 4, y, step, height))
            left, title = left + step - 2, track.title
        elif track is track.lane.rows[0] or number == frame.shown().start:
            title = track.lane.title
        else:
            continue
        painter.fillRect(0, y, frame.scale.right, 1, separator)
        available = frame.scale.left - left - 4
        shown = metrics.elidedText(one_line(title), Qt.TextElideMode.ElideMiddle, available)
        painter.drawText(QRect(left, y, available, height), Qt.AlignmentFlag.AlignVCenter, shown)


def _paint_ruler(painter: QPainter, frame: PaintState, bins: PixelBins) -> None:
    """Paint the labels that fit, by priority: the current time, the lengths of folds, then round times."""
    scale, metrics = frame.scale, painter.fontMetrics()
    taken: list[QRectF] = []

    def reserve(text: str, left: float, padding: int) -> QRectF | None:
        box = QRectF(left, 1, metrics.horizontalAdvance(text) + 2 * padding, frame.top - 3)
        if box.right() > scale.right or any(box.intersects(other) for other in taken):
            return None
        taken.append(box)
        return box

    now = clock(frame.now_us)
    now_x, now_width = scale.x(frame.now_us), metrics.horizontalAdvance(now) + 10
    now_left = min(max(now_x - now_width / 2, scale.left), scale.right - now_width)
    now_badge = reserve(now, now_left, 5) if scale.left <= now_x <= scale.right else None
    axis = scale.axis
    folds = axis.folds_between(scale.first, scale.last, frame.present_us, _MAX_STRIPED_FOLDS) if axis else []
    if folds is None:
        bins.paint_folds(painter, frame.top - 3, 2, color("outline"))
    for start_us, end_us in folds or ():
        left, right = scale.x(start_us), scale.x(end_us)
        band = QRectF(round(left), frame.top, round(right - left), frame.bottom)
        painter.fillRect(band, QBrush(color("border"), Qt.BrushStyle.BDiagPattern))
        painter.setPen(color("outline"))
        xs = range(round(max(left, scale.left)), round(min(right, scale.right)), 3)
        painter.drawPolyline([QPointF(x, frame.top - 1 - 2 * (count % 2)) for count, x in enumerate(xs)])
        text = f"+{duration(round(end_us - start_us))}"
        width = metrics.horizontalAdvance(text)
        if width < right - left + 8 and (box := reserve(text, (left + right - width) / 2 - 2, 2)):
            painter.setPen(color("muted"))
            painter.drawText(box.translated(0, -1), _CENTRED, text)
    for time_us, text in ticks(scale, metrics.height() * 2, frame.present_us):
        x = round(scale.x(time_us))
        if box := reserve(text + "    ", x, 4):
            painter.fillRect(x, 3, 1, frame.top - 3, color("outline"))
            painter.fillRect(x, frame.top, 1, frame.bottom, color("hover"))
            painter.setPen(color("muted"))
            painter.drawText(box.translated(4, 0), Qt.AlignmentFlag.AlignVCenter, text)
    if now_badge:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("status_history" if frame.in_history else "status_running"))
        painter.drawRoundedRect(now_badge.adjusted(0, 0, 0, 1), 3, 3)
        painter.setPen(color("on_status"))
        painter.drawText(now_badge, _CENTRED, now)


def _paint_arrows(painter: QPainter, frame: PaintState) -> None:
    """Paint arrows from the call that returned a payload to its first receiver on each node or thread."""
    chart, scale, shapes = frame.chart, frame.scale, ShapePainter(painter)
    first = bisect_left(chart.arrow_times, scale.time(scale.left))
    last = bisect_right(chart.arrow_times, scale.time(scale.right))
    arrows = chart.arrows[first : min(last + _MAX_ARROWS, first + 50 * _MAX_ARROWS)]
    if last - first > _MAX_ARROWS:
        arrows = [arrow for arrow in arrows if frame.selected in arrow][:_MAX_ARROWS]
    for arrow in arrows:
        source, target = chart.locate(arrow[0]), chart.locate(arrow[1])
        assert source and target
        start = QPointF(round(scale.x(source.end_us)) - 2.5, frame.centre_y(source))
        end = QPointF(round(scale.x(target.start_us)), frame.centre_y(target))
        if start.x() <= scale.right and start.y() != end.y():
            frame.arrow_heads.add(arrow[1])
            shapes.arrow(start, end, bold=frame.selected in arrow or frame.hovered in arrow)


def _paint_now(painter: QPainter, frame: PaintState) -> None:
    x = round(frame.scale.x(frame.now_us))
    if frame.in_history:
        overlay = color("base")
        overlay.setAlphaF(0.62)
        future = QRegion(x, frame.top, frame.scale.right - x, frame.bottom)
        if frame.selected is not None and (box := frame.box(frame.selected)):
            future -= QRegion(box.toRect())
        painter.save()
        painter.setClipRegion(future, Qt.ClipOperation.IntersectClip)
        painter.fillRect(future.boundingRect(), overlay)
        painter.restore()
    painter.fillRect(x, frame.top, 1, frame.bottom, color("violet" if frame.in_history else "accent"))


def _paint_hint(painter: QPainter, frame: PaintState) -> None:
    if len(frame.chart.spans) <= _MAX_SPANS_WITH_HINT and frame.chart.index.ended is None:
        below = QRect(frame.scale.left, frame.y(len(frame.lines)), 0, 0)
        below.setBottomRight(QPoint(frame.scale.right, frame.bottom))
        painter.setPen(color("muted"))
        painter.drawText(below, _CENTRED, "More calls, threads and jobs appear here as the run continues.")


def _paint_outline(painter: QPainter, frame: PaintState, span: int, pen: QPen) -> None:
    box = frame.box(span)
    if box is None and (location := frame.chart.locate(span)):  # The span was painted per pixel.
        left, right = frame.scale.x(location.start_us), frame.scale.x(min(location.end_us, frame.present_us))
        top = frame.centre_y(location) - frame.line_height / 2 + 2
        box = QRectF(left, top, max(right - left, 3), frame.line_height - 4)
    if box is not None:
        painter.setPen(pen)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(box.adjusted(-1, -1, 0, 1), 3, 3)
