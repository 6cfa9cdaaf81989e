"""What is painted under and over a line of code."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTextBlock

from workbench.gui.editor.marks import SEVERITY_ROLES, LineMarks, indentation
from workbench.gui.theme import color, colors
from workbench.util.text import one_line

_TINTS = {"current": "current_line", "caller": "caller_line", "error": "error_tint"}
_NOTE_TINTS = {"error": "error_tint", "warning": "warning_tint", "note": "accent_tint"}
_LONGEST_NOTE = 200


def paint_background(
    painter: QPainter, block: QTextBlock, row: QRectF, marks: LineMarks, has_cursor: bool
) -> None:
    line = block.blockNumber() + 1
    band = QRectF(0, row.top(), painter.viewport().width(), row.height())
    if marks.execution.get(line) == "history":
        tint = QColor(colors().hues["violet"].fill)
        tint.setAlphaF(0.5)
        painter.fillRect(band, tint)
    elif line in marks.execution:
        painter.fillRect(band, color(_TINTS[marks.execution[line]]))
    elif line in marks.revealed:
        painter.fillRect(band, color("accent_tint"))
    elif has_cursor:
        painter.fillRect(band, color("stripe"))
        painter.setPen(color("hover"))
        painter.drawRect(band.adjusted(-1, 0, 1, -1))
    elif marks.unreached(line):
        painter.fillRect(band, color("window"))


def paint_guides(painter: QPainter, block: QTextBlock, row: QRectF, step: int) -> None:
    """A faint line for each level of indentation, which is `step` characters."""
    for column in range(step, len(indentation(block.text())), step):
        painter.fillRect(QRectF(round(_x(block, row, column)), row.top(), 1, row.height()), color("border"))


def paint_annotations(painter: QPainter, block: QTextBlock, row: QRectF, marks: LineMarks) -> None:
    """A wave under a problem; and past the line's end its values, or else the problem's message."""
    line = block.blockNumber() + 1
    problems = marks.problems(line)
    if not problems and line not in marks.values:
        return
    end = _x(block, row, block.length() - 1)
    if problems:
        start = _x(block, row, len(indentation(block.text())))
        _paint_wave(painter, start, max(end, start + 12), row.bottom() - 1.5, problems[0].severity)
    if line in marks.values:
        _paint_note(painter, row, end, marks.values[line], "accent", "accent_tint")
    else:
        worst = problems[0]
        _paint_note(
            painter, row, end, worst.message, SEVERITY_ROLES[worst.severity], _NOTE_TINTS[worst.severity]
        )


def _x(block: QTextBlock, row: QRectF, column: int) -> float:
    x, _ = block.layout().lineAt(0).cursorToX(column)  # type: ignore[misc]
    return row.left() + float(x)  # type: ignore[has-type]


def _paint_wave(painter: QPainter, start: float, end: float, y: float, severity: str) -> None:
    xs = range(max(round(start), 0), min(round(end), painter.viewport().width()), 3)
    painter.setPen(QPen(color(SEVERITY_ROLES[severity]), 1))
    painter.drawPolyline([QPointF(x, y + (1 if count % 2 else -1)) for count, x in enumerate(xs)])


def _paint_note(painter: QPainter, row: QRectF, after: float, text: str, ink: str, ground: str) -> None:
    metrics = painter.fontMetrics()
    left, padding = after + metrics.height(), metrics.height() / 4
    room = int(painter.viewport().width() - left - 3 * padding)
    shown = metrics.elidedText(one_line(text, _LONGEST_NOTE), Qt.TextElideMode.ElideRight, room)
    if len(shown) > 2:
        box = QRectF(left, row.top() + 0.5, metrics.horizontalAdvance(shown) + 2 * padding, row.height() - 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color(ground))
        painter.drawRoundedRect(box, 3, 3)
        painter.setPen(color(ink))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, shown)
