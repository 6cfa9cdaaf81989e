"""The trace that the window shows, live or from a file, and how far back the user has stepped in it."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from workbench.trace.events import Event
from workbench.trace.model import Trace
from workbench.trace.problems import Problem


class Recording(QObject):
    replaced = Signal()  # Another trace, or none: forget everything.
    extended = Signal(int)  # Events were added from this position on.
    cursor_moved = Signal()
    clock_moved = Signal()
    findings_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.trace: Trace | None = None
        self.cursor: int | None = None  # In history: how many events had happened. None is the present.
        self.now_us = 0  # The cluster's time, at the cursor if there is one.

    @property
    def events(self) -> Sequence[Event]:
        return self.trace.events if self.trace else ()

    @property
    def findings(self) -> Sequence[Problem]:
        return self.trace.findings if self.trace else ()

    def replace(self, trace: Trace | None) -> None:
        self.trace = trace
        self.cursor = None
        self.now_us = self.events[-1].time_us if self.events else 0
        self.replaced.emit()

    def extend(self, batch: Sequence[Event]) -> None:
        assert self.trace
        first = len(self.trace.events)
        self.trace.events.extend(batch)
        self.now_us = batch[-1].time_us
        self.extended.emit(first)
