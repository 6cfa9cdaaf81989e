"""The setup of a child process: its signals, its CPU and memory limits, and its exit status."""

import faulthandler
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from workbench.worker.framing import Channel

MAX_PROCESSES = 256  # Each one costs the parent two file descriptors, and `select` handles only 1,024.
MEMORY_LIMIT_BYTES = 4 * 2**30  # This is in addition to what the process had when it was forked.
EXIT_OUT_OF_MEMORY = 3
EXIT_LOW_MEMORY = 4  # The process has ended itself shortly before it would run out.
EXIT_CPU_LIMIT = -signal.SIGPROF
_MAX_COLLECTION_S = 60
_RESERVE_BYTES = 24 * 2**20
_MEMORY_STATISTICS = Path("/proc/self/statm")


def default_process_count() -> int:
    """One process for each CPU that we may use. macOS has no CPU affinity, so there all CPUs count."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, MAX_PROCESSES)


def can_limit_memory() -> bool:
    """The limit is relative to the size of the process, which only Linux's /proc reports."""
    return _MEMORY_STATISTICS.exists()


def is_memory_low(reserved_share: float = 0) -> bool:
    """Return whether this process is close to its memory limit, less a share that it must keep free.

    A process must stop before it reaches the limit, because Lua and greenlet abort if an allocation fails.
    """
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY or not can_limit_memory():
        return False
    return _address_space_bytes() > limit * (1 - reserved_share) - _RESERVE_BYTES


def _address_space_bytes() -> int:
    return int(_MEMORY_STATISTICS.read_text().split()[0]) * resource.getpagesize()


def set_cpu_limit(seconds: float) -> None:
    """Make the kernel end this process after `seconds` more of CPU time. Waiting does not count."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def serve_window(serve: Callable[[Channel[Any]], object], request_type: Any) -> None:
    """Run a server on standard input and output until the window closes the connection."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server ends when the window does.
    window: Channel[Any] = Channel(reading=0, writing=os.dup(1), incoming_type=request_type)
    os.dup2(2, 1)  # A stray print must not break the stream.
    with suppress(EOFError, BrokenPipeError):
        serve(window)


def run_and_exit(body: Callable[[], object]) -> NoReturn:
    """Run `body` under the resource limits in a process that has just been forked."""
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl+C means.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # It also decides what a closed terminal means.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        faulthandler.disable()  # The parent reports a crash.
        gc.callbacks[:] = [_GarbageCollectionAllowance()]
        _limit_resources()
        body()
        status = 0
    except MemoryError:
        status = EXIT_OUT_OF_MEMORY
    except (EOFError, BrokenPipeError):
        status = 0
    except BaseException:
        if is_memory_low():  # Libraries report a failed allocation with various exceptions.
            status = EXIT_OUT_OF_MEMORY
        else:
            sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # The exit handlers and the buffered output belong to the parent.


class _GarbageCollectionAllowance:
    """Keeps garbage collection out of the CPU limit. It takes seconds in a run of a million jobs."""

    _remaining_s = 0.0

    def __call__(self, phase: str, _info: object) -> None:
        if phase == "start":
            self._remaining_s = signal.getitimer(signal.ITIMER_PROF)[0]
        if self._remaining_s:
            set_cpu_limit(self._remaining_s + (_MAX_COLLECTION_S if phase == "start" else 0))


def _limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):  # No /proc, or a lower limit is in force.
        size = _address_space_bytes()
        resource.setrlimit(resource.RLIMIT_AS, (size + MEMORY_LIMIT_BYTES, size + MEMORY_LIMIT_BYTES))
