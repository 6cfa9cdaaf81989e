"""A Lua runtime with the prelude in it: the way in for Python, and the building of tables."""

from collections.abc import Callable
from typing import Any

from workbench.host.text import decode, encode
from workbench.lua.compilation.compiler import compile_prelude, lupa_module, new_runtime
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.slurm.declarations import Field
from workbench.trace.model import LuaVersion

_BOOT = b"local core = ... return (loadstring or load)(core)(select(2, ...))"
_TYPES = {type(None): "nil", bool: "boolean", int: "number", float: "number", bytes: "string"}
_NO_CONVERSION = frozenset({type(None), bool, float, bytes})
_UNDECLARED = Field("", "")


class PooledRuntime:
    """A lupa runtime with the prelude loaded. Creating one is slow, so each serves many states in turn."""

    def __init__(self, version: LuaVersion, seed: int, memory_mb: int) -> None:
        self.version = version
        self.lua = new_runtime(version)
        core, number = compile_prelude(version, b"prelude/core"), int(version.replace(".", ""))
        self.invoke: Callable[..., Any] = self.lua.execute(
            _BOOT, core, number, seed % 2**31, memory_mb * 1024
        )


class LuaInterpreter:
    """A runtime while it serves one state."""

    def __init__(self, runtime: PooledRuntime) -> None:
        self.version = runtime.version
        self.fields: dict[bytes, Field] = {}  # The declarations of the tables passed in, by their paths.
        # `invoke(module, function, *arguments)` calls a function of the prelude.
        self.invoke = runtime.invoke
        self._runtime: PooledRuntime | None = runtime
        self._table_from = runtime.lua.table_from

    def close(self) -> PooledRuntime | None:
        """Gives the runtime, if nothing of this state can show in another."""
        runtime = self._runtime if self.invoke(b"prelude/core", b"end_state") else None
        self._runtime, self.invoke, self._table_from = None, _closed, _closed
        return runtime

    def type_of(self, value: object) -> str:
        if kind := _TYPES.get(type(value)):
            return kind
        if type(value).__name__ == "_LuaCoroutineFunction":  # How lupa gives one that has not begun.
            return "thread"
        return lupa_module(self.version).lua_type(value) or "userdata"

    def to_number(self, text: bytes) -> float | None:
        number: float | None = self.invoke(b"prelude/core", b"tonumber", text)
        return number

    def push(
        self, value: object, field: Field = _UNDECLARED, path: bytes = b"", call: int | None = None
    ) -> Any:
        """A Python value for Lua. In a call's arguments, the tables that `field` declares are tracked."""
        if isinstance(value, str):
            return encode(value)
        if isinstance(value, dict):
            return self._push_dict(value, field, path, call)
        if isinstance(value, list | tuple):
            inner = Field("", "", fields=field.fields, shape="record") if field.fields else _UNDECLARED
            return self._table_from(
                [self.push(item, inner, b"%b[%d]" % (path, i), call) for i, item in enumerate(value, 1)]
            )
        if isinstance(value, Proxy):
            self.fields[path] = field
            return self.invoke(b"prelude/tracked_tables", b"new_proxy", value, path, value.set is not None)
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            return float(value)
        return value

    def _push_dict(self, value: dict[Any, object], field: Field, path: bytes, call: int | None) -> Any:
        entries: dict[object, object] = {}
        tracked = call is not None and field.shape in ("record", "map")
        for key, item in value.items():
            if type(key) is str:
                name = key.encode("utf-8", "surrogateescape")
            else:
                name, tracked = key, tracked and type(key) is bytes
            if type(item) is str:
                entries[name] = item.encode("utf-8", "surrogateescape")
            elif type(item) in _NO_CONVERSION or (type(item) is int and -(2**63) <= item < 2**63):
                entries[name] = item
            else:
                inner_path = b"%b.%b" % (path, name if type(name) is bytes else b"%d" % key)
                entries[name] = self.push(item, inner_field(field, key), inner_path, call)
        table = self._table_from(entries)
        if not tracked:
            return table
        self.fields[path] = field
        return self.invoke(b"prelude/tracked_tables", b"new_record", table, path, call)

    def is_declared(self, path: bytes, name: bytes, writable: bool) -> bool:
        """Whether Slurm offers that name, as in "job.account", or with `writable` takes it back."""
        field = self.fields.get(path, _UNDECLARED)
        if field.shape == "map":
            return field.writable or not writable
        key = decode(name[len(path) + 1 :])
        return any(inner.name == key and (inner.writable or not writable) for inner in field.fields)

    def take_arguments(self) -> list[LuaValue]:
        """Return the arguments that the prelude has stored for the running callback."""
        values = self.invoke(b"prelude/tracked_tables", b"take_arguments")
        return [LuaValue(values[index], self) for index in range(1, values[b"n"] + 1)]

    def flatten(self, table: object, protected_too: bool = False) -> list[tuple[object, object]] | None:
        """Its entries in the order of `next`; None if it has a `__metatable`."""
        flat, size = self.invoke(b"prelude/iteration", b"flatten", table, protected_too)
        return None if flat is None else in_pairs(flat, size)


def inner_field(field: Field, key: object) -> Field:
    if field.shape == "map":
        return Field("", "", fields=field.fields, shape="record") if field.fields else _UNDECLARED
    for inner in field.fields:
        if inner.name == key:
            return inner
    return _UNDECLARED


def in_pairs(flat: Any, size: int) -> list[tuple[object, object]]:
    return [(flat[index], flat[index + 1]) for index in range(1, size, 2)]


def _closed(*_: object) -> None:
    raise AssertionError("this Lua state is closed")
