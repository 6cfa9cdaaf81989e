"""Scripts deal in bytes; commands and events, in text."""


def decode(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(value: str | bytes | bytearray) -> str:
    """Text that can be stored and shown, with \\xNN for bytes that are not UTF-8."""
    return (encode(value) if isinstance(value, str) else value).decode("utf-8", "backslashreplace")
