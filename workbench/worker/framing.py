"""Messages over a pair of pipes. Each message is four bytes of length followed by MessagePack."""

import os
import select
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import msgpack

_PREFIX_BYTES = 4
_READ_BYTES = 1 << 18  # Small enough that the window can handle user input between two reads.

Incoming = TypeVar("Incoming")


class Channel(Generic[Incoming]):
    """One end of a connection between two processes.

    A child blocks while it writes, so it cannot run ahead of its parent. A parent passes `blocking=False`,
    because its child may be too busy to read. Data that does not fit into the pipe then waits in `unsent`.
    """

    def __init__(self, reading: int, writing: int, incoming_type: Any, *, blocking: bool = True) -> None:
        self.reading = reading
        self.writing = writing
        self.unsent = bytearray()
        self._received = bytearray()
        self._decoder = msgpack.Decoder(incoming_type)
        self._blocking = blocking
        os.set_blocking(writing, blocking)

    def __iter__(self) -> Iterator[Incoming]:
        """Yield each message as it arrives. Raises EOFError when the other end has closed."""
        while True:
            yield from self.receive()

    def fileno(self) -> int:
        return self.reading

    def send(self, message: object) -> None:
        body = msgpack.encode(message)
        self.unsent += len(body).to_bytes(_PREFIX_BYTES) + body
        self.flush()

    def flush(self) -> None:
        """Write as much of `unsent` as the pipe accepts."""
        try:
            while self.unsent:
                del self.unsent[: os.write(self.writing, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()
            if self._blocking:  # A parent goes on to read the child's last messages, and then gets EOFError.
                raise

    def receive(self, timeout_s: float | None = None) -> list[Incoming]:
        """Return the messages that have arrived. Without a timeout, wait until there is at least one."""
        while True:
            messages = self.read() if wait_for_input([self], timeout_s) else []
            if messages or timeout_s is not None:
                return messages

    def read(self) -> list[Incoming]:
        """Read once, and return the complete messages. Raises EOFError when the other end has closed."""
        if not (data := os.read(self.reading, _READ_BYTES)):
            raise EOFError
        buffer = self._received
        buffer += data
        messages = []
        while len(buffer) >= (end := _PREFIX_BYTES + int.from_bytes(buffer[:_PREFIX_BYTES])):
            messages.append(self._decoder.decode(buffer[_PREFIX_BYTES:end]))
            del buffer[:end]
        return messages


def wait_for_input(channels: Sequence[Channel[Any]], timeout_s: float | None = None) -> list[Channel[Any]]:
    """Return the channels that can be read. It also writes unsent data, and may then return early."""
    writers = {channel.writing: channel for channel in channels if channel.unsent}
    readable, writable, _ = select.select(channels, list(writers), [], timeout_s)
    for descriptor in writable:
        writers[descriptor].flush()
    return readable
