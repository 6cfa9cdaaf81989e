"""The margin beside the code."""

from msgspec import structs
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from workbench.gui.editor import folding
from workbench.gui.editor.marked_text import MarkedText
from workbench.gui.editor.marks import SEVERITY_ROLES, ExecutionMark
from workbench.gui.state.breakpoints import Breakpoint, BreakpointStore
from workbench.gui.theme import color, icon
from workbench.gui.widgets.labels import plain_tooltip
from workbench.util.text import counted

_ARROW_ROLES = {"current": "warning", "caller": "success", "history": "violet", "error": "error"}
_ARROW_FILLS = {"current": "pointer", "caller": "base"}
# These outlines are in units of the mark's radius.
_ARROW = ((-0.9, -0.9), (0.1, -0.9), (1.1, 0), (0.1, 0.9), (-0.9, 0.9))
_DIAMOND = ((0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0))


class Gutter(QWidget):
    """Shows breakpoints, the debugger's arrow, line numbers, folds and the lines that never ran."""

    def __init__(self, view: MarkedText, breakpoints: BreakpointStore) -> None:
        super().__init__(view)
        self._view = view
        self._breakpoints = breakpoints
        self._hovered_line = 0
        self._is_hovered = False
        self.setMouseTracking(True)
        self.setAccessibleName("Breakpoints and line numbers")
        if view.language == "lua":
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def preferred_width(self) -> int:
        metrics = self._view.fontMetrics()
        digits = max(3, len(str(self._view.blockCount())))
        return 3 * metrics.height() + 3 + metrics.horizontalAdvance("9" * digits)

    def _fold_column(self) -> int:
        """Return the left edge of the column that has the arrows for folding."""
        return self.width() - self._view.fontMetrics().height() - 2

    def line_rect(self, line: int) -> QRect:
        row = self._view.row(self._view.document().findBlockByNumber(line - 1)).toRect()
        return QRect(0, row.top(), self.width(), row.height())

    def is_bound(self, line: int) -> bool:
        """Return whether the line has executable code, so that a breakpoint on it can pause a run."""
        if self._view.marks.hits:
            return line in self._view.marks.hits
        block = self._view.document().findBlockByNumber(line - 1)
        highlighter = self._view.highlighter
        has_string = any(role == "string" for _, _, role in highlighter.strings_and_comments(block))
        return has_string or highlighter.code(block).strip() not in ("", "else", "do", "repeat")

    def paintEvent(self, event: QPaintEvent) -> None:
        view, marks = self._view, self._view.marks
        size, fold_column = view.fontMetrics().height(), self._fold_column()
        current = view.textCursor().blockNumber() + 1
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), color("base"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(view.font())
            for block, row in view.visible_rows(event.rect()):
                line = block.blockNumber() + 1
                problems = marks.problems(line)
                role = SEVERITY_ROLES[problems[0].severity] if problems else "muted"
                painter.setPen(color("text" if line == current and not problems else role))
                numbers = QRectF(0, row.top(), fold_column, row.height())
                painter.drawText(numbers, Qt.AlignmentFlag.AlignRight, str(line))
                is_folded = folding.is_folded(block)
                if is_folded or (self._is_hovered and folding.can_fold(block)):
                    arrow = icon("chevron-right" if is_folded else "chevron-down", "muted")
                    arrow.paint(painter, QRect(fold_column, round(row.top()) + 1, size - 2, size - 2))
                if marks.is_unreached(line):
                    painter.setPen(QPen(color("warning"), 2.5, Qt.PenStyle.DotLine, Qt.PenCapStyle.FlatCap))
                    x = self.width() - 2.5
                    painter.drawLine(QPointF(x, row.top()), QPointF(x, row.bottom()))
                centre, radius = QPointF(size * 0.7, row.center().y()), size * 0.33
                if line in marks.breakpoints:
                    _paint_breakpoint(painter, centre, radius, marks.breakpoints[line], self.is_bound(line))
                elif line == self._hovered_line:
                    painter.setOpacity(0.35)
                    _paint_breakpoint(painter, centre, radius, Breakpoint(), bound=True)
                    painter.setOpacity(1)
                if line in marks.execution:
                    _paint_arrow(painter, centre + QPointF(size * 0.85, 0), radius, marks.execution[line])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if event.position().x() >= self._fold_column():
            for block, row in self._view.visible_rows():
                if row.top() <= event.position().y() < row.bottom():
                    self._view.toggle_fold(block)
        elif line := self._line_at(event.position().y()):
            self._breakpoints.toggle_line(self._view.file, line)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_on_fold = event.position().x() >= self._fold_column()
        self._set_hover(True, 0 if is_on_fold else self._line_at(event.position().y()))

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hover(False, 0)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        file, line = self._view.file, self._line_at(event.y())
        if not line:
            return
        existing = self._breakpoints.in_file(file).get(line)
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        toggle = menu.addAction("&Remove breakpoint" if existing else "&Add breakpoint")
        toggle.triggered.connect(lambda: self._breakpoints.toggle_line(file, line))
        edit = menu.addAction("&Edit breakpoint…" if existing else "Add &condition or log point…")
        edit.triggered.connect(lambda: self._view.breakpoint_edit_requested.emit(file, line))
        if existing:
            switched = structs.replace(existing, enabled=not existing.enabled)
            switch = menu.addAction("&Disable breakpoint" if existing.enabled else "E&nable breakpoint")
            switch.triggered.connect(lambda: self._breakpoints.put(switched))
        menu.popup(event.globalPos())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            line = self._line_at(event.y()) if event.x() < self._fold_column() else 0
            QToolTip.showText(event.globalPos(), plain_tooltip(self._tooltip(line)), self)
            return True
        return super().event(event)

    def _tooltip(self, line: int) -> str:
        marks, notes = self._view.marks, []
        if existing := marks.breakpoints.get(line):
            notes += [
                f"Log point: {existing.log}" if existing.log else "Breakpoint",
                existing.condition and f"Condition: {existing.condition}",
                "" if existing.enabled else "Disabled",
                "" if self.is_bound(line) else "It is never hit, because this line has no executable code.",
            ]
        elif line:
            notes.append("Click to add a breakpoint (F9)")
        if line in marks.hits:
            hits = marks.hits[line]
            notes.append(
                f"This line ran {counted(hits, 'time')}." if hits else "The run never reached this line."
            )
        return "\n".join(filter(None, notes))

    def _line_at(self, y: float) -> int:
        """Return the line at this height, or 0 if a breakpoint cannot be set there."""
        rows = self._view.visible_rows(self.rect()) if self._view.language == "lua" else []
        return next((block.blockNumber() + 1 for block, row in rows if row.top() <= y < row.bottom()), 0)

    def _set_hover(self, is_hovered: bool, line: int) -> None:
        if (is_hovered, line) != (self._is_hovered, self._hovered_line):
            self._is_hovered, self._hovered_line = is_hovered, line
            self.update()


def _polygon(points: tuple[tuple[float, float], ...], centre: QPointF, radius: float) -> QPolygonF:
    return QPolygonF([centre + QPointF(x, y) * radius for x, y in points])


def _paint_breakpoint(
    painter: QPainter, centre: QPointF, radius: float, mark: Breakpoint, bound: bool
) -> None:
    stroke = color("breakpoint" if mark.enabled and bound else "outline")
    painter.setPen(QPen(stroke, 1.5))
    painter.setBrush(stroke if bound else color("base"))
    if mark.log:
        painter.drawPolygon(_polygon(_DIAMOND, centre, radius - 0.5))
    else:
        painter.drawEllipse(centre, radius - 0.5, radius - 0.5)
    if mark.condition and bound:
        for y in (-0.35, 0.35):
            bar = QRectF(centre.x() - radius * 0.55, centre.y() + radius * y - 0.6, radius * 1.1, 1.2)
            painter.fillRect(bar, color("base"))


def _paint_arrow(painter: QPainter, centre: QPointF, radius: float, kind: ExecutionMark) -> None:
    stroke = color(_ARROW_ROLES[kind])
    painter.setPen(QPen(stroke, 1.4))
    painter.setBrush(color(_ARROW_FILLS.get(kind, _ARROW_ROLES[kind])))
    painter.drawPolygon(_polygon(_ARROW, centre, radius))
