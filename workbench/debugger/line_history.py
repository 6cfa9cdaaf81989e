"""Tracks the step at which the previous Lua line ran, so that the debugger can step back."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from workbench.sim import Sim, SimThread


@dataclass(slots=True)
class _ThreadLines:
    last: int | None = None  # The step of the thread's latest line.
    before: int | None = None  # The step of the line before the thread's current position.
    hidden: bool = False


class LineHistory:
    """The steps of the latest lines, for each thread and for the whole run.

    The debugger visits every step that is not a line, so all the steps between two visits are lines of a
    single thread.
    """

    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self._threads: WeakKeyDictionary[SimThread, _ThreadLines] = WeakKeyDictionary()
        self._last: int | None = None
        self._visited_step = 0

    def visit(self) -> None:
        sim = self._sim
        if sim.step - 1 > self._visited_step:
            self._record_line(
                self._lines_of(sim.current if sim.in_thread else sim.last_dispatched), sim.step - 1
            )
        self._visited_step = sim.step

    def arrive(self, at_line: bool, first: bool, hidden: bool) -> None:
        """Record the thread's new position. At a script's `first` line, `hidden` says if it is generated."""
        lines = self._lines_of(self._sim.current)
        if first:
            lines.hidden, lines.last = hidden, None
        lines.before = lines.last or self._last
        if at_line:
            self._record_line(lines, self._sim.step)

    def is_hidden(self, thread: SimThread) -> bool:
        """Whether the thread is running a generated script, which the debugger skips."""
        return self._lines_of(thread).hidden

    @property
    def previous_line_step(self) -> int | None:
        """The step of the previous line. Inside a call, the lines of other threads are ignored."""
        return self._lines_of(self._sim.current).before if self._sim.in_thread else self._last

    def _lines_of(self, thread: SimThread) -> _ThreadLines:
        return self._threads.get(thread) or self._threads.setdefault(thread, _ThreadLines())

    def _record_line(self, lines: _ThreadLines, step: int) -> None:
        if not lines.hidden:
            lines.last = self._last = step
