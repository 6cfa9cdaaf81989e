"""The Python half of process.lua: descriptors, pipes and the processes that luaposix starts."""

import shlex
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.errors import failure
from workbench.host.process import KILLED_STATUS
from workbench.host.shell.context import OutputBuffer
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls, c_string
from workbench.lua.stdlib.posix_calls import report_unsupported
from workbench.sim import MILLISECOND, NEVER, Condition
from workbench.util.text import escape_invalid_utf8

_FIRST_PID = 30000
_MAX_DESCRIPTORS = 1024
_MAX_SIGNAL = 64
_SIGNALS_THAT_DO_NOT_KILL = (*range(17, 24), 28)  # These are SIGCHLD to SIGURG, and SIGWINCH.


class PipeEnd(Struct, frozen=True):
    """The reading or the writing end of a pipe."""

    pipe: OutputBuffer
    writes: bool


Descriptors = dict[int, PipeEnd | int]  # An integer value stands for a standard stream.


class _Process(Struct):
    descriptors: Descriptors = field(default_factory=dict)
    task: BackgroundProcess[None] | None = None
    wait_status: tuple[str, int] | None = None  # This is what `wait` returns, such as ("exited", 0).


class ProcessCalls:
    """The file descriptors and child processes of one Lua state."""

    CALLS = frozenset(
        {"pipe", "dup2", "close", "read", "write", "poll", "fork", "exec", "exit", "wait", "kill"}
    )

    def __init__(self, context: CallbackContext, io: IoCalls) -> None:
        self._context, self._io = context, io
        self._changed = Condition(context.sim, "a child process")
        self._parent = _Process({0: 0, 1: 1, 2: 2})
        self._children: dict[int, _Process] = {}
        # This is a stack whose last process is running Lua code. A forked child runs before its parent
        # continues.
        self._running = [self._parent]
        # For each running child: the environment and umask that its parent continues with.
        self._parent_settings: list[tuple[dict[str, str], int]] = []
        io.before_output = self._report_redirected_output

    def _report_redirected_output(self, fd: int) -> None:
        if self._descriptors.get(fd) != fd:
            feature = "the effect of posix.dup2 or posix.close on print, io.write and os.execute"
            report_unsupported(self._context, feature)

    @property
    def _descriptors(self) -> Descriptors:
        return self._running[-1].descriptors

    def _lookup(self, fd: int) -> PipeEnd | int:
        if fd not in self._descriptors:
            raise failure("EBADF")
        return self._descriptors[fd]

    def _add(self, end: PipeEnd) -> int:
        fd = next(fd for fd in count() if fd not in self._descriptors)
        if fd >= _MAX_DESCRIPTORS:
            raise failure("EMFILE")
        self._descriptors[fd] = end
        return fd

    def _is_open(self, end: PipeEnd) -> bool:
        processes = (self._parent, *self._children.values())
        return any(end in process.descriptors.values() for process in processes)

    def _is_at_eof(self, pipe: OutputBuffer) -> bool:
        return not self._is_open(PipeEnd(pipe, writes=True))

    def _readiness(self, fd: int, wanted: bytes) -> str:
        """Return the events of a descriptor. IN and OUT are included only if they are wanted."""
        end = self._descriptors.get(fd)
        if end is None:
            return "NVAL" if fd >= 0 else ""
        can_read, can_write = "IN" * (b"IN" in wanted), "OUT" * (b"OUT" in wanted)
        if not isinstance(end, PipeEnd):
            return can_write if end else can_read
        if end.writes:
            return can_write + " ERR" * (not self._is_open(PipeEnd(end.pipe, writes=False)))
        return can_read * bool(end.pipe.data) + " HUP" * self._is_at_eof(end.pipe)

    def pipe(self) -> tuple[int, int]:
        pipe = OutputBuffer(self._context.machines.limits.output_mb)
        return self._add(PipeEnd(pipe, writes=False)), self._add(PipeEnd(pipe, writes=True))

    def dup2(self, fd: int, new_fd: int) -> int:
        end = self._lookup(fd)
        if new_fd < 0:
            raise failure("EBADF")
        if new_fd >= _MAX_DESCRIPTORS:
            report_unsupported(self._context, f"a file descriptor above {_MAX_DESCRIPTORS - 1}")
        self._descriptors[new_fd] = end
        return new_fd

    def close(self, fd: int) -> int:
        self._lookup(fd)
        del self._descriptors[fd]
        self._changed.notify()
        return 0

    def read(self, fd: int, size: int) -> bytes:
        if size < 0:
            report_unsupported(self._context, "posix.read with a negative size")
        end = self._lookup(fd)
        if not isinstance(end, PipeEnd):
            return b""
        if end.writes:
            raise failure("EBADF")
        self._wait(lambda: size <= 0 or end.pipe.data or self._is_at_eof(end.pipe))
        data = bytes(end.pipe.data[:size])
        del end.pipe.data[:size]
        return data

    def write(self, fd: int, data: bytes) -> int:
        end = self._lookup(fd)
        if isinstance(end, PipeEnd) and end.writes and not self._is_open(PipeEnd(end.pipe, writes=False)):
            report_unsupported(self._context, "SIGPIPE, which a write to a pipe without a reader causes")
        self._send(end, data)
        return len(data)

    def _send(self, end: PipeEnd | int, data: bytes) -> None:
        if not isinstance(end, PipeEnd):
            self._io.write(end, data)
        elif end.writes:
            end.pipe(data)
            self._changed.notify()
        else:
            raise failure("EBADF")

    def poll(self, timeout_ms: int, *requests: Any) -> tuple[str, ...]:
        """Wait until a descriptor is ready or the timeout expires, and return the events of each one.

        `requests` alternates between a descriptor and the events that are wanted from it.
        """

        def events() -> tuple[str, ...]:
            return tuple(map(self._readiness, requests[::2], requests[1::2]))

        self._wait(lambda: any(events()), NEVER if timeout_ms < 0 else timeout_ms * MILLISECOND)
        return events()

    def _wait(self, condition: Callable[[], object], timeout_us: int = NEVER) -> None:
        if timeout_us != NEVER:
            self._changed.wait_until(condition, timeout_us)
        elif self._changed.wait_until(lambda: condition() or self._is_deadlocked()) and not condition():
            self._context.hang("it waits on a pipe whose write end it has not closed, which is a deadlock")
        for child in self._children.values():
            if child.task and child.wait_status:
                child.task.wait()  # This raises if the child exceeded a limit.

    def _is_deadlocked(self) -> bool:
        """Return whether every running child is waiting for input that it has not received."""
        inputs = [
            child.descriptors.get(0)
            for child in self._children.values()
            if child.task and not child.wait_status
        ]
        return all(isinstance(end, PipeEnd) and not self._is_at_eof(end.pipe) for end in inputs)

    def fork(self) -> int:
        pid = _FIRST_PID + self._context.sim.next_id("child")
        self._children[pid] = _Process(dict(self._descriptors))
        self._running.append(self._children[pid])
        self._parent_settings.append((dict(self._context.process.env), self._io.umask))
        return pid

    def _return_to_parent(self) -> _Process:
        """Undo the running child's changes to the environment and the umask, and return that child."""
        env, self._io.umask = self._parent_settings.pop()
        self._context.process.env.clear()
        self._context.process.env.update(env)
        return self._running.pop()

    def exec(self, *words: bytes) -> None:
        context, line = self._context, shlex.join(map(c_string, words))
        process = replace(context.process, env=dict(context.process.env))
        run = partial(context.shell.run, process, line, place=context.place(), umask=self._io.umask)
        child, sinks = self._return_to_parent(), (process.stdout, process.stderr)

        def body() -> None:
            status, source = KILLED_STATUS, child.descriptors.get(0)
            try:
                if isinstance(source, PipeEnd):
                    self._changed.wait_until(lambda: self._is_at_eof(source.pipe))
                result = run(bytes(source.pipe.data) if isinstance(source, PipeEnd) else b"")
                for fd, data in ((1, result.stdout), (2, result.stderr)):
                    target = child.descriptors.get(fd)
                    if data and isinstance(target, PipeEnd) and target.writes:
                        self._send(target, data)
                    elif data and target in (1, 2) and (sink := sinks[target == 2]):
                        sink(escape_invalid_utf8(data))
                status = result.status
            finally:
                self._finish_child(child, "exited", status)

        child.task = BackgroundProcess(context.sim, escape_invalid_utf8(line)[:60], body)

    def exit(self, status: int) -> None:
        self._finish_child(self._return_to_parent(), "exited", status % 256)

    def _finish_child(self, child: _Process, how: str, status: int) -> None:
        child.wait_status = child.wait_status or (how, status)
        child.descriptors = {}
        self._changed.notify()

    def wait(self, pid: int, blocks: bool) -> tuple[int, str] | tuple[int, str, int]:
        candidates = {number: child for number, child in self._children.items() if pid <= 0 or number == pid}
        if not candidates:
            raise failure("ECHILD")
        self._wait(
            lambda: any(child.wait_status for child in candidates.values()), NEVER if blocks else MILLISECOND
        )
        for number, child in candidates.items():
            if child.wait_status:
                del self._children[number]
                return number, *child.wait_status
        # luaposix 33.4 describes a child that is still running as if it had exited.
        return (0, "running") if self._context.version == "5.4" else (0, "exited", 0)

    def kill(self, pid: int, signal: int) -> int:
        """Signal a child. For any other process, run the `kill` command, so that a stub can handle it."""
        child = self._children.get(pid)
        if not 0 <= signal <= _MAX_SIGNAL or (child and signal in _SIGNALS_THAT_DO_NOT_KILL):
            report_unsupported(self._context, f"posix.kill with signal {signal}")
            return 0
        if child is None and self._io.run(f"kill -{signal} {pid}"):
            raise failure("ESRCH")
        if child and child.task and signal:
            self._finish_child(child, "killed", signal)
            child.task.kill()
        return 0
