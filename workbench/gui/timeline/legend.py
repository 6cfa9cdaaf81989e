"""A card that explains the timeline's shapes and keys."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from workbench.gui.timeline.shapes import ShapePainter
from workbench.gui.timeline.style import OUTCOME_ICONS, SpanShape, SpanStyle
from workbench.gui.widgets.labels import plain_label

Drawing = Callable[[ShapePainter, QRectF], object]


def _span(hue: str, shape: SpanShape = "bar", outcome: str = "", extra: Drawing | None = None) -> Drawing:
    def draw(shapes: ShapePainter, box: QRectF) -> None:
        if shape in ("diamond", "hollow"):
            box.setWidth(box.height() * 0.75)
        shapes.body(SpanStyle((), hue, shape), box)
        if outcome:
            shapes.sign(OUTCOME_ICONS[outcome], box.left() + 2, box)
        if extra:
            extra(shapes, box)

    return draw


_SHAPES: tuple[tuple[Drawing, str], ...] = (
    (_span("teal"), "A hook call; each family has its hue"),
    (_span("blue", extra=ShapePainter.lock_bar), "It holds the controller's locks"),
    (
        _span("violet", extra=lambda s, box: s.command_bar(box, box.center().x(), box.right(), "violet")),
        "It runs a command",
    ),
    (_span("teal", extra=lambda s, box: s.deadline(box, box.right() + 6, False)), "Its deadline"),
    (lambda s, box: s.arrow(box.topLeft() + QPointF(2, -4), box.bottomRight(), False), "A payload's way"),
    (_span("red", outcome="failed"), "It returned a failure"),
    (_span("red", outcome="error"), "It raised a Lua error"),
    (_span("red", outcome="timeout"), "It timed out"),
    (_span("violet", "hatched", "dropped"), "Its result came too late"),
    (_span("grey", "hatched", "killed"), "Its process was killed"),
    (_span("grey", "hollow"), "Slurm skipped the hook"),
    (_span("green", "band"), "A job's state"),
    (_span("blue", "diamond"), "A job, node or daemon ended"),
)
_KEYS = (
    ("W, S", "Zoom in and out"),
    ("Ctrl+wheel", "Zoom about the pointer"),
    ("A, D", "Pan; so does a drag"),
    ("F", "Frame the selection"),
    ("0", "Show the whole run"),
    (", and .", "Previous and next span"),
    ("Enter", "Go to that call"),
    ("/", "Search"),
    ("Escape", "Select nothing"),
)


class _Sample(QWidget):
    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing
        self.setFixedSize(self.fontMetrics().height() * 4, self.fontMetrics().height() + 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._drawing(ShapePainter(painter), QRectF(self.rect().adjusted(1, 3, -12, -3)))


class Legend(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName("The timeline's shapes and keys")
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
        note = "While time is folded, long stretches are squeezed, and idle ones are striped."
        grid.addWidget(plain_label(note, "muted", wrap=True), len(_KEYS), 3, len(_SHAPES) - len(_KEYS), 2)

    def pop_up_from(self, button: QWidget) -> None:
        self.adjustSize()
        corner = button.mapToGlobal(button.rect().topRight()) - QPoint(self.width(), self.height())
        screen = button.screen().availableGeometry()
        self.move(max(corner.x(), screen.left()), max(corner.y(), screen.top()))
        self.show()
