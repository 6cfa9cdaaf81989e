"""Which step ran the previous line."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from workbench.sim import Sim, SimThread


@dataclass(slots=True)
class _ThreadLines:
    last: int | None = None
    before: int | None = None  # The line before the point at which the thread is.
    hidden: bool = False


class LineHistory:
    """Every step that is no line is visited, so the steps between two visits are one thread's lines."""

    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self._tracks: WeakKeyDictionary[SimThread, _ThreadLines] = WeakKeyDictionary()
        self._last: int | None = None
        self._visited = 0

    def visit(self) -> None:
        sim = self._sim
        if sim.step - 1 > self._visited:
            self._ran(self._track(sim.current if sim.in_thread else sim.last_dispatched), sim.step - 1)
        self._visited = sim.step

    def arrive(self, at_line: bool, first: bool, hidden: bool) -> None:
        """The current thread is at a new point. `first` and `hidden` tell of a script that begins."""
        track = self._track(self._sim.current)
        if first:
            track.hidden, track.last = hidden, None
        track.before = track.last or self._last
        if at_line:
            self._ran(track, self._sim.step)

    def is_hidden(self, thread: SimThread) -> bool:
        """Whether it runs a script that the workbench made up."""
        return self._track(thread).hidden

    @property
    def previous_line_step(self) -> int | None:
        """Within a call its own previous line, whatever other threads ran meanwhile."""
        return self._track(self._sim.current).before if self._sim.in_thread else self._last

    def _track(self, thread: SimThread) -> _ThreadLines:
        return self._tracks.get(thread) or self._tracks.setdefault(thread, _ThreadLines())

    def _ran(self, track: _ThreadLines, step: int) -> None:
        if not track.hidden:
            track.last = self._last = step
