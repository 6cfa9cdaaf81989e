"""Messages on a byte stream: four bytes of length, then MessagePack."""

from typing import Any, Generic, TypeVar

from msgspec import msgpack

_PREFIX = 4

Message = TypeVar("Message")


def frame(message: object) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(_PREFIX) + body


class Unframer(Generic[Message]):
    """Takes a stream in pieces of any size, and gives the messages that are complete."""

    def __init__(self, message_type: Any) -> None:
        self._decoder = msgpack.Decoder(message_type)
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        buffer = self._buffer
        buffer += data
        messages = []
        while len(buffer) >= (end := _PREFIX + int.from_bytes(buffer[:_PREFIX])):
            messages.append(self._decoder.decode(buffer[_PREFIX:end]))
            del buffer[:end]
        return messages
