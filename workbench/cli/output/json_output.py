"""Streams one JSON object to standard output."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import msgspec

# JSON allows these characters in a string, but a terminal would interpret them. In a log of GitHub
# Actions, `##[` starts a command.
_TERMINAL_CONTROLS = re.compile(rb"#(?=#\[)|\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_ITEMS_PER_WRITE = 1000


class JsonObjectWriter:
    """Writes the keys of one object as they become known, so that a long run is not buffered."""

    def __init__(self) -> None:
        self._stream = sys.stdout.buffer
        self._keys: list[str] = []
        self._in_list = self._has_items = False

    def add(self, data: Mapping[str, object]) -> None:
        """Write the keys that have not been written yet. An iterator is written as a list."""
        for key, value in data.items():
            if key in self._keys:
                continue
            if isinstance(value, Iterator):
                self.begin_list(key)
                self.extend(value)
            else:
                self._begin_key(key)
                self._write(_encode(value))

    def begin_list(self, key: str) -> None:
        """Start a list, which `extend` adds to until the next key is written."""
        self._begin_key(key)
        self._write(b"[")
        self._in_list, self._has_items = True, False

    def extend(self, items: Iterable[object]) -> None:
        items = iter(items)
        while batch := list(islice(items, _ITEMS_PER_WRITE)):
            self._write(b"," * self._has_items + _encode(batch)[1:-1])
            self._has_items = True
        self._stream.flush()

    def end(self) -> None:
        self._write(b"]" * self._in_list + b"}\n")

    def _begin_key(self, key: str) -> None:
        self._write(b"]" * self._in_list + (b"," if self._keys else b"{") + _encode(key) + b":")
        self._keys.append(key)
        self._in_list = False

    def _write(self, data: bytes) -> None:
        """With PYTHONUNBUFFERED, the stream writes only a part of the data if a signal interrupts it."""
        while data:
            data = data[self._stream.write(data) :]


def print_json(data: Mapping[str, object]) -> None:
    output = JsonObjectWriter()
    output.add(data)
    output.end()


def _encode(value: object) -> bytes:
    encoded = msgspec.json.encode(value, enc_hook=_path_text)
    return _TERMINAL_CONTROLS.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded)


def _path_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
