"""The streams behind Lua file handles. They buffer output as C's stdio does."""

import re
from collections.abc import Callable

from workbench.host.background import BackgroundProcess
from workbench.host.errors import failure
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import FileSystem
from workbench.host.process import KILLED_STATUS, CommandResult

BUFFER_SIZE = 4096
_NUMERAL = re.compile(
    rb"\s*([-+]?(?:0[xX][0-9a-fA-F]*\.?[0-9a-fA-F]*(?:[pP][-+]?\d*)?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d*)?|\.?))"
)


class Stream:
    """The base class of streams. It rejects every read, write and seek."""

    def __init__(self) -> None:
        self.position = 0
        self.buffering = b"full"

    def content(self) -> bytes | bytearray:
        raise failure("EBADF")

    def read(self, count: int | None) -> bytes | None:
        """Read up to `count` bytes, or all that are left. With a count, return None at end of file."""
        data = self.content()
        if count is not None and self.position >= len(data):
            return None
        chunk = bytes(data[self.position : None if count is None else self.position + count])
        self.position += len(chunk)
        return chunk

    def read_line(self) -> bytes | None:
        end = self.content().find(b"\n", self.position)
        return self.read(None if end < 0 else end + 1 - self.position) or None

    def read_numeral(self) -> bytes:
        match = _NUMERAL.match(self.content(), self.position)
        assert match, "the pattern also matches the empty string"
        self.position = max(self.position, match.end())
        return bytes(match[1])

    def write(self, data: bytes) -> None:
        raise failure("EBADF")

    def seek(self, whence: bytes, offset: int) -> int:
        raise failure("ESPIPE")

    def flush(self) -> None:
        """Write out any buffered data."""

    def close(self) -> int | None:
        """Close the stream. Return the exit status if it belongs to a command."""
        self.flush()
        return None


class FileStream(Stream):
    """An open file on the simulated machine."""

    def __init__(self, files: Callable[[], FileSystem], path: str, node: Inode, mode: bytes) -> None:
        super().__init__()
        self._files, self._path, self._node = files, path, node
        self._readable = mode[:1] == b"r" or b"+" in mode
        self._writable = mode[:1] != b"r" or b"+" in mode
        self._appends = mode[:1] == b"a"
        self._pending = bytearray()
        self.position = 0 if self._readable or not self._appends else len(node.content)

    def content(self) -> bytearray:
        if not self._readable:
            raise failure("EBADF")
        if self._node.kind == "folder":
            raise failure("EISDIR")
        self.flush()
        return self._node.content

    def write(self, data: bytes) -> None:
        if not self._writable:
            raise failure("EBADF")
        self._pending += data
        if len(self._pending) > BUFFER_SIZE or self.buffering == b"no":
            self.flush()
        elif self.buffering == b"line" and b"\n" in data:
            lines, newline, unfinished = self._pending.rpartition(b"\n")
            self._pending = lines + newline
            self.flush()
            self._pending = unfinished

    def flush(self) -> None:
        if self._pending:
            data, self._pending = bytes(self._pending), bytearray()
            start = len(self._node.content) if self._appends else self.position
            self._files().write_at(self._path, self._node, start, data)
            self.position = start + len(data)

    def seek(self, whence: bytes, offset: int) -> int:
        self.flush()
        position = {b"set": 0, b"cur": self.position, b"end": len(self._node.content)}[whence] + offset
        if position < 0:
            raise failure("EINVAL")
        self.position = position
        return position


class DeviceStream(Stream):
    """A standard stream or a device in /dev. For an endless device, `source(n)` returns the next n bytes."""

    def __init__(
        self, sink: Callable[[bytes], object] | None = None, source: Callable[[int], bytes] | None = None
    ) -> None:
        super().__init__()
        self._sink, self._source = sink, source

    def content(self) -> bytes:
        return b""

    def read(self, count: int | None) -> bytes | None:
        if self._source is None:
            return super().read(count)
        return self._source(BUFFER_SIZE if count is None else min(count, 256 * BUFFER_SIZE))

    def write(self, data: bytes) -> None:
        if self._sink:
            self._sink(data)


class CommandOutput(Stream):
    """The stream of `io.popen(command)`. The command runs concurrently; a read or close waits for it."""

    def __init__(self, task: BackgroundProcess[CommandResult]) -> None:
        super().__init__()
        self._task = task

    def _result(self) -> CommandResult:
        return self._task.wait() or CommandResult(KILLED_STATUS)

    def content(self) -> bytes:
        return self._result().stdout

    def close(self) -> int:
        return self._result().status


class CommandInput(Stream):
    """The stream of `io.popen(command, "w")`. The command runs when the stream is closed."""

    def __init__(self, run: Callable[[bytes], int], count_output: Callable[[int], object]) -> None:
        super().__init__()
        self._run, self._count_output = run, count_output
        self._data = bytearray()

    def write(self, data: bytes) -> None:
        self._count_output(len(data))
        self._data += data

    def close(self) -> int:
        return self._run(bytes(self._data))
