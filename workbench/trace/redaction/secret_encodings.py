"""Replacing values however they are spelt: escaped, in hex, in base64, or cut short."""

import base64
import binascii
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import quote_from_bytes

_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/_-]{8,}={0,2}")
_CUT = re.compile(rb"\xe2\x80\xa6|\.\.\.")
_SHORTEST_PART = 6  # Fewer characters of a value would match by chance.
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


def _base64_cores(value: bytes) -> Iterator[bytes]:
    """The characters that the value alone decides, at each of the three places where it can start."""
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + value)
        core = encoded[(shift * 8 + 5) // 6 : (shift + len(value)) * 8 // 6]
        if len(core) >= _SHORTEST_PART:
            yield core
            yield core.translate(_URL_SAFE)


def decode_base64(run: bytes) -> bytes:
    """What a run of base64 stands for; empty if it is none."""
    try:
        return base64.b64decode(run.rstrip(b"=") + b"==", b"-_") if _BASE64_RUN.fullmatch(run) else b""
    except binascii.Error:
        return b""


class SecretReplacer:
    """Its time does not grow with the number of values: a run may have a token for each job."""

    def __init__(self, placeholders: Mapping[bytes, bytes]) -> None:
        # By spelling: the placeholder spelt likewise, so that a replay which encodes it gives the same text.
        self._table: dict[bytes, tuple[bytes, bytes]] = {v: (p, v) for v, p in placeholders.items()}
        for value, placeholder in placeholders.items():
            for spelt, stand_in in zip(_encodings(value), _encodings(placeholder), strict=False):
                self._table.setdefault(spelt, (stand_in, value))
            for core in _base64_cores(value):
                self._table.setdefault(core, (placeholder, value))
        self._sorted = sorted(self._table)
        self._width = min([4, *map(len, self._table)])
        lengths = defaultdict(set)
        for spelt in self._table:
            lengths[spelt[: self._width]].add(len(spelt))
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
        for start, end, stand_in, _ in self._matches(text):
            pieces += [text[done:start], stand_in]
            done = max(done, end)
        return b"".join([*pieces, text[done:]])

    def _matches(self, text: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
        """Start, end, stand-in and value. Matches may overlap, but none lies inside another."""
        width, lengths, done = self._width, self._lengths, 0
        for start in [at for at in range(len(text) - width + 1) if text[at : at + width] in lengths]:
            match = self._whole(text, start) or self._cut_short(text, start)
            if match and start + match[0] > done:
                done = start + match[0]
                yield start, done, match[1], match[2]

    def _whole(self, text: bytes, start: int) -> tuple[int, bytes, bytes] | None:
        for length in self._lengths[text[start : start + self._width]]:
            spelt = text[start : start + length]
            if len(spelt) == length and spelt in self._table:
                inside_word = (
                    text[start - 1 : start].isalnum() or text[start + length : start + length + 1].isalnum()
                )
                if length >= _SHORTEST_PART or not inside_word:
                    return length, *self._table[spelt]
        return None

    def _cut_short(self, text: bytes, start: int) -> tuple[int, bytes, bytes] | None:
        cut = _CUT.search(text, start, start + self._lengths[text[start : start + self._width]][0] + 4)
        part = text[start : cut.start()].removesuffix(b'"') if cut else b""
        after = bisect_left(self._sorted, part)
        if (
            len(part) < _SHORTEST_PART
            or after == len(self._sorted)
            or not self._sorted[after].startswith(part)
        ):
            return None
        stand_in, value = self._table[self._sorted[after]]
        return len(part), stand_in[: max(len(part), len(stand_in.rstrip(b"x")))], value
