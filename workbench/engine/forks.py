"""Forked processes that the kernel ends when they spin or swell, and the pipes to them."""

import faulthandler
import gc
import os
import resource
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from workbench.engine.framing import Unframer, frame

MEMORY_BYTES = 4 * 2**30  # Beyond what the process had when it was forked.
OUT_OF_MEMORY = 3  # An exit status.
STALLED = -signal.SIGPROF
_LONGEST_COLLECTION_S = 60

Incoming = TypeVar("Incoming")


class Channel(Generic[Incoming]):
    def __init__(self, reading: int, writing: int, incoming: Any) -> None:
        self.reading = reading
        self.writing = writing
        self._unframer: Unframer[Incoming] = Unframer(incoming)

    def send(self, message: object) -> None:
        data = memoryview(frame(message))
        while data:
            data = data[os.write(self.writing, data) :]

    def receive(self, timeout_s: float | None = None) -> list[Incoming]:
        """The messages that have come, maybe none. Raises EOFError once the other end has gone."""
        if not select.select([self.reading], [], [], timeout_s)[0]:
            return []
        if not (data := os.read(self.reading, 2**20)):
            raise EOFError
        return self._unframer.feed(data)


class Fork(Generic[Incoming]):
    """Runs `body` in a copy of this process."""

    def __init__(self, body: Callable[[Channel[Any]], object], sends: Any, receives: Any = None) -> None:
        down, up = os.pipe(), os.pipe()
        self._status: int | None = None
        self._pid = os.fork()
        if self._pid == 0:
            os.close(down[1])
            os.close(up[0])
            _live(lambda: body(Channel(down[0], up[1], receives)))
        os.close(down[0])
        os.close(up[1])
        self.channel: Channel[Incoming] = Channel(up[0], down[1], sends)

    def end(self) -> int:
        """Kill it if it still lives. Gives its exit status, or minus the signal that ended it."""
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            os.close(self.channel.reading)
            os.close(self.channel.writing)
        return self._status


def allow_processor(seconds: float) -> None:
    """End this process after so much more processor time, whatever it is doing. Waiting costs none."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


class _CollectorsTime:
    """A full collection takes seconds in a run of a million jobs, and is no stall."""

    _left_s = 0.0

    def __call__(self, phase: str, _about: object) -> None:
        if phase == "start":
            self._left_s = signal.getitimer(signal.ITIMER_PROF)[0]
        if self._left_s:
            allow_processor(self._left_s + (_LONGEST_COLLECTION_S if phase == "start" else 0))


def _live(body: Callable[[], object]) -> None:
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl+C means.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        faulthandler.disable()  # The parent reports a crash.
        gc.callbacks[:] = [_CollectorsTime()]
        _limit_resources()
        body()
        status = 0
    except MemoryError:
        status = OUT_OF_MEMORY
    except (EOFError, BrokenPipeError):
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def _limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):  # No /proc, or a lower limit is in force.
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MEMORY_BYTES, size + MEMORY_BYTES))


def in_fork(work: Callable[[], Incoming], result_type: Any, processor_s: float) -> Incoming | None:
    """What `work` gives in a throw-away process; None if that hangs or crashes."""

    def body(channel: Channel[None]) -> None:
        allow_processor(processor_s)
        channel.send(work())

    fork: Fork[Incoming] = Fork(body, result_type)
    try:
        while not (results := fork.channel.receive()):
            pass
        return results[0]
    except EOFError:
        return None
    finally:
        fork.end()
