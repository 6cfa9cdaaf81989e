"""How much of a Lua value an event records, and the text of what it has recorded."""

from typing import NamedTuple

from workbench.trace.events import Value
from workbench.util.lua_text import table_constructor


class SnapshotLimits(NamedTuple):
    """The most that one snapshot contains."""

    entries: int  # This limit applies to each table.
    values: int  # This limit applies to a whole snapshot.
    depth: int
    local_depth: int  # This limit applies to the locals that are recorded at an error.
    string: int


TRACE_LIMITS = SnapshotLimits(entries=200, values=1000, depth=5, local_depth=2, string=4096)
COPY_LIMITS = SnapshotLimits(entries=200_000, values=200_000, depth=100, local_depth=100, string=2**30)


class SnapshotText(NamedTuple):
    """A snapshot in Lua syntax. A comment marks each table that may have more entries."""

    text: str
    is_whole: bool


def snapshot_text(snapshot: Value, limits: SnapshotLimits) -> SnapshotText:
    count, is_whole = 0, True

    def text(value: Value) -> str:
        nonlocal count, is_whole
        count += 1
        if value.type != "table" or value.text == "{}":
            is_whole &= value.type != "string" or value.text.endswith('"')
            return value.text
        fields = [(field.name, text(field)) for field in value.fields]
        has_all_fields = 0 < len(fields) < limits.entries and count < limits.values
        is_whole &= has_all_fields
        return table_constructor(fields, "" if has_all_fields else "this table is not copied in full")

    return SnapshotText(text(snapshot), is_whole)
