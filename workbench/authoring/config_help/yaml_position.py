"""Finds where the cursor is in the structure of a YAML file.

A YAML parser cannot be used for this, because a file is rarely valid while the user is typing in it.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

LIST_ITEM = "-"  # In a path, this stands for any item of a list.

_CURSOR = "\0"
_QUOTED = r""""(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?"""
_TOKEN = re.compile(
    r"(?P<skip>\s+|#.*)"
    r"|(?P<mark>-(?=\s)|[\[\]{},])"
    rf"|(?P<key>(?>{_QUOTED})|[^\"'\n:#\[\]{{}},][^\n:#\[\]{{}},]*+) *:(?=\s)"
)
_FLOW_SCALAR = re.compile(rf"{_QUOTED}|[^\n\[\]{{}},]+")
_OUTERMOST_LIST = re.compile(r"(?:\w+:)?(?:[ \r]*(?:#.*)?\n)*(?P<dash> *- )")
_BLOCK_SCALAR = re.compile(".+")


class YamlPosition(NamedTuple):
    """The keys that lead to the cursor, and what may be typed there."""

    path: tuple[str, ...]
    allows_key: bool
    allows_value: bool
    earlier_keys: tuple[str, ...] = ()  # The keys that the mapping has before the cursor.


@dataclass
class _Collection:
    """A list or a mapping that is open at the cursor."""

    column: int | None  # This is None inside brackets, where indentation does not matter.
    is_list: bool
    keys: list[str] = field(default_factory=list)
    expects_key: bool = True

    @property
    def step(self) -> str:
        return LIST_ITEM if self.is_list else "".join(self.keys[-1:])


def position_after(text: str) -> YamlPosition | None:
    """Return the position at the end of the text, or None if that is inside a comment or a scalar."""
    text, offset = _relevant_part(text) + _CURSOR, 0
    stack: list[_Collection] = []
    key_line_start = -1  # The offset of the line on which the last key of a block mapping is.
    while offset < len(text):
        line_start = text.rfind("\n", 0, offset) + 1
        column, in_brackets = offset - line_start, bool(stack) and stack[-1].column is None
        follows_key = not in_brackets and line_start == key_line_start
        if offset == len(text) - 1:
            return _position(stack, column, follows_key)
        token = _TOKEN.match(text, offset)
        if token is None or (follows_key and not token["skip"] and token["mark"] not in ("[", "{")):
            token = _scalar_pattern(stack, follows_key).match(text, offset)
        elif token["mark"] in ("[", "{"):
            stack.append(_Collection(None, is_list=token["mark"] == "["))
        elif in_brackets and token["mark"] in ("]", "}"):
            stack.pop()
        elif in_brackets and not token["skip"]:
            stack[-1].expects_key = not token["key"]
            stack[-1].keys += [token["key"].strip("\"' ")] if token["key"] else []
        elif token["key"] or token["mark"] == "-":
            is_list = not token["key"]
            _close_blocks(stack, column, keep_list=is_list)
            if not (stack and (stack[-1].column, stack[-1].is_list) == (column, is_list)):
                stack.append(_Collection(column, is_list))
            if not is_list:
                stack[-1].keys.append(token["key"].strip("\"' "))
                key_line_start = line_start
        offset = token.end() if token else offset + 1
    return None


def _relevant_part(text: str) -> str:
    """Drop the earlier top-level keys, and the earlier items of the outermost list, to keep typing fast."""
    start = max((found.start() for found in re.finditer(r"(?m)^\w+:\s", text)), default=0)
    first_item = _OUTERMOST_LIST.match(text, start)
    last_item = text.rfind(f"\n{first_item['dash']}", first_item.end()) if first_item else -1
    if first_item and last_item >= 0:
        return text[start : first_item.start("dash")] + text[last_item + 1 :]
    return text[start:]


def _scalar_pattern(stack: list[_Collection], follows_key: bool) -> re.Pattern[str]:
    if stack and stack[-1].column is None:
        return _FLOW_SCALAR
    if follows_key and stack:  # The value continues on the lines that are indented more than its key.
        return re.compile(rf".+(?:\n+ {{{stack[-1].column}}} .*)*")
    return _BLOCK_SCALAR


def _close_blocks(stack: list[_Collection], column: int, keep_list: bool) -> None:
    while stack and (top := stack[-1].column) is not None:
        if top < column or (top == column and (keep_list or not stack[-1].is_list)):
            return
        stack.pop()


def _position(stack: list[_Collection], column: int, follows_key: bool) -> YamlPosition:
    if not follows_key:
        _close_blocks(stack, column, keep_list=False)
    path = tuple(collection.step for collection in stack)
    if not stack:
        return YamlPosition(path, allows_key=True, allows_value=False)
    top = stack[-1]
    if top.is_list:
        return YamlPosition(path, allows_key=top.column is not None, allows_value=True)
    if follows_key or (top.column is None and not top.expects_key):
        return YamlPosition(path, allows_key=False, allows_value=True)
    if top.column in (None, column):
        return YamlPosition(path[:-1], allows_key=True, allows_value=False, earlier_keys=tuple(top.keys))
    return YamlPosition(path, allows_key=True, allows_value=False)
