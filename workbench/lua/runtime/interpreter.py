"""Wraps a lupa runtime: calls functions of the prelude and converts Python values to Lua values.

The prelude is the workbench's own Lua code, in the folder `prelude`, which builds the sandbox for a script.
"""

import re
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
_INDEX = re.compile(rb"\[\d+]")


class PooledRuntime:
    """A lupa runtime with the prelude loaded. Creating one is slow, so it is reused for successive states."""

    def __init__(self, version: LuaVersion, seed: int, memory_mb: int) -> None:
        self.version = version
        self.lua = new_runtime(version)
        # The runtime keeps a copy of these, so that they need not be passed again.
        self.last_bytecode = self.last_lazy_text = b""
        core, version_number = compile_prelude(version, b"prelude/core"), int(version.replace(".", ""))
        self.invoke: Callable[..., Any] = self.lua.execute(
            _BOOT, core, version_number, seed % 2**31, memory_mb * 1024
        )


class LuaInterpreter:
    """One Lua state's access to the pooled runtime that it occupies."""

    def __init__(self, runtime: PooledRuntime) -> None:
        self.version = runtime.version
        # This maps the path of each table argument, such as "job.layers", to its declaration.
        self.fields: dict[bytes, Field] = {}
        # `invoke(module, function, *arguments)` calls a function of the prelude.
        self.invoke = runtime.invoke
        self._runtime: PooledRuntime | None = runtime
        self._table_from = runtime.lua.table_from

    def close(self) -> PooledRuntime | None:
        """End the state. Return the runtime for reuse, unless the state may have changed it permanently."""
        runtime = self._runtime if self.invoke(b"prelude/core", b"end_state") else None
        self._runtime, self.invoke, self._table_from = None, _raise_closed, _raise_closed
        return runtime

    def load_script(self, bytecode: bytes, chunk_name: bytes) -> object:
        """Return a script's top level as a function. Bytecode that the runtime has is not copied again."""
        runtime = self._runtime
        assert runtime
        new_bytecode = None if bytecode == runtime.last_bytecode else bytecode
        runtime.last_bytecode = bytecode
        return self.invoke(b"prelude/core", b"load_script", new_bytecode, chunk_name)

    def build_table(
        self, items: list[object], call: int, lazy_key: bytes = b"", lazy_text: bytes = b""
    ) -> Any:
        """Build a table argument from the lists that flat_tables.py describes."""
        runtime, lazy_field = self._runtime, []
        assert runtime
        if lazy_key:
            lazy_field = [lazy_key] if lazy_text is runtime.last_lazy_text else [lazy_key, lazy_text]
            runtime.last_lazy_text = lazy_text
        return self.invoke(b"prelude/flat_tables", b"build", self._table_from(items), call, *lazy_field)

    def type_of(self, value: object) -> str:
        if kind := _TYPES.get(type(value)):
            return kind
        if type(value).__name__ == "_LuaCoroutineFunction":  # lupa's type for an unstarted coroutine.
            return "thread"
        return lupa_module(self.version).lua_type(value) or "userdata"

    def to_number(self, text: bytes) -> float | None:
        number: float | None = self.invoke(b"prelude/core", b"tonumber", text)
        return number

    def push(
        self, value: object, field: Field = _UNDECLARED, path: bytes = b"", call: int | None = None
    ) -> Any:
        """Convert a Python value to a Lua value.

        In the arguments of a call, the tables that `field` declares are tracked (see tracked_tables.lua).
        """
        if isinstance(value, str):
            return encode(value)
        if isinstance(value, dict):
            return self._push_dict(value, field, path, call)
        if isinstance(value, list | tuple):
            inner = item_field(field)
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
        self.fields[without_indexes(path)] = field
        return self.invoke(b"prelude/tracked_tables", b"new_record", table, path, call)

    def is_declared(self, path: bytes, name: bytes, writable: bool) -> bool:
        """Return whether Slurm provides a field such as "job.account", or with `writable`, reads it back."""
        field = self.fields.get(path) or self.fields.get(without_indexes(path), _UNDECLARED)
        if field.shape == "map":
            return field.writable or not writable
        key = decode(name[len(path) + 1 :])
        return any(inner.name == key and (inner.writable or not writable) for inner in field.fields)

    def take_arguments(self) -> list[LuaValue]:
        """Return the arguments that the prelude has stored for the running callback."""
        values = self.invoke(b"prelude/tracked_tables", b"take_arguments")
        return [LuaValue(values[index], self) for index in range(1, values[b"n"] + 1)]

    def flatten(self, table: object, include_protected: bool = False) -> list[tuple[object, object]] | None:
        """Return a table's entries in the order of `next`.

        Returns None if the table has a `__metatable` field, unless `include_protected` is set.
        """
        flat, size = self.invoke(b"prelude/iteration", b"flatten", table, include_protected)
        return None if flat is None else unflatten(flat, size)


def without_indexes(path: bytes) -> bytes:
    """Return the path under which all items of a list have their declaration, such as "prep.layers[]"."""
    return _INDEX.sub(b"[]", path) if b"[" in path else path


def item_field(field: Field) -> Field:
    """Return the declaration of any item of a list or a map."""
    return Field("", "", fields=field.fields, shape="record") if field.fields else _UNDECLARED


def inner_field(field: Field, key: object) -> Field:
    """Return the declaration of one entry of a table."""
    if field.shape == "map":
        return item_field(field)
    for inner in field.fields:
        if inner.name == key:
            return inner
    return _UNDECLARED


def unflatten(flat: Any, size: int) -> list[tuple[object, object]]:
    """Convert a Lua list of alternating keys and values to pairs."""
    return [(flat[index], flat[index + 1]) for index in range(1, size, 2)]


def _raise_closed(*_: object) -> None:
    raise AssertionError("this Lua state is closed")
