"""Values on their way between Python and Lua."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, Self

from msgspec import Struct

from workbench.lua.runtime.errors import BadArgument
from workbench.trace.model import LuaVersion

_INT_MIN = -(2**31)


def c_string_text(data: bytes) -> str:
    """What C prints of a string, fit for an event: bytes that are no text are spelled \\xNN."""
    return data.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def format_number(number: float, version: LuaVersion) -> str:
    """As `tostring` gives it."""
    if isinstance(number, int) and version != "5.1":
        return str(number)
    text = "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:.14g}"
    return f"{text}.0" if version != "5.1" and text.lstrip("-").isdigit() else text


class ValueReader(Protocol):
    """What a `LuaValue` needs from the interpreter that it belongs to."""

    version: LuaVersion

    def type_of(self, value: object) -> str: ...

    def to_number(self, text: bytes) -> float | None: ...

    def flatten(self, table: object, protected_too: bool = False) -> list[tuple[object, object]] | None: ...


class Proxy(Struct, frozen=True, eq=False):
    """An empty table whose metatable asks Python for each name.

    `get` gives any value that can be an argument, another proxy too. Without `set`, an assignment only
    shadows the name. Both may raise `ScriptError` or `BadArgument`. `keys` is for the debugger and for
    snapshots, so `get` must have no side effect for the names that it lists.
    """

    get: Callable[[str], object]
    set: "Callable[[str, LuaValue], object] | None" = None
    keys: Callable[[], Iterable[str]] = tuple

    @classmethod
    def read_only(cls, values: Mapping[str, object]) -> Self:
        """One that is read only."""
        return cls(values.get, keys=values.keys)


class LuaValue(Struct, frozen=True):
    """A value that a script gave, read as the functions of Lua's C interface read it."""

    raw: object
    reader: ValueReader

    @property
    def type(self) -> str:
        return self.reader.type_of(self.raw)

    @property
    def truthy(self) -> bool:
        return self.raw is not None and self.raw is not False

    @property
    def number(self) -> float | None:
        """A number, or a string that Lua reads as one."""
        raw = self.raw
        if isinstance(raw, bytes):
            raw = self.reader.to_number(raw)
        return raw if isinstance(raw, int | float) and not isinstance(raw, bool) else None

    @property
    def integer(self) -> int:
        """The number as C cuts it to an `int` on x86-64; 0 if it is none."""
        number = self.number or 0
        return int(number) if _INT_MIN - 1 < number < -_INT_MIN else _INT_MIN

    @property
    def data(self) -> bytes | None:
        """A string, or a number as Lua prints it."""
        if isinstance(self.raw, bytes):
            return self.raw
        number = self.number
        return None if number is None else format_number(number, self.reader.version).encode()

    @property
    def text(self) -> str | None:
        """`data` as C's string functions see it."""
        data = self.data
        return None if data is None else c_string_text(data)

    def check_text(self, position: int) -> str:
        """As `luaL_checkstring`. The value that is assigned to a proxy is argument 3."""
        if (text := self.text) is None:
            raise BadArgument(position, f"string expected, got {self.type}")
        return text

    def check_number(self, position: int) -> float:
        if (number := self.number) is None:
            raise BadArgument(position, f"number expected, got {self.type}")
        return number

    def items(self) -> "list[tuple[LuaValue, LuaValue]]":
        """A table's entries in the order of `next`; none for any other value."""
        entries = self.reader.flatten(self.raw, protected_too=True) if self.type == "table" else None
        return [(LuaValue(k, self.reader), LuaValue(v, self.reader)) for k, v in entries or ()]
