"""The parent's side of a forked child process. Every script runs in one, so that it can be killed."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, Self

from workbench.worker.framing import Channel, Incoming
from workbench.worker.process import run_and_exit, set_cpu_limit


class Supervisor(Generic[Incoming]):
    """Owns at most one forked child at a time, and kills it at the end of a `with` block.

    When the child dies, reading from `channel` raises EOFError, and `stop` returns the exit status.
    """

    channel: Channel[Incoming]  # It is only valid while `has_child` is true.

    def __init__(self, *, report_type: Any, request_type: Any = None) -> None:
        self._report_type = report_type
        self._request_type = request_type
        self._pid: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def has_child(self) -> bool:
        return self._pid is not None

    def start(self, body: Callable[[Channel[Any]], object]) -> None:
        """Replace the child with a new copy of this process, which runs `body`."""
        self.stop()
        (child_reads, parent_writes), (parent_reads, child_writes) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            os.close(parent_writes)
            os.close(parent_reads)
            run_and_exit(lambda: body(Channel(child_reads, child_writes, self._request_type)))
        os.close(child_reads)
        os.close(child_writes)
        self.channel = Channel(parent_reads, parent_writes, self._report_type, blocking=False)
        self._pid = pid

    def stop(self) -> int:
        """Kill the child, if any. Return its exit status, or minus the signal that ended it."""
        pid, self._pid = self._pid, None
        if pid is None:
            return 0
        os.kill(pid, signal.SIGKILL)
        os.close(self.channel.reading)
        os.close(self.channel.writing)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def call_in_fork(work: Callable[[], Incoming], result_type: Any, cpu_limit_s: float) -> Incoming | None:
    """Return the result of running `work` in a temporary process, or None if that hangs or crashes."""

    def body(channel: Channel[None]) -> None:
        set_cpu_limit(cpu_limit_s)
        channel.send(work())

    with Supervisor[Incoming](report_type=result_type) as supervisor, suppress(EOFError):
        supervisor.start(body)
        return supervisor.channel.receive()[0]
    return None
