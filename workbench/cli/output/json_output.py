"""One JSON object on standard output, written piece by piece."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import msgspec

# What JSON allows in a string, but a terminal acts on.
_RAW_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_ITEMS_PER_WRITE = 1000


class JsonObjectWriter:
    """Writes the keys of one object as they become known, so that a long run is not buffered."""

    def __init__(self) -> None:
        self._stream = sys.stdout.buffer
        self._keys: list[str] = []
        self._in_list = self._has_items = False

    def add(self, data: Mapping[str, object]) -> None:
        """Those keys that it still lacks. Values that are iterators are written as lists."""
        for key, value in data.items():
            if key in self._keys:
                continue
            if isinstance(value, Iterator):
                self.begin_list(key)
                self.extend(value)
            else:
                self._begin(key)
                self._stream.write(_encoded(value))

    def begin_list(self, key: str) -> None:
        """It stays open for `extend` until the next key."""
        self._begin(key)
        self._stream.write(b"[")
        self._in_list, self._has_items = True, False

    def extend(self, items: Iterable[object]) -> None:
        items = iter(items)
        while piece := list(islice(items, _ITEMS_PER_WRITE)):
            self._stream.write(b"," * self._has_items + _encoded(piece)[1:-1])
            self._has_items = True
        self._stream.flush()

    def end(self) -> None:
        self._stream.write(b"]" * self._in_list + b"}\n")

    def _begin(self, key: str) -> None:
        self._stream.write(b"]" * self._in_list + (b"," if self._keys else b"{") + _encoded(key) + b":")
        self._keys.append(key)
        self._in_list = False


def print_json(data: Mapping[str, object]) -> None:
    output = JsonObjectWriter()
    output.add(data)
    output.end()


def _encoded(value: object) -> bytes:
    encoded = msgspec.json.encode(value, enc_hook=_path_text)
    return _RAW_IN_JSON.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded)


def _path_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
