"""Locks, condition variables and thread groups for simulated threads."""

from collections.abc import Callable

from workbench.sim.scheduler import NEVER, Sim, SimThread, ThreadKilled, Waits


class Lock:
    """A reentrant mutex. Waiting threads acquire it in the order of their arrival."""

    def __init__(self, sim: Sim, name: str) -> None:
        self.name = name
        self.owner: SimThread | None = None
        self._sim = sim
        self._depth = 0
        self._waiters: list[SimThread] = []

    @property
    def held_by_current_thread(self) -> bool:
        return self.owner is self._sim.current

    def __enter__(self) -> None:
        thread = self._sim.current
        if self.owner is None:
            self.owner = thread
        elif self.owner is not thread:
            self._waiters.append(thread)
            thread.blocked_by = lambda: self.owner
            try:
                while self.owner is not thread:
                    self._sim.suspend(self.name)
            except ThreadKilled:
                if self.owner is thread:
                    self._hand_over()
                else:
                    self._waiters.remove(thread)
                raise
            finally:
                thread.blocked_by = None
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._hand_over()

    def _hand_over(self) -> None:
        self.owner = self._waiters.pop(0) if self._waiters else None
        if self.owner:
            self._sim.wake(self.owner)


class Condition:
    """A condition variable, with which threads wait until other threads make a condition true."""

    def __init__(self, sim: Sim, name: str) -> None:
        self._sim = sim
        self._name = name
        self._waiters: dict[SimThread, Callable[[], object]] = {}
        self._waiters_by_key: dict[str, dict[SimThread, Callable[[], object]]] = {}

    def wait_until(self, condition: Callable[[], object], timeout_us: int = NEVER, key: str = "") -> bool:
        """Wait until the condition is true. Return False if the timeout expires first.

        A `key` puts the thread in a group that `notify` can check without looking at the other threads.
        """
        return bool(condition()) or self._sim.run_waits(self.waits_until(condition, timeout_us, key))

    def waits_until(
        self, condition: Callable[[], object], timeout_us: int = NEVER, key: str = ""
    ) -> Waits[bool]:
        """The same as `wait_until`, for use with `yield from` in a thread whose body is a generator."""
        sim, thread = self._sim, self._sim.current
        deadline_us = sim.now_us + timeout_us
        while not condition():
            if sim.now_us >= deadline_us:
                return False
            if timeout_us != NEVER:
                sim.wake(thread, deadline_us - sim.now_us)
            group = self._waiters_by_key.setdefault(key, {})
            self._waiters[thread] = group[thread] = condition
            try:
                yield self._name
            finally:
                del self._waiters[thread], group[thread]
        return True

    def notify(self, key: str = "") -> None:
        for thread, condition in (self._waiters_by_key.get(key, {}) if key else self._waiters).items():
            if condition():
                self._sim.wake(thread)


class ThreadGroup:
    """A set of threads that can be checked or waited for together."""

    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self._threads: list[SimThread] = []

    def add(self, thread: SimThread) -> None:
        self._threads.append(thread)

    @property
    def busy(self) -> bool:
        self._threads = [thread for thread in self._threads if not thread.done]
        return bool(self._threads)

    def join(self) -> None:
        """Wait until all threads have ended, including those that are added during the wait."""
        while self.busy:
            self._sim.join(self._threads[0])
