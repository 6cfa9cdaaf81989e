"""Converts a Lua value to plain data as Slurm does, and rejects the values that Slurm rejects."""

from workbench.host.text import decode
from workbench.lua.runtime.errors import ScriptLimitExceeded
from workbench.lua.runtime.values import LuaValue

_DEPTH_LIMIT = 16
# This limit is the workbench's own. A few tables that each contain another one many times can expand to
# billions of entries.
_ENTRY_LIMIT = 1_000_000


class ConversionError(Exception):
    """Slurm cannot convert the value, or a value inside it."""

    def __init__(self, inside_table: bool) -> None:
        super().__init__(inside_table)
        self.inside_table = inside_table


class TooManyEntries(ConversionError, ScriptLimitExceeded):
    """The value exceeds the workbench's own limit on size."""

    def __str__(self) -> str:
        return f"the workbench cannot convert a table with more than {_ENTRY_LIMIT:,} entries in total"


def to_data(root: LuaValue, has_integers: bool = True) -> object:
    """Convert a value as `slurm.to_json` does: to None, bool, int, float, str, list or dict.

    Slurm accepts a number as a key only if it is an integer, and in Lua 5.1 every number is a float.
    """
    entries_seen = 0

    def key_text(key: object) -> str:
        if isinstance(key, bytes):
            return decode(key.partition(b"\0")[0])
        if type(key) is not int or not has_integers:
            raise ConversionError(inside_table=True)
        return str(key)

    def convert(value: object, depth: int) -> object:
        nonlocal entries_seen
        if depth > _DEPTH_LIMIT:
            raise ConversionError(inside_table=True)
        if isinstance(value, bytes):
            return key_text(value)
        if type(value) is int and not has_integers:
            return float(value)
        if value is None or isinstance(value, int | float):
            return value
        entries = root.reader.flatten(value) if root.reader.type_of(value) == "table" else None
        if entries is None:
            raise ConversionError(inside_table=depth > 0)
        entries_seen += len(entries) + 1
        if entries_seen > _ENTRY_LIMIT:
            raise TooManyEntries(inside_table=True)
        items = [(key_text(key), convert(item, depth + 1)) for key, item in entries]
        if all(key == str(position) for position, (key, _) in enumerate(items, 1)):
            return [item for _, item in items]
        return dict(items)

    return convert(root.raw, 0)
