"""The timeline's main view."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QToolTip

from workbench.gui.state.recording import Recording
from workbench.gui.theme import color, small_font
from workbench.gui.timeline import style
from workbench.gui.timeline.paint_state import PaintState, VisibleTrack
from workbench.gui.timeline.viewport import Viewport
from workbench.gui.widgets.labels import plain_tooltip
from workbench.reports.timeline.lanes import LaneGroup, LaneRow

_Key = Qt.Key
_ZOOM_STEP = 1.5
_PAN_STEP = 0.15
_HIT_TOLERANCE_PX = 4
_MIN_PADDING, _MAX_PADDING = 2, 10  # The pixels added to the text's height.


class TimelineCanvas(QAbstractScrollArea):
    """Paints the lanes, and handles the mouse and the keyboard."""

    picked = Signal(object)  # Carries the span, or None to clear the selection.
    activated = Signal(int)
    search_requested = Signal()

    def __init__(self, recording: Recording, time_view: Viewport) -> None:
        super().__init__()
        self._recording, self._time_view = recording, time_view
        self.selected: int | None = None
        self.matches_search: Callable[[int], bool] | None = None
        self.frame: PaintState | None = None  # The state of the last paint, which hit tests use.
        self._lines: list[VisibleTrack] = []
        self._numbers: dict[LaneRow | LaneGroup, int] = {}
        self._hovered: int | None = None
        self._pointer: QPointF | None = None
        self._pressed: QPointF | None = None
        self._dragging = False
        self._font = small_font()
        self._names_width = self._line_height = self._ruler_height = 1
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")
        self.viewport().setMouseTracking(True)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        time_view.moved.connect(self.viewport().update)

    def lay_out(self) -> None:
        """Lay out the rows, and shrink them to fit the height as far as their labels allow."""
        self._lines = self._time_view.chart.lines()
        self._numbers = {track: number for number, (track, _) in enumerate(self._lines)}
        metrics = QFontMetrics(self._font)
        text_height = metrics.height()
        self._ruler_height = text_height + 4
        available = self.viewport().height() - self._ruler_height
        fitting = available // max(len(self._lines), 1)
        self._line_height = min(max(fitting, text_height + _MIN_PADDING), text_height + _MAX_PADDING)
        longest = max((track.title for track, _ in self._lines), key=len, default="")
        self._names_width = min(
            max(metrics.horizontalAdvance(longest) + 2 * text_height, 7 * text_height), 12 * text_height
        )
        bar = self.verticalScrollBar()
        bar.setRange(0, max(len(self._lines) * self._line_height - available, 0))
        bar.setPageStep(available)
        bar.setSingleStep(self._line_height)
        self.viewport().update()

    def reset(self) -> None:
        """Discard the state that refers to the previous chart."""
        self.frame = self.selected = self._hovered = None

    def reveal(self, span: int) -> None:
        location = self._time_view.chart.locate(span)
        if location is None:
            return
        if location.row not in self._numbers:
            for group in location.row.lane.groups:
                group.expanded = True
            self.lay_out()
        top, bar = self._numbers[location.row] * self._line_height, self.verticalScrollBar()
        bar.setValue(min(max(bar.value(), top + self._line_height - bar.pageStep()), top))
        self._time_view.reveal(location.start_us, location.end_us)

    def span_at(self, point: QPointF) -> int | None:
        frame = self.frame
        number = frame.number_at(point.y()) if frame and point.x() >= frame.scale.left else None
        if frame is None or number is None:
            return None
        top, x = frame.y(number), point.x()
        near = [
            (max(box.left() - x, x - box.right(), 0), -order, span)
            for order, (box, span) in enumerate(frame.targets)
            if top <= box.center().y() < top + frame.line_height
            and (box.height() > 4 or box.top() - 1 <= point.y())
        ]
        if near and min(near)[0] <= _HIT_TOLERANCE_PX:
            return min(near)[2]
        track = frame.lines[number][0]
        last = bisect_right(track.starts, frame.scale.time(x + 1)) - 1
        running = last >= 0 and bisect_left(track.ends, frame.scale.time(x - _HIT_TOLERANCE_PX)) <= last
        return track.spans[last] if running and x < frame.scale.x(frame.present_us) else None

    def paintEvent(self, event: QPaintEvent) -> None:
        from workbench.gui.timeline.painter import paint_frame  # Importing numpy would delay the start.

        recording, size = self._recording, self.viewport().size()
        self.frame = PaintState(
            self._time_view.chart,
            self._time_view.scale(self._names_width, size.width()),
            self._lines,
            self._numbers,
            top=self._ruler_height,
            bottom=size.height(),
            line_height=self._line_height,
            scrolled=self.verticalScrollBar().value(),
            now_us=min(recording.now_us, self._time_view.present_us),
            present_us=self._time_view.present_us,
            upto=recording.upto,
            in_history=recording.cursor is not None,
            selected=self.selected,
            hovered=self._hovered,
            matches_search=self.matches_search,
        )
        with QPainter(self.viewport()) as painter:
            painter.setFont(self._font)
            paint_frame(painter, self.frame)
            if self.hasFocus():
                painter.setPen(color("accent"))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(self.viewport().rect()).adjusted(0.5, 0.5, -0.5, -0.5))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), plain_tooltip(self._tooltip(QPointF(event.pos()))), self)
            return True
        if event.type() == QEvent.Type.Leave:
            self._set_pointer(None)
        elif event.type() == QEvent.Type.FontChange:
            self.lay_out()
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or not event.buttons():
            self._set_pointer(event.position())
            return
        moved = event.position() - self._pressed
        if self._dragging or moved.manhattanLength() >= QApplication.startDragDistance():
            self._pressed, self._dragging = event.position(), True
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._time_view.pan(-moved.x() / max(self.viewport().width() - self._names_width, 1))
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() - round(moved.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = (
            self._pressed is not None and not self._dragging and event.button() == Qt.MouseButton.LeftButton
        )
        self._pressed, point = None, event.position()
        self._set_pointer(point)
        track = self._track_at(point)
        if clicked and point.x() >= self._names_width:
            self.picked.emit(self.span_at(point))
        elif clicked and isinstance(track, LaneGroup):
            track.expanded = not track.expanded
            self.lay_out()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (span := self.span_at(event.position())) is not None:
            self.activated.emit(span)

    def wheelEvent(self, event: QWheelEvent) -> None:
        delta, modifiers = event.angleDelta(), event.modifiers()
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            self._zoom(_ZOOM_STEP ** (delta.y() / 120), event.position())
        elif modifiers & Qt.KeyboardModifier.ShiftModifier or abs(delta.x()) > abs(delta.y()):
            self._time_view.pan(-(delta.x() or delta.y()) / 120 * _PAN_STEP)
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        actions: dict[tuple[_Key, ...], Callable[[], object]] = {
            (_Key.Key_W, _Key.Key_Plus): lambda: self._zoom(_ZOOM_STEP, self._pointer),
            (_Key.Key_S, _Key.Key_Minus): lambda: self._zoom(1 / _ZOOM_STEP, self._pointer),
            (_Key.Key_A,): lambda: self._time_view.pan(-_PAN_STEP),
            (_Key.Key_D,): lambda: self._time_view.pan(_PAN_STEP),
            (_Key.Key_F,): self._zoom_to_selection,
            (_Key.Key_0, _Key.Key_Home): self._time_view.show_all,
            (_Key.Key_Comma, _Key.Key_Left): lambda: self._select_adjacent(-1),
            (_Key.Key_Period, _Key.Key_Right): lambda: self._select_adjacent(1),
            (_Key.Key_Escape,): lambda: self.picked.emit(None),
            (_Key.Key_Slash,): self.search_requested.emit,
            (_Key.Key_Return, _Key.Key_Enter): self._activate,
        }
        action = next((action for keys, action in actions.items() if event.key() in keys), None)
        if action and not event.modifiers() & (
            Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        ):
            action()
        else:
            super().keyPressEvent(event)

    def _zoom(self, factor: float, point: QPointF | None) -> None:
        """Zoom around the pointer, or else around the selection, or else around the centre."""
        scale = self._time_view.scale(self._names_width, self.viewport().width())
        location = self._time_view.chart.locate(self.selected) if self.selected is not None else None
        xs = [point.x() if point else -1, scale.x(location.start_us) if location else -1]
        x = next((x for x in xs if scale.left <= x <= scale.right), (scale.left + scale.right) / 2)
        self._time_view.zoom(factor, scale.unit_at(x))

    def _activate(self) -> None:
        if self.selected is not None:
            self.activated.emit(self.selected)

    def _zoom_to_selection(self) -> None:
        if self.selected is not None and (location := self._time_view.chart.locate(self.selected)):
            self._time_view.zoom_to(location.start_us, location.end_us)
        else:
            self._time_view.show_all()

    def _select_adjacent(self, step: int) -> None:
        if spans := self._time_view.chart.spans:
            current = (
                (-1 if step > 0 else len(spans))
                if self.selected is None
                else bisect_left(spans, self.selected)
            )
            span = spans[min(max(current + step, 0), len(spans) - 1)]
            self.picked.emit(span)
            self.reveal(span)

    def _track_at(self, point: QPointF) -> LaneRow | LaneGroup | None:
        number = self.frame.number_at(point.y()) if self.frame else None
        return self.frame.lines[number][0] if self.frame and number is not None else None

    def _set_pointer(self, point: QPointF | None) -> None:
        self._pointer, span = point, self.span_at(point) if point else None
        self.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if span is None else Qt.CursorShape.PointingHandCursor
        )
        if span != self._hovered:
            self._hovered = span
            self.viewport().update()

    def _tooltip(self, point: QPointF) -> str:
        if (span := self.span_at(point)) is not None:
            return style.tooltip(self._time_view.chart, span, self._recording.upto, self._recording.now_us)
        if point.x() < self._names_width:
            return track.title if (track := self._track_at(point)) else ""
        return style.time_tooltip(self.frame.scale, point.x(), self.frame.present_us) if self.frame else ""
