"""Makes a breakpoint in a statement of several lines pause only once.

Lua returns to the first line of such a statement, for example to make a call after evaluating its arguments.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.findings.source import syntax
from workbench.lua.inspector import LuaInspector, StackPosition
from workbench.sim import SimThread
from workbench.trace.events import Place

_SIMPLE_STATEMENTS = ("function_call", "assignment_statement", "variable_declaration", "return_statement")


@dataclass(slots=True)
class _Execution:
    start: StackPosition
    lines: range
    latest: int
    seen: set[int] = field(default_factory=set)


class MultilineStatements:
    """Follows a thread line by line through a multi-line statement in which it has hit a breakpoint."""

    def __init__(self, inspector: LuaInspector, running: Container[SimThread]) -> None:
        self._running = running  # The threads that are in a script.
        self._executions: dict[SimThread, _Execution] = {}
        self._inspector = inspector

    def is_tracking(self, thread: SimThread | None) -> bool:
        """Whether the thread is being followed. For None, whether any thread is."""
        if self._executions:
            self._executions = {key: value for key, value in self._executions.items() if key in self._running}
        return thread in self._executions if thread else bool(self._executions)

    def start_tracking(self, thread: SimThread, place: Place, source: bytes) -> None:
        lines = None if thread in self._executions else _statement_lines(source).get(place.line)
        if lines and (start := self._inspector.position(thread)):
            self._executions[thread] = _Execution(start, lines, place.line, {place.line})

    def is_return_visit(self, thread: SimThread, place: Place | None) -> bool:
        """Whether the thread is back at a line of the statement. Call it at each line of a tracked thread."""
        if not (execution := self._executions.get(thread)):
            return False
        position = self._inspector.position(thread)
        if position and not position.ends_step(execution.start, "over"):
            return False
        if (
            not place
            or not position
            or position.ends_step(execution.start, "out")
            or place.line not in execution.lines
        ):
            del self._executions[thread]
            return False
        is_return = place.line in execution.seen and place.line != execution.latest
        execution.latest = place.line
        execution.seen.add(place.line)
        return is_return


@lru_cache(maxsize=8)
def _statement_lines(source: bytes) -> dict[int, range]:
    """Map each line of a multi-line simple statement to the lines of the innermost such statement."""
    spans: dict[int, range] = {}
    nodes = [syntax.parse(source)]
    while nodes:
        node = nodes.pop()
        if node.type == "block":  # The body of a function does not belong to the statement around it.
            for line in range(syntax.line(node), syntax.last_line(node) + 1):
                spans.pop(line, None)
        for child in node.named_children:
            lines = range(syntax.line(child), syntax.last_line(child) + 1)
            if node.type in ("chunk", "block") and child.type in _SIMPLE_STATEMENTS and len(lines) > 1:
                spans |= dict.fromkeys(lines, lines)
            if len(lines) > 1:
                nodes.append(child)
    return spans
