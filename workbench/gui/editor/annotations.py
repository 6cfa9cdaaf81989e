"""The information from a run that the editor shows on top of the project's files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.lexing import TOP_LEVEL_FUNCTION
from workbench.gui.editor.marks import ExecutionMark, by_line
from workbench.trace.events import Place
from workbench.util.problems import Problem
from workbench.util.text import one_line

_MAX_SCANNED_LINES = 200
_MAX_VALUE_LENGTH = 48
_NAME = re.compile(r"(?<![\w:])(?<![\w)\]]\.)[A-Za-z_]\w*")
_DECLARATION = re.compile(r"\bfunction\b[^(]*\(([^)]*)|\b(?:local|for)\s+(\w+(?:\s*,\s*\w+)*)")


@dataclass
class Annotations:
    """The run's current line, variable values, findings and coverage, also for files that are not open."""

    execution: tuple[Place, ExecutionMark] | None = None
    values: tuple[Place, Mapping[str, str]] | None = None
    findings: Sequence[Problem] = ()
    coverage: Mapping[str, Mapping[int, int]] = field(default_factory=dict)
    versions: dict[str, bytes | None] = field(default_factory=dict)

    def mark_execution(self, view: CodeView) -> None:
        place, kind = self.execution or (None, "current")
        view.marks.execution.reset(
            {view.current_line_of(place.line): kind} if place and place.file == view.file else {}
        )
        view.repaint_marks()

    def mark_values(self, view: CodeView) -> None:
        place, values = self.values or (None, {})
        view.marks.values.reset(
            _inline_values(view, view.current_line_of(place.line), values)
            if place and place.file == view.file
            else {}
        )
        view.repaint_marks()

    def mark_findings(self, view: CodeView) -> None:
        lines = by_line(problem for problem in self.findings if problem.file == view.file)
        view.marks.findings.reset({view.current_line_of(line): problems for line, problems in lines.items()})
        view.repaint_marks()

    def mark_coverage(self, view: CodeView) -> None:
        view.marks.hits = {} if view.document().isModified() else self.coverage.get(view.file, {})
        view.repaint_marks()


def _inline_values(view: CodeView, line: int, values: Mapping[str, str]) -> dict[int, str]:
    """Return the text for each line: a value appears where it is declared, and on the paused line if used."""
    notes: dict[int, list[str]] = {}
    unplaced = dict.fromkeys(values)
    block = view.document().findBlockByNumber(line - 1)
    for number in range(line, max(line - _MAX_SCANNED_LINES, 0), -1):
        code = view.highlighter.code(block)
        declared = _NAME.findall(" ".join(name for found in _DECLARATION.findall(code) for name in found))
        used = _NAME.findall(code) if number == line else declared
        if names := [name for name in dict.fromkeys(used) if name in unplaced]:
            # Tables go last, because they would push the other values out of view.
            names.sort(key=lambda name: values[name].startswith("{"))
            width = max(_MAX_VALUE_LENGTH // len(names), 14)
            notes[number] = [f"{name} = {one_line(values[name], width)}" for name in names]
        if number != line:
            unplaced = {name: None for name in unplaced if name not in declared}
        if TOP_LEVEL_FUNCTION.match(code):
            break
        block = block.previous()
    return {number: ",  ".join(texts) for number, texts in notes.items()}
