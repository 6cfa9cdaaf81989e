"""A scroll bar that also shows where in the file the problems, the breakpoints and the paused line are."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import QScrollBar

from workbench.gui.editor.marks import SEVERITY_ROLES, LineMarks
from workbench.gui.theme import color

_MARK_PX = 3


class OverviewScrollBar(QScrollBar):
    def __init__(self, document: QTextDocument, marks: LineMarks) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._document, self._marks = document, marks

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        marks, half = self._marks, self.width() / 2
        problems = (*marks.lint.items(), *marks.findings.items())
        spots = [(line, half, half, SEVERITY_ROLES[found[0].severity]) for line, found in problems]
        spots += [(line, 0, half, "breakpoint") for line in marks.breakpoints]
        spots += [(line, 0, 2 * half, "accent") for line in marks.execution]
        inks = {role: color(role) for role in {spot[-1] for spot in spots}}
        pitch = (self.height() - _MARK_PX) / self._document.blockCount()
        with QPainter(self) as painter:
            for line, left, width, role in spots:
                painter.fillRect(QRectF(left, (line - 0.5) * pitch, width, _MARK_PX), inks[role])
