"""A queue of timed actions, from a journal or from the `actions` of a scenario."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from workbench.sim import NEVER, Sim
from workbench.trace.journal import Action


class QueuedAction(NamedTuple):
    """An action, and the step and time at which it is due."""

    step: int
    time_us: int
    action: Action
    line: int | None = None  # Its line in the scenario, or None if it comes from the journal.


class ActionQueue:
    """Hands out each action at its step, or at its time if an edit of a script has shifted the steps."""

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
