"""The editor's vertical scroll bar."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import QScrollBar

from workbench.gui.editor.marks import SEVERITY_ROLES, LineMarks
from workbench.gui.theme import color

_MARK_PX = 3


class OverviewScrollBar(QScrollBar):
    """A scroll bar that also shows the positions of problems, breakpoints and the paused line."""

    def __init__(self, document: QTextDocument, marks: LineMarks) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._document, self._marks = document, marks

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        marks, half = self._marks, self.width() / 2
        problems = (*marks.lint.items(), *marks.findings.items())
        ticks = [(line, half, half, SEVERITY_ROLES[found[0].severity]) for line, found in problems]
        ticks += [(line, 0, half, "breakpoint") for line in marks.breakpoints]
        ticks += [(line, 0, 2 * half, "accent") for line in marks.execution]
        role_colors = {role: color(role) for role in {tick[-1] for tick in ticks}}
        line_height = (self.height() - _MARK_PX) / self._document.blockCount()
        with QPainter(self) as painter:
            for line, left, width, role in ticks:
                painter.fillRect(QRectF(left, (line - 0.5) * line_height, width, _MARK_PX), role_colors[role])
