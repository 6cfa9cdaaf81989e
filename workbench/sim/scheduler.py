"""The scheduler of simulated threads. Each thread is a greenlet, and times are integer microseconds.

A waiting greenlet takes more than 10 KB. The body of a thread that exists in great numbers can therefore be a
generator of the type `Waits`. Its `yield` suspends the thread as `Sim.suspend` does, and frees the greenlet.
"""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from random import Random
from types import GeneratorType
from typing import TypeVar

from greenlet import getcurrent, greenlet
from msgspec.structs import force_setattr

from workbench.sim.host_operations import HostOperation, HostOperationKind
from workbench.sim.thread_names import ThreadNames
from workbench.trace.events import Event

MILLISECOND = 1_000
SECOND = 1_000_000
NEVER = 2**62
EPOCH = 1_798_761_600  # The Unix time at which every run starts: 2027-01-01 00:00 UTC.

Result = TypeVar("Result")
Waits = Generator[str, None, Result]  # It yields what it is waiting for.


class ThreadKilled(BaseException):
    """Raised inside a waiting thread when the thread or its process is killed."""


class SimThread:
    """A simulated thread and its scheduling state."""

    def __init__(self, name: str, host: str, process: object, body: Callable[[], object]) -> None:
        self.name = name  # The name is unique among the live threads.
        self.host = host
        self.process = process  # All threads of a process are killed together.
        self.call: int | None = None  # The id of the hook call that the thread is running.
        self.command: int | None = None  # The id of the Slurm command that the thread is handling.
        self.waiting_for = ""
        # Returns the owner of the awaited lock.
        self.blocked_by: Callable[[], SimThread | None] | None = None
        self.due_us: int | None = None
        self.held = False  # It may not run until `Sim.set_held` releases it.
        self.paused = False  # The debugger has paused it. It resumes from that pause even if it is held.
        self.killed = False
        self.done = False
        self.body = body
        self.greenlet: greenlet | None = None
        self.generator: Waits[object] | None = None  # Set once a body that is a generator has started.
        self.ticket = -1  # The id of its latest wake-up. The scheduler ignores heap entries with another id.
        self.parked = False  # Its wake-up time arrived while it was held.
        self.joiners: list[SimThread] = []


