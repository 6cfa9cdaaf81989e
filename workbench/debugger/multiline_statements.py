"""Lua comes back to the first line of a call that spans lines. A breakpoint there is to halt once."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.findings.source import syntax
from workbench.lua.inspector import LuaInspector, StackPosition
from workbench.sim import SimThread
from workbench.trace.events import Place

_SIMPLE = ("function_call", "assignment_statement", "variable_declaration", "return_statement")


@dataclass(slots=True)
class _Execution:
    start: StackPosition
    lines: range
    latest: int
    seen: set[int] = field(default_factory=set)


class MultilineStatements:
    """Follows each thread, line by line, through such a statement once a breakpoint in it was met."""

    def __init__(self, inspector: LuaInspector, running: Container[SimThread]) -> None:
        self._running = running  # The threads that are in a script.
        self._passes: dict[SimThread, _Execution] = {}
        self._inspector = inspector

    def is_tracking(self, thread: SimThread | None) -> bool:
        """With None: whether it follows any."""
        if self._passes:
            self._passes = {it: through for it, through in self._passes.items() if it in self._running}
        return thread in self._passes if thread else bool(self._passes)

    def start_tracking(self, thread: SimThread, place: Place, source: bytes) -> None:
        lines = None if thread in self._passes else _spans(source).get(place.line)
        if lines and (start := self._inspector.position(thread)):
            self._passes[thread] = _Execution(start, lines, place.line, {place.line})

    def is_return_visit(self, thread: SimThread, place: Place | None) -> bool:
        """Call it at each line of a thread that it follows."""
        if not (through := self._passes.get(thread)):
            return False
        position = self._inspector.position(thread)
        if position and not position.ends_step(through.start, "over"):
            return False
        if (
            not place
            or not position
            or position.ends_step(through.start, "out")
            or place.line not in through.lines
        ):
            del self._passes[thread]
            return False
        back = place.line in through.seen and place.line != through.latest
        through.latest = place.line
        through.seen.add(place.line)
        return back


@lru_cache(maxsize=8)
def _spans(source: bytes) -> dict[int, range]:
    """For each line of a simple statement that has several, all its lines; the innermost statement counts."""
    spans: dict[int, range] = {}
    nodes = [syntax.parse(source)]
    while nodes:
        node = nodes.pop()
        if (
            node.type == "block"
        ):  # The body of a function that is written inside a statement is no part of it.
            for line in range(syntax.line(node), syntax.last_line(node) + 1):
                spans.pop(line, None)
        for child in node.named_children:
            lines = range(syntax.line(child), syntax.last_line(child) + 1)
            if node.type in ("chunk", "block") and child.type in _SIMPLE and len(lines) > 1:
                spans |= dict.fromkeys(lines, lines)
            if len(lines) > 1:
                nodes.append(child)
    return spans
