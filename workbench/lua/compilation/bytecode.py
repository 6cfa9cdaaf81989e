"""Reads what `string.dump` wrote in Lua 5.1, 5.3 or 5.4, and makes two small changes to it."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from workbench.trace.model import LuaVersion

_HEADER_SIZE = {"5.1": 12, "5.3": 34, "5.4": 32}
_TAIL_CALL = {"5.1": 29, "5.3": 37, "5.4": 69}  # In each, the plain call is the opcode before it.
_BOOLEAN, _STRINGS, _NUMBERS = 1, (4, 20), (3, 19)


class Prototype(NamedTuple):
    """Where one function's instructions and line numbers are in the bytecode."""

    code_at: int
    lines_at: int
    lines: tuple[int, ...]  # One for each instruction.


class _Reader:
    def __init__(self, bytecode: bytes, version: LuaVersion) -> None:
        self._data = bytecode
        self._version = version
        self._at = _HEADER_SIZE[version]
        self.prototypes: list[Prototype] = []

    def _fixed(self, layout: str) -> int:
        value: int = struct.unpack_from(layout, self._data, self._at)[0]
        self._at += struct.calcsize(layout)
        return value

    def _int(self) -> int:
        if self._version != "5.4":
            return self._fixed("i")
        value = 0
        while (byte := self._fixed("B")) < 0x80:
            value = value << 7 | byte
        return value << 7 | byte & 0x7F

    def _skip(self, size: int) -> None:
        self._at += size

    def _skip_string(self) -> None:
        if self._version == "5.1":
            self._skip(self._fixed("N"))
            return
        size = self._int() if self._version == "5.4" else self._fixed("B")
        if size == 0xFF and self._version == "5.3":
            size = self._fixed("N")
        self._skip(max(size - 1, 0))

    def _skip_constant(self) -> None:
        kind = self._fixed("B")
        if kind in _STRINGS:
            self._skip_string()
        elif kind in _NUMBERS:
            self._skip(8)
        elif kind == _BOOLEAN and self._version != "5.4":
            self._skip(1)

    def _lines(self, line: int) -> tuple[int, tuple[int, ...]]:
        size, start = self._int(), self._at
        if self._version != "5.4":
            self._skip(4 * size)
            return start, struct.unpack_from(f"{size}i", self._data, start)
        self._skip(size)
        absolute = dict((self._int(), self._int()) for _ in range(self._int()))  # noqa: C402
        lines = []
        for index, delta in enumerate(struct.unpack_from(f"{size}b", self._data, start)):
            line = absolute.get(index, line + delta)
            lines.append(line)
        return start, tuple(lines)

    def read_function(self) -> None:
        self._skip_string()
        first_line, _ = self._int(), self._int()
        self._skip(4 if self._version == "5.1" else 3)
        instructions, code_at = self._int(), self._at
        self._skip(4 * instructions)
        for _ in range(self._int()):
            self._skip_constant()
        if self._version != "5.1":
            self._skip(self._int() * (2 if self._version == "5.3" else 3))
        for _ in range(self._int()):
            self.read_function()
        self.prototypes.append(Prototype(code_at, *self._lines(first_line)))
        for _ in range(self._int()):
            self._skip_string()
            self._int()
            self._int()
        for _ in range(self._int()):
            self._skip_string()


def prototypes(bytecode: bytes, version: LuaVersion) -> list[Prototype]:
    reader = _Reader(bytecode, version)
    reader.read_function()
    return reader.prototypes


@lru_cache(maxsize=32)  # The explorer asks after every run.
def runnable_lines(bytecode: bytes, version: LuaVersion) -> frozenset[int]:
    """Without the return that ends each function, which an explicit one leaves unreachable."""
    lines: set[int] = set()
    for prototype in prototypes(bytecode, version):
        # Lua 5.4 begins a chunk with an instruction at line 1 that the line hook never sees.
        prepares_varargs = version == "5.4" and bytecode[prototype.code_at] & 0x7F == 81
        lines.update(prototype.lines[prepares_varargs:-1])
    return frozenset(lines)


def without_lines(bytecode: bytes, version: LuaVersion) -> bytes:
    """What stripping does to line numbers, for Lua 5.1, which cannot strip."""
    data = bytearray(bytecode)
    for _, start, lines in prototypes(bytecode, version):
        data[start : start + 4 * len(lines)] = b"\xff" * (4 * len(lines))
    return bytes(data)


def without_tail_calls(bytecode: bytes, version: LuaVersion, parenthesized: bytes) -> bytes:
    """Turn some tail calls into ordinary calls, whose results the next instruction returns.

    `parenthesized` is the same chunk, compiled with parentheses around those calls. It has an ordinary call
    in place of each, but cannot be run instead, because parentheses drop all results except the first.
    """
    data = bytearray(bytecode)
    opcode_mask, operands_kept = (0x7F, 0x00FF7FFF) if version == "5.4" else (0x3F, 0xFFFFFFFF)
    tail_call = _TAIL_CALL[version]
    pairs = zip(_instructions(bytecode, version), _instructions(parenthesized, version), strict=False)
    for (offset, instruction), (_, other) in pairs:
        if instruction & opcode_mask == tail_call and other & opcode_mask == tail_call - 1:
            struct.pack_into("I", data, offset, (instruction - 1) & operands_kept)
    return bytes(data)


def _instructions(bytecode: bytes, version: LuaVersion) -> Iterator[tuple[int, int]]:
    """Yield the offset and the value of every instruction."""
    for code_at, _, lines in prototypes(bytecode, version):
        yield from zip(count(code_at, 4), struct.unpack_from(f"{len(lines)}I", bytecode, code_at))
