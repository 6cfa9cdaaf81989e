"""Converts a hook's table argument to a flat list, from which prelude/flat_tables.lua builds it in one call.

Many calls receive equal tables, so the list is made once and cached. In the list, each table is its path (or
false if it is not tracked), the numbers of its plain values and of its inner tables, and then their keys and
values.
"""

import marshal
from typing import Any, NamedTuple

from workbench.host.text import encode
from workbench.lua.runtime.interpreter import LuaInterpreter, inner_field, item_field, without_indexes
from workbench.lua.runtime.snapshots import SnapshotBuilder
from workbench.lua.runtime.values import LargeRecord
from workbench.slurm.declarations import Field
from workbench.trace.events import Value

_CACHE_SIZE = 4096


class _FlatTable(NamedTuple):
    items: list[object]
    lazy_field: tuple[bytes, ...]  # Empty, or the name of the field that is built on first use, and its list.
    fields: dict[bytes, Field]  # The declaration of each tracked table, by its path.
    snapshot: Value
    keyed_by: tuple[object, ...]  # The objects whose ids are in the cache key, which must stay alive.


class ArgumentCache:
    """Passes arguments to Lua states. All states of a run share it."""

    def __init__(self) -> None:
        # A caller that keeps no trace turns this off, because describing a record reads all of its fields.
        self.takes_snapshots = True
        self._tables: dict[tuple[int, object], _FlatTable] = {}

    def push(
        self, interpreter: LuaInterpreter, snapshots: SnapshotBuilder, value: object, param: Field, call: int
    ) -> tuple[object, Value]:
        """Return an argument's Lua value and its snapshot."""
        if (identity := _identity(value)) is None:
            pushed = interpreter.push(value, param, encode(param.name), call)
            return pushed, snapshots.describe(value if self.takes_snapshots else None, param.name)
        if (table := self._tables.get(key := (id(param), identity))) is None:
            if len(self._tables) >= _CACHE_SIZE:
                self._tables.clear()
            table = self._tables[key] = _flatten_argument(value, param, snapshots)
        interpreter.fields.update(table.fields)
        return interpreter.build_table(table.items, call, *table.lazy_field), table.snapshot


def _identity(value: object) -> object:
    """Return what identifies the content of a table of plain data, or None for any other value."""
    if type(value) is dict:
        try:
            return marshal.dumps(value, 2)
        except ValueError:  # It contains a proxy.
            return None
    return id(value) if type(value) is LargeRecord else None


def _flatten_argument(value: Any, param: Field, snapshots: SnapshotBuilder) -> _FlatTable:
    path, fields = encode(param.name), dict[bytes, Field]()
    if type(value) is not LargeRecord:
        items = _flatten(value, param, path, fields)
        return _FlatTable(items, (), fields, snapshots.describe(value, param.name), (param,))
    name = value.lazy_field
    items = _flatten(value.entries | {name: None}, param, path, fields)
    lazy_items = _flatten(
        value.entries[name], inner_field(param, name), b"%b.%b" % (path, encode(name)), fields
    )
    lazy_field = encode(name), b"".join(map(_pack, lazy_items))
    return _FlatTable(
        items, lazy_field, fields, snapshots.describe(value.entries, param.name), (param, value)
    )


def _flatten(table: Any, field: Field, path: bytes, fields: dict[bytes, Field]) -> list[object]:
    is_list = type(table) is not dict
    is_tracked = not is_list and field.shape in ("record", "map")
    values: list[object] = []
    tables: list[object] = []
    table_count = 0
    for key, item in enumerate(table, 1) if is_list else table.items():
        name = encode(key) if type(key) is str else key
        is_tracked = is_tracked and type(name) is bytes
        if type(item) is str:
            values += name, encode(item)
        elif type(item) in (dict, list, tuple):
            if is_list:
                inner, inner_path = item_field(field), b"%b[%d]" % (path, key)
            else:
                inner = inner_field(field, key)
                inner_path = b"%b.%b" % (path, name if type(name) is bytes else b"%d" % key)
            tables += name, *_flatten(item, inner, inner_path, fields)
            table_count += 1
        elif item is not None:
            values += name, float(item) if type(item) is int and not -(2**63) <= item < 2**63 else item
    if is_tracked:
        fields[without_indexes(path)] = field
    return [is_tracked and path, len(values) // 2, table_count, *values, *tables]


def _pack(item: object) -> bytes:
    """Encode a value as the first letter of its Lua type, the length of its text, a colon and the text."""
    if isinstance(item, bytes):
        return b"s%d:%b" % (len(item), item)
    text = str(item).encode()
    return b"%b%d:%b" % (b"b" if isinstance(item, bool) else b"n", len(text), text)
