"""Rewrites Lua 5.3 bytecode so that every `function` expression creates a new function, as in 5.1 and 5.4.

Lua 5.3 reuses the last closure of a prototype if its upvalues are the same, but forgets that closure during a
garbage collection. Whether two functions are equal would therefore differ from one process to the next.

Each prototype is moved into a factory function, which is called in place of the `function` expression. The
prototype gets one more upvalue, which refers to the factory's stack frame and so is never the same twice. A
factory has no line numbers, so it adds no steps.
"""

import struct
from io import BytesIO
from itertools import accumulate

_HEADER_SIZE = 34
_OP_LOADNIL, _OP_CALL, _OP_RETURN, _OP_CLOSURE = 4, 36, 38, 44
_JUMPS = (30, 39, 40, 42)  # These are OP_JMP, OP_FORLOOP, OP_FORPREP and OP_TFORLOOP.
_MAX_JUMP = 2**17 - 1
_MAX_UPVALUES = 255
_CONSTANT_SIZES = {0: 0, 1: 1, 3: 8, 19: 8}  # The keys are type tags. The other constants are strings.
_NO_STRING = b"\0"
_ADDED_UPVALUE = b"(unique)"  # prelude/stack.lua hides the upvalue that has this name.


def without_closure_cache(bytecode: bytes) -> bytes:
    stream = _Dump(bytecode)
    return stream.read(_HEADER_SIZE) + _Function(stream).dump()


class _Dump(BytesIO):
    """Reads the parts of a bytecode dump."""

    def integers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}I", self.read(4 * count))

    def count(self) -> int:
        return self.integers(1)[0]

    def string(self) -> bytes:
        """Return a string together with the bytes that give its size."""
        prefix = self.read(1)
        size = prefix[0]
        if size == 0xFF:
            prefix += self.read(struct.calcsize("N"))
            (size,) = struct.unpack("N", prefix[1:])
        return prefix + self.read(max(size - 1, 0))

    def constant(self) -> bytes:
        tag = self.read(1)
        return tag + (self.read(_CONSTANT_SIZES[tag[0]]) if tag[0] in _CONSTANT_SIZES else self.string())


class _Function:
    """A prototype. The parts that do not change are kept as bytes."""

    def __init__(self, stream: _Dump) -> None:
        self._head = stream.string() + stream.read(11)
        self._code = stream.integers(stream.count())
        self._constants = [stream.constant() for _ in range(stream.count())]
        self._upvalues = [stream.read(2) for _ in range(stream.count())]
        self._children = [_Function(stream) for _ in range(stream.count())]
        self._lines = stream.integers(stream.count())
        self._locals = [(stream.string(), stream.integers(2)) for _ in range(stream.count())]
        self._upvalue_names = [stream.string() for _ in range(stream.count())]

    def dump(self, in_factory: bool = False) -> bytes:
        """Return the prototype, with a call of the factory after each OP_CLOSURE."""
        has_room = len(self._code) + len(self._children) <= _MAX_JUMP
        wrapped = [has_room and len(child._upvalues) < _MAX_UPVALUES for child in self._children]
        needs_call = [word & 0x3F == _OP_CLOSURE and wrapped[word >> 14] for word in self._code]
        moved = list(accumulate((1 + added for added in needs_call), initial=0))  # The new positions.
        code, lines = [], []
        for position, (word, line) in enumerate(zip(self._code, self._lines, strict=True)):
            if word & 0x3F in _JUMPS:
                target = moved[position + 1 + (word >> 14) - _MAX_JUMP]
                word = word & 0x3FFF | (target - moved[position] - 1 + _MAX_JUMP) << 14
            code.append(word)
            lines.append(line)
            if needs_call[position]:  # Lua always creates a closure in the topmost register that is in use.
                code.append(_instruction(_OP_CALL, a=word >> 6 & 0xFF, b=1, c=2))
                lines.append(line)
        upvalues, names = self._upvalues, self._upvalue_names
        if in_factory:
            upvalues = [*(bytes((0, number)) for number in range(len(upvalues))), bytes((1, 1))]
            names = [*names, bytes((len(_ADDED_UPVALUE) + 1,)) + _ADDED_UPVALUE]
        children = zip(self._children, wrapped, strict=True)
        return self._head + _lists(
            _words(code),
            self._constants,
            upvalues,
            [child._dump_factory() if is_wrapped else child.dump() for child, is_wrapped in children],
            _words(lines),
            [name + struct.pack("2I", moved[start], moved[end]) for name, (start, end) in self._locals],
            names,
        )

    def _dump_factory(self) -> bytes:
        """Return a function that passes its own upvalues on to a new closure, and returns that closure."""
        head = _NO_STRING + struct.pack("2I3B", 0, 0, 0, 0, 3)
        code = [
            _instruction(_OP_LOADNIL, a=1),  # The added upvalue must not keep an old value alive.
            _instruction(_OP_CLOSURE, a=0),
            _instruction(_OP_RETURN, a=0, b=2),
        ]
        return head + _lists(_words(code), [], self._upvalues, [self.dump(in_factory=True)], [], [], [])


def _instruction(opcode: int, a: int, b: int = 0, c: int = 0) -> int:
    return opcode | a << 6 | c << 14 | b << 23


def _words(numbers: list[int]) -> list[bytes]:
    return [struct.pack("I", number) for number in numbers]


def _lists(*lists: list[bytes]) -> bytes:
    return b"".join(struct.pack("I", len(items)) + b"".join(items) for items in lists)
