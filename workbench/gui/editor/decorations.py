"""Paints the backgrounds, indent guides, underlines and inline notes of a line of code."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTextBlock

from workbench.gui.editor.folding import is_folded
from workbench.gui.editor.marks import SEVERITY_ROLES, LineMarks, indentation
from workbench.gui.theme import color, colors
from workbench.util.text import one_line

_EXECUTION_TINTS = {"current": "current_line", "caller": "caller_line", "error": "error_tint"}
_NOTE_TINTS = {"error": "error_tint", "warning": "warning_tint", "note": "accent_tint"}
_MAX_NOTE_LENGTH = 200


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
        painter.fillRect(band, color(_EXECUTION_TINTS[marks.execution[line]]))
    elif line in marks.revealed:
        painter.fillRect(band, color("accent_tint"))
    elif has_cursor:
        painter.fillRect(band, color("stripe"))
        painter.setPen(color("hover"))
        painter.drawRect(band.adjusted(-1, 0, 1, -1))
    elif marks.is_unreached(line):
        painter.fillRect(band, color("window"))


def paint_guides(painter: QPainter, block: QTextBlock, row: QRectF, step: int) -> None:
    """Paint a faint vertical line for each level of indentation. A level is `step` characters wide."""
    for column in range(step, len(indentation(block.text())), step):
        painter.fillRect(
            QRectF(round(_x_at(block, row, column)), row.top(), 1, row.height()), color("border")
        )


def paint_annotations(painter: QPainter, block: QTextBlock, row: QRectF, marks: LineMarks) -> None:
    """Underline a line that has a problem. After the line, show its values or else the problem's message."""
    line = block.blockNumber() + 1
    problems = marks.problems(line)
    if not problems and line not in marks.values:
        if is_folded(block):
            _paint_note(painter, row, _x_at(block, row, block.length() - 1), " … ", "muted", "hover")
        return
    end = _x_at(block, row, block.length() - 1)
    if problems:
        start = _x_at(block, row, len(indentation(block.text())))
        _paint_wave(painter, start, max(end, start + 12), row.bottom() - 1.5, problems[0].severity)
    if line in marks.values:
        _paint_note(painter, row, end, marks.values[line], "accent", "accent_tint")
    else:
        worst = problems[0]
        _paint_note(
            painter, row, end, worst.message, SEVERITY_ROLES[worst.severity], _NOTE_TINTS[worst.severity]
        )


def _x_at(block: QTextBlock, row: QRectF, column: int) -> float:
    x, _ = block.layout().lineAt(0).cursorToX(column)  # type: ignore[misc]
    return row.left() + float(x)  # type: ignore[has-type]


def _paint_wave(painter: QPainter, start: float, end: float, y: float, severity: str) -> None:
    xs = range(max(round(start), 0), min(round(end), painter.viewport().width()), 3)
    painter.setPen(QPen(color(SEVERITY_ROLES[severity]), 1))
    painter.drawPolyline([QPointF(x, y + (1 if count % 2 else -1)) for count, x in enumerate(xs)])


def _paint_note(
    painter: QPainter, row: QRectF, after: float, text: str, text_role: str, fill_role: str
) -> None:
    metrics = painter.fontMetrics()
    left, padding = after + metrics.height(), metrics.height() / 4
    available = int(painter.viewport().width() - left - 3 * padding)
    shown = metrics.elidedText(one_line(text, _MAX_NOTE_LENGTH), Qt.TextElideMode.ElideRight, available)
    if len(shown) > 2:
        box = QRectF(left, row.top() + 0.5, metrics.horizontalAdvance(shown) + 2 * padding, row.height() - 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color(fill_role))
        painter.drawRoundedRect(box, 3, 3)
        painter.setPen(color(text_role))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, shown)