class Sim:
    """The clock, threads and events of one run. With seed 0, threads run in first-in, first-out order."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.epoch = EPOCH  # The Unix time at which `now_us` is 0.
        self.now_us = 0
        self.step = 0
        self.events: list[Event] = []
        self.host_operations: list[HostOperation] = []
        self.threads: dict[SimThread, None] = {}  # The live threads, oldest first.
        self.current = self._outside = SimThread("", "", None, lambda: None)
        self.last_dispatched = self._outside
        # A step is a switch between threads, or a point inside a thread, such as a line of a script.
        # `between_threads` is called at every switch. `on_alarm` is called at the points inside a thread,
        # but at script lines only from `alarm_step` on. Recording an event whose type is in `alarm_after`
        # sets `alarm_step` to the next step.
        self.between_threads: Callable[[], None] = lambda: None
        self.alarm_step = NEVER
        self.alarm_after: tuple[type[Event], ...] = ()
        self.on_alarm: Callable[[], None] = lambda: None
        self._due: list[tuple[int, float, int, SimThread]] = []
        self._tickets = count()
        self._ids: Counter[str] = Counter()
        self._names = ThreadNames()
        self._order_rng = Random(seed) if seed else None
        self._main_greenlet = getcurrent()
        self._killers: list[SimThread] = []  # The threads that wait in `kill` for another one to unwind.
        self._stopping = False

    @property
    def unix_time(self) -> int:
        return self.epoch + self.now_us // SECOND

    @property
    def in_thread(self) -> bool:
        return self.current is not self._outside

    @cached_property
    def rng(self) -> Random:
        """The random numbers that scripts see. Drawing from it does not affect the order of threads."""
        return Random(self.seed)

    def record_host_operation(self, kind: HostOperationKind, duration_us: int = 0) -> None:
        operation = HostOperation(kind, self.step, self.now_us, self.current.call, duration_us)
        self.host_operations.append(operation)

    def record(self, event: Event) -> None:
        force_setattr(event, "time_us", self.now_us)
        force_setattr(event, "step", self.step)
        self.events.append(event)
        if type(event) in self.alarm_after:
            self.alarm_step = self.step + 1

    def next_id(self, series: str) -> int:
        self._ids[series] += 1
        return self._ids[series]

    def new_pid(self) -> int:
        """Return a process id that is unique across all hosts. Ids up to 1000 are reserved for daemons."""
        return 1000 + self.next_id("pid")

    def spawn(
        self, name: str, host: str, body: Callable[[], object], process: object = None, delay_us: int = 0
    ) -> SimThread:
        thread = SimThread(self._names.allocate(name), host, process, body)
        self.threads[thread] = None
        self.wake(thread, delay_us)
        return thread

    def latency(self, typical_us: int) -> int:
        """Return the duration of a message or a fork. Seeds other than 0 vary it to change thread order."""
        if self._order_rng is None:
            return typical_us
        return int(typical_us * self._order_rng.uniform(0.25, 4))

    def wake(self, thread: SimThread, delay_us: int = 0) -> None:
        """Schedule a waiting thread to run after the delay. This replaces any earlier wake-up time."""
        assert delay_us >= 0
        thread.ticket = next(self._tickets)
        thread.parked = False
        thread.due_us = due_us = self.now_us + delay_us
        rank = self._order_rng.random() if self._order_rng else 0.0
        heappush(self._due, (due_us, rank, thread.ticket, thread))

    def sleep(self, delay_us: int, waiting_for: str = "") -> None:
        self.wake(self.current, delay_us)
        self.suspend(waiting_for)

    def suspend(self, waiting_for: str = "") -> None:
        """Block the current thread until something wakes it."""
        thread = self.current
        assert thread is not self._outside, "only a simulated thread can wait"
        if thread.killed:
            raise ThreadKilled
        thread.waiting_for = waiting_for
        try:
            self._main_greenlet.switch()
        finally:
            thread.waiting_for = ""

    def run_waits(self, waits: Waits[Result]) -> Result:
        """Run a generator to its end from ordinary code, and block the current thread at each `yield`."""
        try:
            while True:
                self.suspend(next(waits))
        except StopIteration as end:
            result: Result = end.value
            return result
        finally:
            waits.close()

    def join(self, thread: SimThread) -> None:
        while not thread.done:
            thread.joiners.append(self.current)
            self.suspend(thread.name)

    def set_held(self, thread: SimThread, held: bool) -> None:
        """Hold or release a thread. A held thread does not run, and it keeps its locks."""
        thread.held = held
        if thread.parked and not held:
            self.wake(thread)

    def kill(self, thread: SimThread) -> None:
        """Kill a thread.

        ThreadKilled is raised in the thread before this method returns. If a thread kills itself, it is
        raised at that thread's next wait.
        """
        if thread.done or thread.killed:
            return
        thread.killed = True
        if thread.greenlet is None and thread.generator is None:
            self._retire(thread)
        elif thread is not self.current and thread not in self._killers:
            self._killers.append(self.current)
            self.current = thread
            try:
                if thread.greenlet is None:
                    thread.greenlet = greenlet(self._run_thread)
                    thread.greenlet.switch()
                else:
                    thread.greenlet.parent = getcurrent()
                    thread.greenlet.throw(ThreadKilled)
            finally:
                self.current = self._killers.pop()

    def kill_process(self, process: object) -> None:
        for thread in [thread for thread in self.threads if thread.process is process]:
            self.kill(thread)

    def tick(self) -> None:
        """Count a step inside a thread at which the run can pause. Script lines are counted elsewhere."""
        self.step += 1
        self.on_alarm()

    def next_due_us(self) -> int:
        """Return the time of the next wake-up, or NEVER if no thread is scheduled to run."""
        while self._due:
            due_us, _, ticket, thread = self._due[0]
            if ticket == thread.ticket and not thread.done:
                return due_us
            heappop(self._due)
        return NEVER

    def run(self) -> None:
        """Dispatch threads until `stop` is called or none is due."""
        self._main_greenlet = getcurrent()
        self._stopping = False
        while not self._stopping:
            self.step += 1
            self.between_threads()
            if self._stopping or self.next_due_us() == NEVER:
                return
            due_us, _, _, thread = heappop(self._due)
            self.now_us = max(self.now_us, due_us)
            thread.due_us = None
            if thread.held and not thread.paused:
                thread.parked = True
            else:
                self._dispatch(thread)

    def stop(self) -> None:
        self._stopping = True

    def stop_immediately(self) -> None:
        """End the run from inside a thread. That thread stays blocked until `close` is called."""
        self.stop()
        self._main_greenlet.switch()

    def close(self) -> None:
        """Unwind every thread, so that no Lua state is left in the middle of a call."""
        while self.threads:
            thread = next(reversed(self.threads))
            thread.killed = False  # A thread that was killed while running may not have unwound yet.
            self.kill(thread)

    def _dispatch(self, thread: SimThread) -> None:
        self.current = self.last_dispatched = thread
        thread.ticket = -1
        if thread.greenlet is None:
            thread.greenlet = greenlet(self._run_thread)
        try:
            thread.greenlet.switch()
        finally:
            self.current = self._outside

    def _run_thread(self) -> None:
        thread = self.current
        waiting_for = None
        try:
            if thread.generator is None and isinstance(result := thread.body(), GeneratorType):
                thread.generator = result
            if thread.generator:
                waiting_for = _run_until_yield(thread, thread.generator)
        except ThreadKilled:
            pass
        finally:
            if waiting_for is None:
                self._retire(thread)
            else:
                thread.waiting_for, thread.greenlet = waiting_for, None

    def _retire(self, thread: SimThread) -> None:
        thread.done, thread.generator = True, None
        del self.threads[thread]
        self._names.release(thread.name)
        for joiner in thread.joiners:
            self.wake(joiner)


def _run_until_yield(thread: SimThread, generator: Waits[object]) -> str | None:
    """Resume a thread's generator. Return what it waits for next, or None if it has ended."""
    thread.waiting_for = ""
    waiting_for = "" if thread.killed else next(generator, None)
    with suppress(StopIteration):
        while thread.killed and waiting_for is not None:
            generator.throw(ThreadKilled)
        return waiting_for
    return None
