"""Actions that wait for their moment: a journal's entries, or a scenario's `actions`."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from workbench.sim import NEVER, Sim
from workbench.trace.journal import Action


class QueuedAction(NamedTuple):
    step: int
    time_us: int
    action: Action
    line: int | None = None  # In the scenario; None for an entry of the journal.


class ActionQueue:
    """An item is due at its step. If an edit has moved the steps, it is due at its time."""

    def __init__(self, sim: Sim, items: Iterable[QueuedAction]) -> None:
        self.items = deque(items)
        self._sim = sim

    @property
    def next_us(self) -> int:
        return self.items[0].time_us if self.items else NEVER

    @property
    def alarm_step(self) -> int:
        return self.items[0].step if self.items and self.items[0].step > self._sim.step else NEVER

    def is_due_by_step(self) -> bool:
        if not self.items or self.items[0].step != self._sim.step:
            return False
        sim = self._sim
        return sim.now_us <= self.next_us <= (sim.now_us if sim.in_thread else sim.next_due_us())

    def pop_due(self) -> QueuedAction | None:
        sim = self._sim
        if self.items and (self.is_due_by_step() or (not sim.in_thread and self.next_us < sim.next_due_us())):
            return self.items.popleft()
        return None
