"""The types that represent values passed between Python and Lua."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Protocol, Self

from msgspec import Struct

from workbench.lua.runtime.errors import BadArgument
from workbench.trace.model import LuaVersion

_INT_MIN = -(2**31)


def c_string_text(data: bytes) -> str:
    """Decode a string as C would print it: up to the first NUL. Invalid UTF-8 bytes become \\xNN."""
    return data.partition(b"\0")[0].decode("utf-8", "backslashreplace")


def format_number(number: float, version: LuaVersion) -> str:
    """Format a number as Lua's `tostring` does."""
    if isinstance(number, int) and version != "5.1":
        return str(number)
    text = "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:.14g}"
    return f"{text}.0" if version != "5.1" and text.lstrip("-").isdigit() else text


class ValueReader(Protocol):
    """What a `LuaValue` needs from the interpreter that it belongs to."""

    version: LuaVersion

    def type_of(self, value: object) -> str: ...

    def to_number(self, text: bytes) -> float | None: ...

    def flatten(self, table: object, include_protected: bool = ...) -> list[tuple[object, object]] | None: ...


class Proxy(Struct, frozen=True, eq=False):
    """A value that Lua sees as an empty table whose metatable fetches each field from Python.

    `get` may return anything that can be a hook argument, including another proxy. Without `set`, an
    assignment only shadows the field in Lua. Both may raise `ScriptError` or `BadArgument`. The debugger and
    snapshots read every field that `keys` lists, so `get` must have no side effects for those.
    `before_read` is called only when the script itself reads a field.
    """

    get: Callable[[str], object]
    set: "Callable[[str, LuaValue], object] | None" = None
    keys: Callable[[], Iterable[str]] = tuple
    before_read: Callable[[str], object] | None = None

    @classmethod
    def read_only(cls, values: Mapping[str, object]) -> Self:
        return cls(values.get, keys=values.keys)

    def without(self, names: Collection[str]) -> "Proxy":
        """Return a proxy in which these fields read as nil."""
        return Proxy(
            lambda name: None if name in names else self.get(name),
            self.set,
            lambda: (name for name in self.keys() if name not in names),
            self.before_read,
        )


class LargeRecord(Struct, frozen=True, eq=False):
    """A record argument that many calls receive, and that has one large field of strings and integers.

    That field is only built in Lua if the script uses it. The entries must never change.
    """

    entries: dict[str, object]
    lazy_field: str


class LuaValue(Struct, frozen=True):
    """A value from a script, with the conversions that Lua's C API applies when Slurm reads it."""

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
        """The value as a number, or None. A numeric string is converted, as in `lua_tonumber`."""
        raw = self.raw
        if isinstance(raw, bytes):
            raw = self.reader.to_number(raw)
        return raw if type(raw) is float or type(raw) is int else None

    @property
    def integer(self) -> int:
        """The value cast to a C `int` as on x86-64, or 0 if it is not a number."""
        number = self.number or 0
        return int(number) if _INT_MIN - 1 < number < -_INT_MIN else _INT_MIN

    @property
    def data(self) -> bytes | None:
        """The value as bytes, or None. A number is converted, as in `lua_tolstring`."""
        if isinstance(self.raw, bytes):
            return self.raw
        number = self.number
        return None if number is None else format_number(number, self.reader.version).encode()

    @property
    def text(self) -> str | None:
        """`data` as text, up to the first NUL byte."""
        data = self.data
        return None if data is None else c_string_text(data)

    def check_text(self, position: int) -> str:
        """Return the text or raise, like `luaL_checkstring`. A value assigned to a proxy is argument 3."""
        if (text := self.text) is None:
            raise BadArgument(position, f"string expected, got {self.type}")
        return text

    def check_number(self, position: int) -> float:
        if (number := self.number) is None:
            raise BadArgument(position, f"number expected, got {self.type}")
        return number

    def items(self) -> "list[tuple[LuaValue, LuaValue]]":
        """Return a table's entries in the order of `next`, or an empty list for any other value."""
        entries = self.reader.flatten(self.raw, include_protected=True) if self.type == "table" else None
        return [(LuaValue(k, self.reader), LuaValue(v, self.reader)) for k, v in entries or ()]
