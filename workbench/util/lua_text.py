"""Writes Lua source text from the names and texts of values, as the debugger shows them."""

import re
from collections.abc import Iterable

KEYWORD = re.compile(
    "and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|then|true|until|while"
)
_LITERAL_KEY = re.compile(r'\[(".*"|-?\d[\d.e+-]*|true|false)\]')
STRING_OR_COMMENT = re.compile(
    r"""(?:--)?\[(=*)\[.*?\]\1\]|--[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""", re.DOTALL
)


def _key(name: str) -> str:
    return f'["{name}"]' if KEYWORD.fullmatch(name) else name


def table_constructor(fields: Iterable[tuple[str, str]], comment: str = "") -> str:
    """Return a table from the key and the text of each field. A key has the form `name` or `[literal]`."""
    parts, length = [], 0
    for name, text in fields:
        is_next_item = name == f"[{length + 1}]"
        length += is_next_item
        parts.append(text if is_next_item else f"{_key(name)} = {text}")
    return "{" + ", ".join([*parts, f"--[[{comment}]]"] if comment else parts) + "}"


def field_expression(table: str, name: str) -> str:
    """Return the expression for a field of a table, or "" if its key cannot be written as a literal."""
    key = _key(name)
    if key.isidentifier():
        return f"{table}.{key}"
    return table + key if _LITERAL_KEY.fullmatch(key) else ""
