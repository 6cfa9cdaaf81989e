"""Simulated threads: greenlets over a heap of integer times."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from random import Random

from greenlet import getcurrent, greenlet
from msgspec.structs import force_setattr

from workbench.sim.host_operations import HostOperation, HostOperationKind
from workbench.sim.thread_names import ThreadNames
from workbench.trace.events import Event

MILLISECOND = 1_000
SECOND = 1_000_000
NEVER = 2**62
EPOCH = 1_798_761_600  # The Unix time at which every run starts: 2027-01-01 00:00 UTC.


class ThreadKilled(BaseException):
    """Raised in a thread, wherever it waits, when its process dies."""


class SimThread:
    def __init__(self, name: str, host: str, process: object, body: Callable[[], object]) -> None:
        self.name = name  # No other live thread has it.
        self.host = host
        self.process = process  # Threads of one process die together.
        self.call: int | None = None  # The hook call that it is in.
        self.command: int | None = None  # The command that it serves.
        self.waiting_for = ""
        self.blocked_by: Callable[[], SimThread | None] | None = None  # The owner of the lock that it wants.
        self.due_us: int | None = None
        self.held = False
        self.paused = False  # It waits at a debugger's pause, to which it returns even if it is held.
        self.killed = False
        self.done = False
        self.body = body
        self.fiber: greenlet | None = None
        self.ticket = -1  # Of its one valid entry in the heap.
        self.parked = False  # It came due while held.
        self.joiners: list[SimThread] = []


class Sim:
    """One run's clock, threads and events. Seed 0 is the plain order: first come, first served."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.now_us = 0
        self.step = 0
        self.events: list[Event] = []
        self.host_operations: list[HostOperation] = []
        self.threads: dict[SimThread, None] = {}  # The live ones, oldest first.
        self.current = self._outside = SimThread("", "", None, lambda: None)
        self.last_dispatched = self._outside  # The one that was last dispatched.
        # Each step is one point between two threads, or one inside a thread, such as a script's line.
        # `between_threads` runs at all of the first kind; `on_alarm` at the others, but at lines only from
        # `alarm_step` on. An event of a type in `alarm_after` sets that to the next step.
        self.between_threads: Callable[[], None] = lambda: None
        self.alarm_step = NEVER
        self.alarm_after: tuple[type[Event], ...] = ()
        self.on_alarm: Callable[[], None] = lambda: None
        self._due: list[tuple[int, float, int, SimThread]] = []
        self._tickets = count()
        self._ids: Counter[str] = Counter()
        self._names = ThreadNames()
        self._order_rng = Random(seed) if seed else None
        self._hub = getcurrent()
        self._killers: list[SimThread] = []  # Each waits in `kill` while its victim unwinds.
        self._stopping = False

    @property
    def unix_time(self) -> int:
        return EPOCH + self.now_us // SECOND

    @property
    def in_thread(self) -> bool:
        return self.current is not self._outside

    @cached_property
    def rng(self) -> Random:
        """The random numbers that scripts see. Drawing from it does not affect the order of threads."""
        return Random(self.seed)

    def record_host_operation(self, kind: HostOperationKind, lasts_us: int = 0) -> None:
        self.host_operations.append(HostOperation(kind, self.step, self.now_us, self.current.call, lasts_us))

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
        """One series for all hosts, above the ids of the processes that are there from the start."""
        return 1000 + self.next_id("pid")

    def spawn(
        self, name: str, host: str, body: Callable[[], object], process: object = None, delay_us: int = 0
    ) -> SimThread:
        thread = SimThread(self._names.allocate(name), host, process, body)
        self.threads[thread] = None
        self.wake(thread, delay_us)
        return thread

    def latency(self, usual_us: int) -> int:
        """How long a message or a fork takes. Seeds vary it, so that threads meet in other orders."""
        if self._order_rng is None:
            return usual_us
        return int(usual_us * self._order_rng.uniform(0.25, 4))

    def wake(self, thread: SimThread, delay_us: int = 0) -> None:
        """Make a waiting thread due, in place of any wake-up that it had."""
        assert delay_us >= 0
        thread.ticket = next(self._tickets)
        thread.parked = False
        thread.due_us = due_us = self.now_us + delay_us
        rank = self._order_rng.random() if self._order_rng else 0.0
        heappush(self._due, (due_us, rank, thread.ticket, thread))

    def sleep(self, delay_us: int, why: str = "") -> None:
        self.wake(self.current, delay_us)
        self.suspend(why)

    def suspend(self, why: str = "") -> None:
        """Leave the current thread waiting until something wakes it."""
        thread = self.current
        assert thread is not self._outside, "only a simulated thread can wait"
        if thread.killed:
            raise ThreadKilled
        thread.waiting_for = why
        try:
            self._hub.switch()
        finally:
            thread.waiting_for = ""

    def join(self, thread: SimThread) -> None:
        while not thread.done:
            thread.joiners.append(self.current)
            self.suspend(thread.name)

    def set_held(self, thread: SimThread, held: bool) -> None:
        """A held thread keeps its locks and is not run."""
        thread.held = held
        if thread.parked and not held:
            self.wake(thread)

    def kill(self, thread: SimThread) -> None:
        """End a thread now. It unwinds before this returns; the current one, at its next wait."""
        if thread.done or thread.killed:
            return
        thread.killed = True
        if thread.fiber is None:
            self._retire(thread)
        elif thread is not self.current and thread not in self._killers:
            self._killers.append(self.current)
            self.current = thread
            thread.fiber.parent = getcurrent()
            try:
                thread.fiber.throw(ThreadKilled)
            finally:
                self.current = self._killers.pop()

    def kill_process(self, process: object) -> None:
        for thread in [thread for thread in self.threads if thread.process is process]:
            self.kill(thread)

    def tick(self) -> None:
        """Count a point inside a thread, other than a script's line, at which the run can pause."""
        self.step += 1
        self.on_alarm()

    def next_due_us(self) -> int:
        """When the next thread is due; NEVER if all wait for each other or are parked."""
        while self._due:
            due_us, _, ticket, thread = self._due[0]
            if ticket == thread.ticket and not thread.done:
                return due_us
            heappop(self._due)
        return NEVER

    def run(self) -> None:
        """Dispatch threads until `stop` is called or none is due."""
        self._hub = getcurrent()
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
        """End the run from inside a thread, which stays where it is until `close`."""
        self.stop()
        self._hub.switch()

    def close(self) -> None:
        """Unwind every thread, so that no Lua state is left in mid-call."""
        while self.threads:
            thread = next(reversed(self.threads))
            thread.killed = False  # One that was killed while it ran may not have unwound yet.
            self.kill(thread)

    def _dispatch(self, thread: SimThread) -> None:
        self.current = self.last_dispatched = thread
        thread.ticket = -1
        if thread.fiber is None:
            thread.fiber = greenlet(self._run_thread)
        try:
            thread.fiber.switch()
        finally:
            self.current = self._outside

    def _run_thread(self) -> None:
        thread = self.current
        try:
            thread.body()
        except ThreadKilled:
            pass
        finally:
            self._retire(thread)

    def _retire(self, thread: SimThread) -> None:
        thread.done = True
        del self.threads[thread]
        self._names.release(thread.name)
        for joiner in thread.joiners:
            self.wake(joiner)
