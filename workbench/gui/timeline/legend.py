"""The timeline's legend."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from workbench.gui.timeline.shapes import MARKER_WIDTH, ShapePainter
from workbench.gui.widgets.labels import plain_label
from workbench.reports.timeline.span_style import OUTCOME_ICONS, SpanShape, SpanStyle

Drawing = Callable[[ShapePainter, QRectF], object]


def _span(hue: str, shape: SpanShape = "bar", outcome: str = "", extra: Drawing | None = None) -> Drawing:
    """Return a function that draws a sample span."""

    def draw(shapes: ShapePainter, box: QRectF) -> None:
        if shape in ("diamond", "hollow"):
            box.setWidth(box.height() * 0.75)
        elif shape == "marker":
            box.setWidth(MARKER_WIDTH)
        shapes.body(SpanStyle((), hue, shape), box)
        if outcome:
            shapes.outcome_icon(OUTCOME_ICONS[outcome], box.left() + 2, box)
        if extra:
            extra(shapes, box)

    return draw


def _draw_command(shapes: ShapePainter, box: QRectF) -> None:
    shapes.command_bar(box, box.center().x(), box.right(), "violet")


def _draw_deadline(shapes: ShapePainter, box: QRectF) -> None:
    shapes.deadline(box, box.right() + 6, passed=False)


def _draw_arrow(shapes: ShapePainter, box: QRectF) -> None:
    shapes.arrow(box.topLeft() + QPointF(2, -4), box.bottomRight(), bold=False)


_SHAPES: tuple[tuple[Drawing, str], ...] = (
    (_span("teal"), "Hook call, coloured by hook family"),
    (_span("teal", "marker"), "Call that is too short to draw to scale"),
    (_span("blue", extra=ShapePainter.lock_bar), "Call that holds the controller's locks"),
    (_span("violet", extra=_draw_command), "Call that runs a command"),
    (_span("teal", extra=_draw_deadline), "Deadline of a call"),
    (_draw_arrow, "Payload passed to a later hook"),
    (_span("red", outcome="failed"), "Call that returned a failure"),
    (_span("red", outcome="error"), "Call that raised a Lua error"),
    (_span("red", outcome="timeout"), "Call that timed out"),
    (_span("violet", "hatched", "dropped"), "Call whose result Slurm dropped"),
    (_span("grey", "hatched", "killed"), "Call whose process was killed"),
    (_span("grey", "hollow"), "Hook that Slurm skipped"),
    (_span("green", "band"), "Job state"),
    (_span("blue", "diamond"), "Job end, node event or daemon event"),
)
_KEYS = (
    ("W, S", "Zoom in and out"),
    ("Ctrl+wheel", "Zoom at the pointer"),
    ("A, D, drag", "Pan"),
    ("F", "Zoom to the selection"),
    ("0", "Show the whole run"),
    (", and .", "Select the previous or next span"),
    ("Enter", "Go to the selected call"),
    ("/", "Search"),
    ("Escape", "Clear the selection"),
)


class _Sample(QWidget):
    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing
        self.setFixedSize(self.fontMetrics().height() * 4, self.fontMetrics().height() + 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._drawing(ShapePainter(painter), QRectF(self.rect().adjusted(1, 2, -12, -2)))


class Legend(QFrame):
    """A popup that explains the timeline's shapes and keys."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName("Timeline legend")
        self.setProperty("surface", "popup")
        grid = QGridLayout(self)
        grid.setVerticalSpacing(1)
        grid.setHorizontalSpacing(10)
        grid.setColumnMinimumWidth(2, self.fontMetrics().height())
        for row, (drawing, meaning) in enumerate(_SHAPES):
            grid.addWidget(_Sample(drawing), row, 0)
            grid.addWidget(plain_label(meaning), row, 1)
        for row, (keys, meaning) in enumerate(_KEYS):
            grid.addWidget(plain_label(keys, "heading"), row, 3)
            grid.addWidget(plain_label(meaning), row, 4)
        note = "The lengths of calls are to scale. Stripes mark a folded gap, in which no hook ran."
        grid.addWidget(plain_label(note, "muted", wrap=True), len(_KEYS), 3, len(_SHAPES) - len(_KEYS), 2)

    def pop_up_from(self, button: QWidget) -> None:
        self.adjustSize()
        corner = button.mapToGlobal(button.rect().topRight()) - QPoint(self.width(), self.height())
        screen = button.screen().availableGeometry()
        self.move(max(corner.x(), screen.left()), max(corner.y(), screen.top()))
        self.show()
