"""Lossless conversion between the bytes of Lua strings and the text that commands use."""


def decode(data: bytes) -> str:
    """Decode bytes so that `encode` restores them, even if they are not valid UTF-8."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
