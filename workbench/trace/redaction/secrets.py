"""Finds the secrets in a trace, and assigns a placeholder to each."""

import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from workbench.trace.model import Trace
from workbench.trace.redaction import secret_patterns as rules
from workbench.trace.redaction.secret_encodings import SecretReplacer, decode_base64
from workbench.trace.redaction.text_fields import TextInventory, as_bytes

PLACEHOLDER = re.compile(rb"REDACTED(\d{1,9})x*")
_ELLIPSIS = "…".encode()


class Secret(Struct, frozen=True):
    """A value to redact, its placeholder, and the reason why it is considered a secret."""

    value: bytes
    # It is alphanumeric and as long as the value, so that a replayed script handles it in the same way.
    placeholder: str
    why: str


def find_secrets(trace: Trace, marked: Iterable[str] = ()) -> list[Secret]:
    """Return the secrets in a stable order. The `marked` ones come last, so adding one renumbers none."""
    texts = TextInventory(trace)
    found: dict[bytes, str] = {}
    for value, why in _candidates(texts):
        found.setdefault(value, why)
    found = _without_copies(found)
    for text in filter(None, marked):
        found.setdefault(as_bytes(text), "marked by you")
    taken = PLACEHOLDER.findall(b"\n".join(map(as_bytes, texts.counts)))
    return [
        Secret(value, f"REDACTED{number}".ljust(min(len(value), 4096), "x"), why)
        for number, (value, why) in enumerate(found.items(), max(map(int, taken), default=0) + 1)
    ]


def _candidates(texts: TextInventory) -> rules.SecretMatches:
    for name, content in texts.files:
        yield from rules.in_file(name, content)
    for name, text in texts.strings:
        yield from rules.under_key(as_bytes(name), as_bytes(text).removeprefix(b'"').removesuffix(b'"'))
    contents = {content for _, content in texts.files}
    yield from rules.in_text(b"\n".join(text for text in map(as_bytes, texts.counts) if text not in contents))


def _without_copies(found: dict[bytes, str]) -> dict[bytes, str]:
    """Drop the hex, base64 and truncated copies of a secret, because they must share its placeholder."""
    replacer = SecretReplacer({value: b"?" for value in found if _ELLIPSIS not in value})

    def is_copy(value: bytes) -> bool:
        if _ELLIPSIS in value:
            return replacer.replace(value).startswith(b"?")
        plain = decode_base64(value)
        with suppress(ValueError):
            plain = bytes.fromhex(value.decode())
        return bool(replacer.values_in(plain))

    return {value: why for value, why in found.items() if not is_copy(value)}
