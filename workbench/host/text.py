"""Scripts deal in bytes; commands and events, in text."""


def decode(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
