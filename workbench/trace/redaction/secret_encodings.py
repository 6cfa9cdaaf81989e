"""Replaces secrets in any encoding: escaped, in hex, in base64, or truncated."""

import base64
import binascii
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote_from_bytes

_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/_-]{8,}={0,2}")
_ELLIPSIS = re.compile(rb"\xe2\x80\xa6|\.\.\.")
_MIN_MATCH_LENGTH = 6  # Fewer characters of a value would match by chance.
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_WORD_BEFORE, _WORD_AFTER = re.compile(rb"\w*\Z"), re.compile(rb"\w*")
_MAX_SEARCH_PREFIXES = 100  # With more prefixes than this, a regular expression is slower than a lookup.


class TextEdit(NamedTuple):
    """The replacement for a range of bytes."""

    start: int
    end: int
    new: bytes


def apply_edits(text: bytes, edits: Iterable[TextEdit]) -> bytes:
    """Apply edits that are in the order of the text. They may overlap."""
    pieces, done = [], 0
    for start, end, new in edits:
        pieces += [text[done:start], new]
        done = max(done, end)
    return b"".join([*pieces, text[done:]])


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

    def __init__(
        self, placeholders: Mapping[bytes, bytes], names: Container[bytes] = (), marked: Container[bytes] = ()
    ) -> None:
        """A secret stays where it is only a part of one of the `names`, unless the user `marked` it."""
        self._names, self._marked = names, marked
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
        has_few = len(lengths) <= _MAX_SEARCH_PREFIXES
        self._prefixes = re.compile(b"|".join(map(re.escape, lengths)) or b"(?!)") if has_few else None

    def values_in(self, text: bytes) -> list[bytes]:
        return [value for _, _, _, value in self._matches(text)]

    def replace(self, text: bytes) -> bytes:
        edits = self.edits(text)
        return apply_edits(text, edits) if edits else text

    def edits(self, text: bytes) -> list[TextEdit]:
        if not self._table or not (edits := self._plain_edits(text)):
            return []
        encoded = [edit for run in _BASE64_RUN.finditer(text) if (edit := self._base64_edit(run))]
        if not encoded:
            return edits
        blanked = apply_edits(text, (TextEdit(start, end, bytes(end - start)) for start, end, _ in encoded))
        return sorted(encoded + self._plain_edits(blanked))

    def _base64_edit(self, match: re.Match[bytes]) -> TextEdit | None:
        run = match[0]
        plain = decode_base64(run)
        if (run in self._table and self._table[run][1] == run) or not (edits := self._plain_edits(plain)):
            return None
        encoded = base64.b64encode(apply_edits(plain, edits), b"-_" if b"-" in run or b"_" in run else None)
        return TextEdit(*match.span(), encoded if len(run) % 4 == 0 else encoded.rstrip(b"="))

    def _plain_edits(self, text: bytes) -> list[TextEdit]:
        return [TextEdit(start, end, replacement) for start, end, replacement, _ in self._matches(text)]

    def _matches(self, text: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
        """Yield the start, end, replacement and secret of each match. Matches may overlap but never nest."""
        done = 0
        for start in self._possible_starts(text):
            match = self._match_whole(text, start) or self._match_truncated(text, start)
            if match and start + match[0] > done:
                done = start + match[0]
                yield start, done, match[1], match[2]

    def _possible_starts(self, text: bytes) -> list[int]:
        if self._prefixes is None:
            width, lengths = self._width, self._lengths
            return [at for at in range(len(text) - width + 1) if text[at : at + width] in lengths]
        starts: list[int] = []
        while match := self._prefixes.search(text, starts[-1] + 1 if starts else 0):
            starts.append(match.start())
        return starts

    def _match_whole(self, text: bytes, start: int) -> tuple[int, bytes, bytes] | None:
        for length in self._lengths[text[start : start + self._width]]:
            encoded_value = text[start : start + length]
            if len(encoded_value) == length and encoded_value in self._table:
                replacement, value = self._table[encoded_value]
                if not self._is_part_of_word(text, start, start + length, value):
                    return length, replacement, value
        return None

    def _is_part_of_word(self, text: bytes, start: int, end: int, value: bytes) -> bool:
        """Return whether the match is only a part of a name, or is short and inside any other word."""
        before, after = _WORD_BEFORE.search(text, max(start - 80, 0), start), _WORD_AFTER.match(text, end)
        assert before and after
        if not (before[0] or after[0]):
            return False
        if value not in self._marked and text[before.start() : after.end()] in self._names:
            return True
        # The letter of an option or an escape, as in "-pabcd" or "\nabcd", does not start a word.
        follows_letter = before[0][-1:].isalnum() and text[max(start - 2, 0) : start - 1] not in (b"-", b"\\")
        return end - start < _MIN_MATCH_LENGTH and (follows_letter or after[0][:1].isalnum())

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
