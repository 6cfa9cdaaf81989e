"""What the debugger and the findings say about a file's lines. Each mark follows its line through edits."""

from collections.abc import Iterable, Mapping
from typing import Generic, Literal, TypeVar

from PySide6.QtGui import QTextCursor, QTextDocument

from workbench.gui.state.breakpoints import Breakpoint
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.util.problems import Problem

T = TypeVar("T")
ExecutionMark = Literal["current", "caller", "history", "error"]

SEVERITY_ROLES = {severity: role for severity, (_, role) in SEVERITY_ICONS.items()}  # Worst first.


class LineAnchors(dict[int, T], Generic[T]):
    """Values by line number, from 1."""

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

    def follow(self) -> dict[int, int]:
        """Catch up with an edit, and give the new number of each line that moved."""
        now = {line: anchor.blockNumber() + 1 for line, anchor in self._anchors.items()}
        values = {now[line]: value for line, value in self.items()}
        self._anchors = {now[line]: anchor for line, anchor in self._anchors.items()}
        self.clear()
        self.update(values)
        return {old: new for old, new in now.items() if old != new}


class LineMarks:
    def __init__(self, document: QTextDocument) -> None:
        self.breakpoints: LineAnchors[Breakpoint] = LineAnchors(document)
        self.execution: LineAnchors[ExecutionMark] = LineAnchors(document)
        self.revealed: LineAnchors[bool] = LineAnchors(document)
        self.values: LineAnchors[str] = LineAnchors(document)
        self.findings: LineAnchors[list[Problem]] = LineAnchors(document)
        self.lint: LineAnchors[list[Problem]] = LineAnchors(document)
        self.hits: Mapping[int, int] = {}  # Of the text that ran; any edit ends it.

    def follow(self) -> dict[int, int]:
        """Gives the breakpoints' moves."""
        for marks in (self.execution, self.revealed, self.values, self.findings, self.lint):
            marks.follow()
        return self.breakpoints.follow()

    def problems(self, line: int) -> list[Problem]:
        """Worst first. What both the run and lint found is said once."""
        found = self.findings.get(line, [])
        linted = [p for p in self.lint.get(line, ()) if all(p.rule != other.rule for other in found)]
        return sorted(found + linted, key=lambda problem: list(SEVERITY_ROLES).index(problem.severity))

    def unreached(self, line: int) -> bool:
        return self.hits.get(line) == 0


def by_line(problems: Iterable[Problem]) -> dict[int, list[Problem]]:
    lines: dict[int, list[Problem]] = {}
    for problem in problems:
        lines.setdefault(problem.line or 1, []).append(problem)
    return lines


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
