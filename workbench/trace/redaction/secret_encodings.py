"""Replaces secrets in any encoding: escaped, in hex, in base64, or truncated."""

import base64
import binascii
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import quote_from_bytes

_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/_-]{8,}={0,2}")
_ELLIPSIS = re.compile(rb"\xe2\x80\xa6|\.\.\.")
_MIN_MATCH_LENGTH = 6  # Fewer characters of a value would match by chance.
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def _encodings(value: bytes) -> Iterator[bytes]:
    yield value
    text = value.decode("utf-8", "backslashreplace")
    yield text.encode()
    lua = json.dumps(value.decode("utf-8", "surrogateescape"), ensure_ascii=False)[1:-1]
    yield lua.encode(errors="backslashreplace").replace(b"\\u00", b"\\x").replace(b"\\udc", b"\\x")
    yield json.dumps(text)[1:-1].encode()
    yield json.dumps(text, ensure_ascii=False)[1:-1].encode()
    yield value.replace(b"/", b"\\/")
    yield value.replace(b".", b"\\.")  # In a stub's regular expression.
    for quote in (b"''", b"\\'", b"'\\''"):
        yield value.replace(b"'", quote)
    yield quote_from_bytes(value, safe="").encode()
    if len(value) >= 4:
        for digits in (value.hex(), value.hex(" "), value.hex(":")):
            yield digits.encode()
            yield digits.upper().encode()


def _base64_fragments(value: bytes) -> Iterator[bytes]:
    """Yield the base64 characters that depend only on the value, for each of its three alignments."""
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + value)
        fragment = encoded[(shift * 8 + 5) // 6 : (shift + len(value)) * 8 // 6]
        if len(fragment) >= _MIN_MATCH_LENGTH:
            yield fragment
            yield fragment.translate(_URL_SAFE)


def decode_base64(run: bytes) -> bytes:
    """Decode base64 text, or return b"" if it is not valid base64."""
    try:
        return base64.b64decode(run.rstrip(b"=") + b"==", b"-_") if _BASE64_RUN.fullmatch(run) else b""
    except binascii.Error:
        return b""


class SecretReplacer:
    """Replaces secrets with placeholders. Its speed does not depend on their number, which can be large."""

    def __init__(self, placeholders: Mapping[bytes, bytes]) -> None:
        # Maps each encoded secret to its placeholder in the same encoding, which is what a replay produces.
        self._table: dict[bytes, tuple[bytes, bytes]] = {v: (p, v) for v, p in placeholders.items()}
        for value, placeholder in placeholders.items():
            for encoded_value, replacement in zip(_encodings(value), _encodings(placeholder), strict=False):
                self._table.setdefault(encoded_value, (replacement, value))
            for fragment in _base64_fragments(value):
                self._table.setdefault(fragment, (placeholder, value))
        self._sorted = sorted(self._table)
        self._width = min([4, *map(len, self._table)])
        lengths = defaultdict(set)
        for encoded_value in self._table:
            lengths[encoded_value[: self._width]].add(len(encoded_value))
        self._lengths = {start: sorted(sizes, reverse=True) for start, sizes in lengths.items()}

    def values_in(self, text: bytes) -> list[bytes]:
        return [value for _, _, _, value in self._matches(text)]

    def replace(self, text: bytes) -> bytes:
        if not any(self._matches(text)):
            return text
        return self._replace_plain(_BASE64_RUN.sub(self._replace_in_base64, text))

    def _replace_in_base64(self, match: re.Match[bytes]) -> bytes:
        run = match[0]
        plain = decode_base64(run)
        hidden = self._replace_plain(plain)
        if hidden == plain or (run in self._table and self._table[run][1] == run):
            return run
        encoded = base64.b64encode(hidden, b"-_" if b"-" in run or b"_" in run else None)
        return encoded if len(run) % 4 == 0 else encoded.rstrip(b"=")

    def _replace_plain(self, text: bytes) -> bytes:
        pieces, done = [], 0
        for start, end, replacement, _ in self._matches(text):
            pieces += [text[done:start], replacement]
            done = max(done, end)
        return b"".join([*pieces, text[done:]])

    def _matches(self, text: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
        """Yield the start, end, replacement and secret of each match. Matches may overlap but never nest."""
        width, lengths, done = self._width, self._lengths, 0
        for start in [at for at in range(len(text) - width + 1) if text[at : at + width] in lengths]:
            match = self._match_whole(text, start) or self._match_truncated(text, start)
            if match and start + match[0] > done:
                done = start + match[0]
                yield start, done, match[1], match[2]

    def _match_whole(self, text: bytes, start: int) -> tuple[int, bytes, bytes] | None:
        for length in self._lengths[text[start : start + self._width]]:
            encoded_value = text[start : start + length]
            if len(encoded_value) == length and encoded_value in self._table:
                inside_word = (
                    text[start - 1 : start].isalnum() or text[start + length : start + length + 1].isalnum()
                )
                if length >= _MIN_MATCH_LENGTH or not inside_word:
                    return length, *self._table[encoded_value]
        return None

    def _match_truncated(self, text: bytes, start: int) -> tuple[int, bytes, bytes] | None:
        ellipsis = _ELLIPSIS.search(
            text, start, start + self._lengths[text[start : start + self._width]][0] + 4
        )
        part = text[start : ellipsis.start()].removesuffix(b'"') if ellipsis else b""
        after = bisect_left(self._sorted, part)
        if (
            len(part) < _MIN_MATCH_LENGTH
            or after == len(self._sorted)
            or not self._sorted[after].startswith(part)
        ):
            return None
        replacement, value = self._table[self._sorted[after]]
        return len(part), replacement[: max(len(part), len(replacement.rstrip(b"x")))], value
