"""Tree rows for Lua values and for the Lua C stack."""

import re
from collections.abc import Callable, Sequence

from msgspec import structs

from workbench.gui.widgets.rows import TextSpan, TreeRow, paged
from workbench.reports import values
from workbench.trace.events import CallEnded, CallStarted, Value
from workbench.worker.whole_value_protocol import ValueAddress

CopyValue = Callable[[Value, ValueAddress], None]

_TYPE_ROLES = {
    "string": "string",
    "number": "number",
    "boolean": "keyword",
    "nil": "keyword",
    "function": "function",
}
# Only variables with these names are shown as codes, so that user id 1000 is not labelled as an error code.
_CODE_NAME = re.compile(
    r"(^|[_.])(rc|code|ret|retval|err|errno|error|result)\d?$|^slurm\.[A-Z]", re.IGNORECASE
)
_INTEGER = re.compile(r"(-?\d{1,9})(\.0)?")
_PREVIEW_FIELDS = 20
_INDEX_TOOLTIP = "Indices are those of Lua's C API: 1 is the bottom of the stack, and -1 is the top."


def value_text(name: str, type: str, text: str) -> str:
    """Return a value's text, followed by the name of the code or unset value that a number stands for."""
    if type != "number":
        return text
    if (integer := _INTEGER.fullmatch(text)) and _CODE_NAME.search(name):
        return values.with_code_name(text, int(integer[1]))
    return values.explain_special_value(text)


def value_span(name: str, type: str, text: str) -> TextSpan:
    return TextSpan(value_text(name, type, text), _TYPE_ROLES.get(type, "muted"))


def snapshot_row(
    value: Value, address: ValueAddress, copy: CopyValue, prefix: Sequence[TextSpan] = ()
) -> TreeRow:
    def field_row(field: Value) -> TreeRow:
        return snapshot_row(field, structs.replace(address, fields=(*address.fields, field.name)), copy)

    shown = value_span(value.name, value.type, value.text)
    return TreeRow(
        (address.slot, value.name),
        [*prefix, TextSpan(value.name), shown],
        mono=True,
        tooltip=f"{value.name} ({value.type})\n{shown.text}".strip(),
        copy=lambda: copy(value, address),
        children=(lambda: paged(value.fields, field_row, lambda field: field.name)) if value.fields else None,
    )


def snapshot_rows(snapshots: Sequence[Value], first: ValueAddress, copy: CopyValue) -> list[TreeRow]:
    """Return the rows of consecutive stack slots or locals. `first` is the address of the first one."""
    return [
        snapshot_row(value, structs.replace(first, slot=slot), copy)
        for slot, value in enumerate(snapshots, first.slot)
    ]


def stack_rows(event: CallStarted | CallEnded, copy: CopyValue, with_heading: bool = False) -> list[TreeRow]:
    """Return a row for each stack slot, top first, with its positive and its negative index."""
    stack = event.stack

    def slot(number: int) -> TreeRow:
        value = stack[number - 1]
        prefix = _columns(f"{number} ({number - len(stack) - 1})", value.type)
        address = ValueAddress(event.call, "ended" if isinstance(event, CallEnded) else "started", number - 1)
        row = snapshot_row(value, address, copy, [prefix])
        if value.type == "function" and value.name:
            row.spans = [prefix, TextSpan(value.name, "function")]
        elif value.fields:
            row.spans = [prefix, TextSpan(value.name), TextSpan(_table_preview(value), "muted")]
        row.tooltip = f"Index {number} from the bottom, {number - len(stack) - 1} from the top\n{row.tooltip}"
        return row

    heading = TreeRow(
        "columns", [_columns("index", "type"), TextSpan("value", "muted")], mono=True, tooltip=_INDEX_TOOLTIP
    )
    return ([heading] if with_heading and stack else []) + paged(range(len(stack), 0, -1), slot)


def _columns(index: str, type: str) -> TextSpan:
    return TextSpan(f"{index:<6} {type:<6}", "muted")


def _table_preview(table: Value) -> str:
    """Return a one-line summary of a table. Nested tables come last, because the row may be cut off."""
    fields = sorted(table.fields[:_PREVIEW_FIELDS], key=lambda field: field.type == "table")
    pairs = [f"{field.name}={'{…}' if field.fields else field.text}" for field in fields]
    return "{" + ", ".join(pairs + ["…"] * (len(table.fields) > _PREVIEW_FIELDS)) + "}"
