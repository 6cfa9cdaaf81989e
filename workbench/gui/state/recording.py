"""The trace that the window shows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QObject, Signal

from workbench.trace.events import DaemonChanged, Event
from workbench.trace.index import TraceIndex
from workbench.trace.interning import Interner
from workbench.trace.model import Setup, Trace, TraceHeader
from workbench.trace.records import NOW
from workbench.util.problems import Problem

_NO_HEADER = TraceHeader(Setup("", {}, ""), (), "", "")


class Recording(QObject):
    """A live or opened trace, with a cursor that marks how far the user has stepped back in it."""

    replaced = Signal()  # The trace was replaced or removed, so views must discard what they show.
    extended = Signal(int)  # Carries the position of the first new event.
    cursor_moved = Signal()
    clock_moved = Signal()
    findings_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.trace: Trace | None = None
        self.index = TraceIndex(_NO_HEADER)  # It includes the events after the cursor.
        self.cursor: int | None = None  # The number of events before the cursor. None means the present.
        self.now_us = 0  # The simulated time, at the cursor if there is one.
        self._present_us = 0
        self._interner = Interner()

    @property
    def events(self) -> Sequence[Event]:
        return self.index.events

    @property
    def findings(self) -> Sequence[Problem]:
        return self.trace.findings if self.trace else ()

    @property
    def failed_daemon_start(self) -> DaemonChanged | None:
        """The latest event of a daemon that failed to start and is still down."""
        latest = (history.at() for history in self.index.daemons.values())
        return next((event for event in latest if event and event.state == "refused"), None)

    @property
    def upto(self) -> int:
        """The position of the last event before the cursor, in the form that index queries take."""
        return NOW - 1 if self.cursor is None else self.cursor - 1

    def replace(self, trace: Trace | None, index: TraceIndex | None = None) -> None:
        """Show another trace. Indexing a large one is slow, so pass an index built on another thread."""
        self.index = index or TraceIndex.of(trace or Trace(_NO_HEADER))
        self.trace = trace and Trace(trace.header, self.index.events, trace.findings)
        self.cursor = None
        self.now_us = self._present_us = self.index.end_us
        self.replaced.emit()

    def snapshot(self) -> Trace:
        """Return a copy of the trace that another thread can read while the run continues."""
        assert self.trace
        return Trace(self.trace.header, list(self.trace.events), list(self.trace.findings))

    def positions_since(self, start: int, kinds: Iterable[type[Event]]) -> list[int]:
        """Return the positions of the events of these kinds, from `start` up to the cursor, in order."""
        found: list[int] = []
        for positions in map(self.index.positions, kinds):
            found += positions[bisect_left(positions, start) : bisect_right(positions, self.upto)]
        return sorted(found)

    def truncate(self, length: int) -> None:
        """Discard all but the first `length` events, because the run was rewound."""
        if self.trace and length < len(self.events):
            self.replace(Trace(self.trace.header, self.trace.events[:length], self.trace.findings))

    def extend(self, batch: Sequence[Event]) -> None:
        if batch:
            self._interner.intern(batch)
            first = self.index.extend(batch).first
            self.advance_clock(self.index.end_us)
            self.extended.emit(first)

    def advance_clock(self, time_us: int) -> None:
        self.set_clock(max(self._present_us, time_us))

    def set_clock(self, time_us: int) -> None:
        self._present_us = time_us
        if self.cursor is None and self.now_us != self._present_us:
            self.now_us = self._present_us
            self.clock_moved.emit()

    def move_cursor(self, cursor: int | None, time_us: int | None = None) -> None:
        """Move the cursor. The time becomes `time_us` if given, or else that of the preceding event."""
        if cursor is None and self.cursor is None:
            return
        self.cursor = cursor
        if cursor is None:
            self.now_us = self._present_us
        else:
            self.now_us = time_us or (self.events[cursor - 1].time_us if cursor else 0)
        self.cursor_moved.emit()
        self.clock_moved.emit()

    def set_findings(self, findings: Sequence[Problem]) -> None:
        if self.trace and self.trace.findings != list(findings):
            self.trace.findings = list(findings)
            self.findings_changed.emit()
