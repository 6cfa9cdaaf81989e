"""How a Lua value looks in a tree."""

import re
from collections.abc import Sequence

from workbench.gui.widgets.rows import TextSpan, TreeRow, paged
from workbench.reports import values
from workbench.trace.events import Value

_TYPE_ROLES = {
    "string": "string",
    "number": "number",
    "boolean": "keyword",
    "nil": "keyword",
    "function": "function",
}
# Only these are read as codes: a user id of 1000 is no SLURM_UNEXPECTED_MSG_ERROR.
_CODE_NAME = re.compile(
    r"(^|[_.])(rc|code|ret|retval|err|errno|error|result)\d?$|^slurm\.[A-Z]", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"(-?\d{1,9})(\.0)?")
_PREVIEW_FIELDS = 20
_INDICES = "As C counts them: 1 is the bottom of the stack, and -1 its top."


def value_text(name: str, type: str, text: str) -> str:
    """With the name of the code or marker that a number stands for."""
    if type != "number":
        return text
    if (whole := _WHOLE_NUMBER.fullmatch(text)) and _CODE_NAME.search(name):
        return values.with_code_name(text, int(whole[1]))
    return values.explain_marker(text)


def value_span(name: str, type: str, text: str) -> TextSpan:
    return TextSpan(value_text(name, type, text), _TYPE_ROLES.get(type, "muted"))


def snapshot_row(value: Value, key: object, lead: Sequence[TextSpan] = ()) -> TreeRow:
    shown = value_span(value.name, value.type, value.text)
    return TreeRow(
        (key, value.name),
        [*lead, TextSpan(value.name), shown],
        mono=True,
        tooltip=f"{value.name} ({value.type})\n{shown.text}".strip(),
        clipboard_text=value.text,
        children=(lambda: snapshot_rows(value.fields)) if value.fields else None,
    )


def snapshot_rows(snapshots: Sequence[Value]) -> list[TreeRow]:
    return paged(snapshots, lambda value: snapshot_row(value, None), lambda value: value.name)


def stack_rows(stack: Sequence[Value], headed: bool = False) -> list[TreeRow]:
    """Top first, each slot with both of its indices as C counts them."""

    def slot(number: int) -> TreeRow:
        value = stack[number - 1]
        lead = _columns(f"{number} ({number - len(stack) - 1})", value.type)
        row = snapshot_row(value, number, [lead])
        if value.type == "function" and value.name:
            row.spans = [lead, TextSpan(value.name, "function")]
        elif value.fields:
            row.spans = [lead, TextSpan(value.name), TextSpan(_table_preview(value), "muted")]
        row.tooltip = f"Index {number} from the bottom, {number - len(stack) - 1} from the top\n{row.tooltip}"
        return row

    heading = TreeRow(
        "columns", [_columns("index", "type"), TextSpan("value", "muted")], mono=True, tooltip=_INDICES
    )
    return ([heading] if headed and stack else []) + paged(range(len(stack), 0, -1), slot)


def _columns(index: str, type: str) -> TextSpan:
    return TextSpan(f"{index:<6} {type:<6}", "muted")


def _table_preview(table: Value) -> str:
    """A row has room for few of a table's fields, so the plain ones come first, and tightly."""
    fields = sorted(table.fields[:_PREVIEW_FIELDS], key=lambda field: field.type == "table")
    pairs = [f"{field.name}={'{…}' if field.fields else field.text}" for field in fields]
    return "{" + ", ".join(pairs + ["…"] * (len(table.fields) > _PREVIEW_FIELDS)) + "}"
