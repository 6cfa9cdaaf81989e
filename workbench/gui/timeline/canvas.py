"""The painted timeline, and what the mouse and the keys do in it."""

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
from workbench.gui.timeline.lanes import LaneGroup, LaneRow
from workbench.gui.timeline.paint_state import PaintState, VisibleTrack
from workbench.gui.timeline.viewport import Viewport
from workbench.gui.widgets.labels import plain_tooltip

_Key = Qt.Key
_ZOOM_STEP = 1.5
_PAN_STEP = 0.15
_REACH_PX = 4
_LEAST_PADDING, _USUAL_PADDING, _MOST_PADDING = 3, 7, 10  # What a row has beyond its text's height.
_FEWEST_LINES = 3


class TimelineCanvas(QAbstractScrollArea):
    picked = Signal(object)  # A span, or None.
    activated = Signal(int)
    search_requested = Signal()

    def __init__(self, recording: Recording, lens: Viewport) -> None:
        super().__init__()
        self._recording, self._lens = recording, lens
        self.selected: int | None = None
        self.matches_search: Callable[[int], bool] | None = None
        self.frame: PaintState | None = None  # As last painted.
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
        lens.moved.connect(self.viewport().update)

    def lay_out(self) -> None:
        """Rows shrink, as far as their labels allow, to fit the height."""
        self._lines = self._lens.chart.lines()
        self._numbers = {track: number for number, (track, _) in enumerate(self._lines)}
        metrics = QFontMetrics(self._font)
        text = metrics.height()
        self._ruler_height = text + 4
        room = self.viewport().height() - self._ruler_height
        fitting = room // max(len(self._lines), 1)
        self._line_height = min(max(fitting, text + _LEAST_PADDING), text + _MOST_PADDING)
        longest = max((track.title for track, _ in self._lines), key=len, default="")
        self._names_width = min(max(metrics.horizontalAdvance(longest) + 2 * text, 7 * text), 12 * text)
        bar = self.verticalScrollBar()
        bar.setRange(0, max(len(self._lines) * self._line_height - room, 0))
        bar.setPageStep(room)
        bar.setSingleStep(self._line_height)
        self.viewport().update()

    @property
    def needed_height(self) -> int:
        """To show every lane at its ease."""
        line_height = QFontMetrics(self._font).height() + _USUAL_PADDING
        return self._ruler_height + max(len(self._lines), _FEWEST_LINES) * line_height

    def forget(self) -> None:
        """The lens has another chart."""
        self.frame = self.selected = self._hovered = None

    def reveal(self, span: int) -> None:
        spot = self._lens.chart.locate(span)
        if spot is None:
            return
        if spot.row not in self._numbers:
            for group in spot.row.lane.groups:
                group.expanded = True
            self.lay_out()
        top, bar = self._numbers[spot.row] * self._line_height, self.verticalScrollBar()
        bar.setValue(min(max(bar.value(), top + self._line_height - bar.pageStep()), top))
        self._lens.reveal(spot.start_us, spot.end_us)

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
        if near and min(near)[0] <= _REACH_PX:
            return min(near)[2]
        track = frame.lines[number][0]
        last = bisect_right(track.starts, frame.scale.time(x + 1)) - 1
        running = last >= 0 and bisect_left(track.ends, frame.scale.time(x - _REACH_PX)) <= last
        return track.spans[last] if running and x < frame.scale.x(frame.present_us) else None

    def paintEvent(self, event: QPaintEvent) -> None:
        from workbench.gui.timeline.painter import paint_frame  # Importing numpy would delay the start.

        recording, size = self._recording, self.viewport().size()
        self.frame = PaintState(
            self._lens.chart,
            self._lens.scale(self._names_width, size.width()),
            self._lines,
            self._numbers,
            top=self._ruler_height,
            bottom=size.height(),
            line_height=self._line_height,
            scrolled=self.verticalScrollBar().value(),
            now_us=min(recording.now_us, self._lens.present_us),
            present_us=self._lens.present_us,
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
            QToolTip.showText(event.globalPos(), plain_tooltip(self._explain(QPointF(event.pos()))), self)
            return True
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        elif event.type() == QEvent.Type.FontChange:
            self.lay_out()
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or not event.buttons():
            self._hover(event.position())
            return
        moved = event.position() - self._pressed
        if self._dragging or moved.manhattanLength() >= QApplication.startDragDistance():
            self._pressed, self._dragging = event.position(), True
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._lens.pan(-moved.x() / max(self.viewport().width() - self._names_width, 1))
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() - round(moved.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = (
            self._pressed is not None and not self._dragging and event.button() == Qt.MouseButton.LeftButton
        )
        self._pressed, point = None, event.position()
        self._hover(point)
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
        turned, held = event.angleDelta(), event.modifiers()
        if held & Qt.KeyboardModifier.ControlModifier:
            self._zoom(_ZOOM_STEP ** (turned.y() / 120), event.position())
        elif held & Qt.KeyboardModifier.ShiftModifier or abs(turned.x()) > abs(turned.y()):
            self._lens.pan(-(turned.x() or turned.y()) / 120 * _PAN_STEP)
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        actions: dict[tuple[_Key, ...], Callable[[], object]] = {
            (_Key.Key_W, _Key.Key_Plus): lambda: self._zoom(_ZOOM_STEP, self._pointer),
            (_Key.Key_S, _Key.Key_Minus): lambda: self._zoom(1 / _ZOOM_STEP, self._pointer),
            (_Key.Key_A,): lambda: self._lens.pan(-_PAN_STEP),
            (_Key.Key_D,): lambda: self._lens.pan(_PAN_STEP),
            (_Key.Key_F,): self._frame_selection,
            (_Key.Key_0, _Key.Key_Home): self._lens.show_all,
            (_Key.Key_Comma, _Key.Key_Left): lambda: self._walk(-1),
            (_Key.Key_Period, _Key.Key_Right): lambda: self._walk(1),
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
        """About the pointer, or else the selection, or else the middle."""
        scale = self._lens.scale(self._names_width, self.viewport().width())
        spot = self._lens.chart.locate(self.selected) if self.selected is not None else None
        xs = [point.x() if point else -1, scale.x(spot.start_us) if spot else -1]
        x = next((x for x in xs if scale.left <= x <= scale.right), (scale.left + scale.right) / 2)
        self._lens.zoom(factor, scale.unit_at(x))

    def _activate(self) -> None:
        if self.selected is not None:
            self.activated.emit(self.selected)

    def _frame_selection(self) -> None:
        if self.selected is not None and (spot := self._lens.chart.locate(self.selected)):
            self._lens.frame(spot.start_us, spot.end_us)
        else:
            self._lens.show_all()

    def _walk(self, step: int) -> None:
        if spans := self._lens.chart.spans:
            here = (
                (-1 if step > 0 else len(spans))
                if self.selected is None
                else bisect_left(spans, self.selected)
            )
            span = spans[min(max(here + step, 0), len(spans) - 1)]
            self.picked.emit(span)
            self.reveal(span)

    def _track_at(self, point: QPointF) -> LaneRow | LaneGroup | None:
        number = self.frame.number_at(point.y()) if self.frame else None
        return self.frame.lines[number][0] if self.frame and number is not None else None

    def _hover(self, point: QPointF | None) -> None:
        self._pointer, span = point, self.span_at(point) if point else None
        self.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if span is None else Qt.CursorShape.PointingHandCursor
        )
        if span != self._hovered:
            self._hovered = span
            self.viewport().update()

    def _explain(self, point: QPointF) -> str:
        if (span := self.span_at(point)) is not None:
            return style.tooltip(self._lens.chart, span, self._recording.upto, self._recording.now_us)
        if point.x() < self._names_width:
            return track.title if (track := self._track_at(point)) else ""
        return style.time_tooltip(self.frame.scale, point.x(), self.frame.present_us) if self.frame else ""
