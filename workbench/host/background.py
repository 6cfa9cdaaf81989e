"""Child processes and sleeps of scripts, in simulated time."""

from collections.abc import Callable
from typing import Generic, TypeVar

from workbench.host.limits import HostLimitExceeded
from workbench.sim import NEVER, Condition, Sim
from workbench.util.text import escape_invalid_utf8

T = TypeVar("T")


def script_sleep(sim: Sim, duration_us: int, reason: str) -> None:
    """Sleep on behalf of a script, and record a point at which the explorer can inject a fault."""
    sim.record_host_operation("sleep", duration_us)
    sim.sleep(duration_us, escape_invalid_utf8(reason))


class BackgroundProcess(Generic[T]):
    """A child process of a script, which runs on its own simulated thread."""

    def __init__(self, sim: Sim, name: str, body: Callable[[], T]) -> None:
        self.done = False
        self._sim = sim
        self._body = body
        self._ended = Condition(sim, name)
        self._result: T | None = None
        self._limit_error: HostLimitExceeded | None = None
        parent = sim.current
        self._thread = sim.spawn(f"{parent.name}: {name}", parent.host, self._run, parent.process)
        self._thread.call, self._thread.command = parent.call, parent.command

    def _run(self) -> None:
        try:
            self._result = self._body()
        except HostLimitExceeded as error:
            self._limit_error = error
        finally:
            self.done = True
            self._ended.notify()

    def wait(self, timeout_us: int = NEVER) -> T | None:
        """Wait for the process and return its result, or None if it was killed or the wait timed out."""
        self._ended.wait_until(lambda: self.done, timeout_us)
        if self._limit_error:
            raise self._limit_error
        return self._result

    def kill(self) -> None:
        self._sim.kill(self._thread)
        self.done = True
