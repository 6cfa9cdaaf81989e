"""The marks on a file's lines, such as breakpoints and findings. Each mark follows its line through edits."""

from collections.abc import Iterable, Mapping
from typing import Generic, Literal, TypeVar

from PySide6.QtGui import QTextCursor, QTextDocument

from workbench.gui.state.breakpoints import Breakpoint
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.util.problems import Problem

T = TypeVar("T")
ExecutionMark = Literal["current", "caller", "history", "error"]

SEVERITY_ROLES = {severity: role for severity, (_, role) in SEVERITY_ICONS.items()}  # Most severe first.


class LineAnchors(dict[int, T], Generic[T]):
    """A mapping from line numbers, which start at 1, to values that move when the text is edited."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__()
        self._document = document
        self._anchors: dict[int, QTextCursor] = {}

    def reset(self, values: Mapping[int, T]) -> None:
        self.clear()
        self._anchors = {}
        for line, value in values.items():
            block = self._document.findBlockByNumber(line - 1)
            if block.isValid():
                self[line] = value
                self._anchors[line] = QTextCursor(block)
                self._anchors[line].setPosition(block.position() + len(indentation(block.text())))

    def update_lines(self) -> dict[int, int]:
        """Update the line numbers after an edit, and return the new number of each line that moved."""
        new_lines = {line: anchor.blockNumber() + 1 for line, anchor in self._anchors.items()}
        values = {new_lines[line]: value for line, value in self.items()}
        self._anchors = {new_lines[line]: anchor for line, anchor in self._anchors.items()}
        self.clear()
        self.update(values)
        return {old: new for old, new in new_lines.items() if old != new}


class LineMarks:
    """All the marks on the lines of one document."""

    def __init__(self, document: QTextDocument) -> None:
        self.breakpoints: LineAnchors[Breakpoint] = LineAnchors(document)
        self.execution: LineAnchors[ExecutionMark] = LineAnchors(document)
        self.revealed: LineAnchors[bool] = LineAnchors(document)
        self.values: LineAnchors[str] = LineAnchors(document)
        self.findings: LineAnchors[list[Problem]] = LineAnchors(document)
        self.lint: LineAnchors[list[Problem]] = LineAnchors(document)
        self.hits: Mapping[int, int] = {}  # How often each line ran. Any edit clears this.

    def update_lines(self) -> dict[int, int]:
        """Update all marks after an edit, and return the new line of each breakpoint that moved."""
        for marks in (self.execution, self.revealed, self.values, self.findings, self.lint):
            marks.update_lines()
        return self.breakpoints.update_lines()

    def problems(self, line: int) -> list[Problem]:
        """Return a line's problems, most severe first, without lint results that the run also found."""
        found = self.findings.get(line, [])
        linted = [p for p in self.lint.get(line, ()) if all(p.rule != other.rule for other in found)]
        return sorted(found + linted, key=lambda problem: list(SEVERITY_ROLES).index(problem.severity))

    def is_unreached(self, line: int) -> bool:
        return self.hits.get(line) == 0


def by_line(problems: Iterable[Problem]) -> dict[int, list[Problem]]:
    lines: dict[int, list[Problem]] = {}
    for problem in problems:
        lines.setdefault(problem.line or 1, []).append(problem)
    return lines


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
