"""The Python half of io.lua and print.lua. Each Lua file handle is identified by a number."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Literal

from workbench.host.background import BackgroundProcess
from workbench.host.errors import failure, is_failure
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.permissions import READ, WRITE
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.process import CommandResult, Process
from workbench.host.shell.interpreter import NOT_FOUND
from workbench.host.stub_suggestions import HTTP_COMMAND
from workbench.host.text import decode
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.streams import CommandInput, CommandOutput, DeviceStream, FileStream, Stream
from workbench.sim import NEVER, SECOND
from workbench.trace.events import Place, Printed
from workbench.util.text import escape_invalid_utf8

_MAX_OPEN_FILES = 65536
_EVENT_BYTES = 64  # Each write counts as this many extra bytes toward the output limit.


def c_string(data: bytes) -> str:
    """Decode a path or a command up to the first NUL byte, as C would read it."""
    return decode(data.partition(b"\0")[0])


class IoCalls:
    """The open files of one Lua state."""

    CALLS = frozenset(
        {"open", "tmpfile", "popen", "seek", "setvbuf", "flush", "close"}
        | {"read", "read_line", "read_numeral", "write", "http_request"}
    )

    def __init__(self, context: CallbackContext) -> None:
        self._context = context
        self._streams: dict[int, Stream] = {number: self._standard_stream(number) for number in range(3)}
        self._numbers = count(3)
        self.umask = 0o022
        self.errno: int | None = None  # The error number of the last library call that failed.
        # This is called with 1 or 2 before the script, or a command that it runs, writes to that stream.
        self.before_output: Callable[[int], None] = lambda fd: None
        self._output_call: int | None = None
        self._output_bytes = 0
        context.on_close(self.flush_all)

    def file_system(self) -> FileSystem:
        """Return the file system for one operation, which is attributed to the script's current line."""
        context = self._context
        context.sim.record_host_operation("file")
        files = context.machines.files_for_process(context.process, context.place())
        files.umask = self.umask
        return files

    def run(self, line: str, stdin: bytes = b"") -> int:
        """Run a command that inherits the script's stdout and stderr, and return its exit status."""
        process = self._context.process
        result = self._run(process, line, stdin, self._context.place())
        if result.stdout:
            self.before_output(1)
        if process.stdout and result.stdout:
            process.stdout(escape_invalid_utf8(result.stdout))
        return result.status

    def _run(
        self, process: Process, line: str, stdin: bytes, place: Place | None, reads_output: bool = False
    ) -> CommandResult:
        result = self._context.shell.run(
            process, line, stdin, place=place, umask=self.umask, reads_output=reads_output
        )
        if process.stderr and result.stderr:
            process.stderr(escape_invalid_utf8(result.stderr))
        return result

    def open(self, name: bytes, mode: bytes) -> int:
        path, files = c_string(name), self.file_system()
        if mode[:1] not in (b"r", b"w", b"a"):
            raise failure("EINVAL")
        if mode[:1] == b"r":
            try:
                node = files.stat(path) if b"+" in mode else files.require(path, READ, "read")
            except OSError as error:
                if is_failure(error, "ENOENT"):
                    self._context.machines.last_missing_file = path
                raise
        if mode[:1] != b"r" or b"+" in mode:
            bits = READ | WRITE if b"+" in mode else WRITE
            path, node = files.open_to_write(path, truncate=mode[:1] == b"w", bits=bits)
        if node.kind == "device" and (node.content != b"full" or mode[:1] == b"r"):
            return self._add_stream(self._device_stream(node.content.decode()))
        return self._add_stream(FileStream(self.file_system, path, node, mode))

    def tmpfile(self) -> int:
        return self._add_stream(FileStream(self.file_system, "", Inode("file", 0o600), b"w+"))

    def popen(self, command: bytes, mode: bytes) -> int:
        context, line = self._context, c_string(command)
        if mode == b"w":
            return self._add_stream(CommandInput(partial(self.run, line), self._count_output))
        if mode != b"r":
            raise failure("EINVAL")
        number = self._add_stream(Stream())
        run = partial(self._run, context.process, line, b"", context.place(), reads_output=True)
        self._streams[number] = CommandOutput(
            BackgroundProcess(context.sim, escape_invalid_utf8(line)[:60], run)
        )
        return number

    def http_request(
        self, method: bytes, url: bytes, body: bytes, timeout_s: float
    ) -> bytes | tuple[None, bytes]:
        """Pass a request to the stubs as the command `socket.http METHOD URL`. Return its reply or error."""
        context, line = self._context, shlex.join([HTTP_COMMAND, c_string(method), c_string(url)])
        run = partial(context.shell.run, context.process, line, body, place=context.place())
        request = BackgroundProcess(context.sim, HTTP_COMMAND, run)
        try:
            result = request.wait(round(timeout_s * SECOND) if 0 <= timeout_s < NEVER / SECOND else NEVER)
        finally:
            request.kill()
        if result is None:
            return None, b"timeout"
        if result.status == 0:
            return result.stdout
        reason = b"" if result.status == NOT_FOUND else result.stderr.strip()
        return None, reason or b"connection refused"

    def read(self, number: int, size: int | None = None) -> bytes | None:
        return self._streams[number].read(size)

    def read_line(self, number: int, keep_end: bool) -> bytes | None:
        line = self._streams[number].read_line()
        return line if keep_end or line is None else line.removesuffix(b"\n")

    def read_numeral(self, number: int) -> bytes:
        return self._streams[number].read_numeral()

    def write(self, number: int, data: bytes) -> bool:
        self._streams[number].write(data)
        return True

    def seek(self, number: int, whence: bytes, offset: int) -> int:
        return self._streams[number].seek(whence, int(offset))

    def setvbuf(self, number: int, mode: bytes) -> bool:
        self._streams[number].buffering = mode
        return True

    def flush(self, number: int) -> bool:
        self._streams[number].flush()
        return True

    def close(self, number: int) -> int | bool:
        status = self._streams.pop(number).close()
        return True if status is None else status

    def flush_all(self) -> None:
        for stream in self._streams.values():
            with suppress(HostLimitExceeded, OSError):  # The call is already over, so it cannot fail.
                stream.flush()

    def _add_stream(self, stream: Stream) -> int:
        if len(self._streams) >= _MAX_OPEN_FILES:
            raise failure("EMFILE")
        number = next(self._numbers)
        self._streams[number] = stream
        return number

    def _standard_stream(self, number: int) -> Stream:
        return DeviceStream(partial(self._print, "stdout" if number == 1 else "stderr") if number else None)

    def _device_stream(self, name: str) -> Stream:
        if name in ("stdout", "stderr"):
            return self._standard_stream(1 if name == "stdout" else 2)
        if name in ("random", "urandom"):
            return DeviceStream(source=self._context.sim.rng.randbytes)
        return DeviceStream(source=bytes if name in ("zero", "full") else None)

    def _print(self, stream: Literal["stdout", "stderr"], data: bytes) -> None:
        self._count_output(len(data) + _EVENT_BYTES)
        self.before_output(1 if stream == "stdout" else 2)
        sim, process, text = self._context.sim, self._context.process, escape_invalid_utf8(data)
        sim.record(Printed(process.host, stream, text, sim.current.call))
        if sink := process.stdout if stream == "stdout" else process.stderr:
            sink(text)

    def _count_output(self, size: int) -> None:
        call, limit_mb = self._context.sim.current.call, self._context.machines.limits.output_mb
        self._output_bytes = size + (self._output_bytes if call == self._output_call else 0)
        self._output_call = call
        if self._output_bytes > limit_mb * MEGABYTE:
            raise HostLimitExceeded.for_setting(
                f"The script wrote more than {limit_mb} MB of output", "output_mb"
            )
