"""Parses and patches the bytecode that `string.dump` produces in Lua 5.1, 5.3 and 5.4."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from workbench.trace.model import LuaVersion

_HEADER_SIZE = {"5.1": 12, "5.3": 34, "5.4": 32}
_OP_TAILCALL = {"5.1": 29, "5.3": 37, "5.4": 69}  # OP_CALL is always one less than OP_TAILCALL.
_BOOLEAN, _STRINGS, _NUMBERS = 1, (4, 20), (3, 19)  # These are the type tags of constants.


class Prototype(NamedTuple):
    """Where one function's instructions and line numbers are in the bytecode."""

    code_offset: int
    lines_offset: int
    lines: tuple[int, ...]  # The line number of each instruction.


class _Reader:
    """Walks through a bytecode dump and collects the prototypes of all its functions."""

    def __init__(self, bytecode: bytes, version: LuaVersion) -> None:
        self._data = bytecode
        self._version = version
        self._offset = _HEADER_SIZE[version]
        self.prototypes: list[Prototype] = []

    def _unpack(self, layout: str) -> int:
        value: int = struct.unpack_from(layout, self._data, self._offset)[0]
        self._offset += struct.calcsize(layout)
        return value

    def _read_int(self) -> int:
        if self._version != "5.4":
            return self._unpack("i")
        value = 0
        while (byte := self._unpack("B")) < 0x80:
            value = value << 7 | byte
        return value << 7 | byte & 0x7F

    def _skip(self, size: int) -> None:
        self._offset += size

    def _skip_string(self) -> None:
        if self._version == "5.1":
            self._skip(self._unpack("N"))
            return
        size = self._read_int() if self._version == "5.4" else self._unpack("B")
        if size == 0xFF and self._version == "5.3":
            size = self._unpack("N")
        self._skip(max(size - 1, 0))

    def _skip_constant(self) -> None:
        kind = self._unpack("B")
        if kind in _STRINGS:
            self._skip_string()
        elif kind in _NUMBERS:
            self._skip(8)
        elif kind == _BOOLEAN and self._version != "5.4":
            self._skip(1)

    def _read_lines(self, line: int) -> tuple[int, tuple[int, ...]]:
        size, start = self._read_int(), self._offset
        if self._version != "5.4":
            self._skip(4 * size)
            return start, struct.unpack_from(f"{size}i", self._data, start)
        self._skip(size)
        absolute = dict((self._read_int(), self._read_int()) for _ in range(self._read_int()))  # noqa: C402
        lines = []
        for index, delta in enumerate(struct.unpack_from(f"{size}b", self._data, start)):
            line = absolute.get(index, line + delta)
            lines.append(line)
        return start, tuple(lines)

    def read_function(self) -> None:
        self._skip_string()
        first_line, _ = self._read_int(), self._read_int()
        self._skip(4 if self._version == "5.1" else 3)
        instructions, code_offset = self._read_int(), self._offset
        self._skip(4 * instructions)
        for _ in range(self._read_int()):
            self._skip_constant()
        if self._version != "5.1":
            self._skip(self._read_int() * (2 if self._version == "5.3" else 3))
        for _ in range(self._read_int()):
            self.read_function()
        self.prototypes.append(Prototype(code_offset, *self._read_lines(first_line)))
        for _ in range(self._read_int()):
            self._skip_string()
            self._read_int()
            self._read_int()
        for _ in range(self._read_int()):
            self._skip_string()


def prototypes(bytecode: bytes, version: LuaVersion) -> list[Prototype]:
    reader = _Reader(bytecode, version)
    reader.read_function()
    return reader.prototypes


@lru_cache(maxsize=32)  # The explorer calls this after every run.
def runnable_lines(bytecode: bytes, version: LuaVersion) -> frozenset[int]:
    """Return the lines that have instructions.

    The implicit return at the end of each function is left out, because an explicit `return` makes it
    unreachable.
    """
    lines: set[int] = set()
    for prototype in prototypes(bytecode, version):
        # Lua 5.4 begins a chunk with an instruction at line 1 that the line hook never sees.
        prepares_varargs = version == "5.4" and bytecode[prototype.code_offset] & 0x7F == 81
        lines.update(prototype.lines[prepares_varargs:-1])
    return frozenset(lines)


def without_lines(bytecode: bytes, version: LuaVersion) -> bytes:
    """Remove the line numbers. This is for Lua 5.1, whose `string.dump` cannot strip debug information."""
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
    opcode_mask, kept_bits = (0x7F, 0x00FF7FFF) if version == "5.4" else (0x3F, 0xFFFFFFFF)
    tail_call = _OP_TAILCALL[version]
    pairs = zip(_instructions(bytecode, version), _instructions(parenthesized, version), strict=False)
    for (offset, instruction), (_, other) in pairs:
        if instruction & opcode_mask == tail_call and other & opcode_mask == tail_call - 1:
            struct.pack_into("I", data, offset, (instruction - 1) & kept_bits)
    return bytes(data)


def _instructions(bytecode: bytes, version: LuaVersion) -> Iterator[tuple[int, int]]:
    """Yield the offset and the value of every instruction."""
    for code_offset, _, lines in prototypes(bytecode, version):
        yield from zip(count(code_offset, 4), struct.unpack_from(f"{len(lines)}I", bytecode, code_offset))
