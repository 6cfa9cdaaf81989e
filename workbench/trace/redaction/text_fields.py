"""Visits every free-text field of a trace. The fields are found by type, so new events need no entry."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct, inspect, structs

from workbench.trace.events import ProjectFileChanged, Value
from workbench.trace.journal import FileEffect, SaveFile
from workbench.trace.model import Setup

T = TypeVar("T")
_SCALARS = (inspect.IntType, inspect.BoolType, inspect.FloatType, inspect.NoneType, inspect.LiteralType)
# These fields contain the workbench's own identifiers, which readers of a trace depend on.
_IDENTIFIER_FIELDS = ("declarations", "plugin", "hook", "rule", "type", "level", "kind", "state", "workbench")


@cache
def _text_fields(record: type) -> tuple[str, ...]:
    def holds_text(kind: inspect.Type) -> bool:
        if isinstance(kind, inspect.UnionType):
            return any(map(holds_text, kind.types))
        return not isinstance(kind, _SCALARS)

    info = inspect.type_info(record)
    assert isinstance(info, inspect.StructType)
    return tuple(
        field.name for field in info.fields if field.name not in _IDENTIFIER_FIELDS and holds_text(field.type)
    )


class TextInventory:
    """The distinct texts in a record, with how often each occurs."""

    def __init__(self, record: Struct) -> None:
        self.counts: Counter[str | bytes] = Counter()
        self.files: dict[tuple[str, bytes], None] = {}  # Name and content.
        self.strings: dict[tuple[str, str], None] = {}  # The name and the text of each Lua string.
        self._values: Counter[Value] = Counter()  # Values repeat often, so each is visited only once.
        self._add(record)
        while self._values:
            level, self._values = self._values, Counter()
            for value, times in level.items():
                self._add_value(value, times)

    def _add(self, item: Any) -> None:
        kind: type = type(item)
        if kind is str or kind is bytes:
            self.counts[item] += 1
        elif kind is Value:
            self._values[item] += 1
        elif kind is tuple or kind is list:
            for part in item:
                self._add(part)
        elif kind is dict:
            self._add(list(item.items()))
        elif isinstance(item, Struct):
            self._note_files(item)
            for name in _text_fields(kind):
                if part := getattr(item, name):
                    self._add(part)

    def _add_value(self, value: Value, times: int) -> None:
        self.counts[value.name] += times
        self.counts[value.text] += times
        if value.type == "string":
            self.strings[value.name, value.text] = None
        for field in value.fields:
            self._values[field] += times

    def _note_files(self, item: Struct) -> None:
        if isinstance(item, FileEffect):
            self.files[item.path, item.content] = None
        elif isinstance(item, ProjectFileChanged | SaveFile):
            self.files[item.file, item.content] = None
        elif isinstance(item, Setup):
            self.files.update(dict.fromkeys(item.files.items()))


def rewrite_texts(record: T, new_text: Callable[[Any], Any]) -> T:
    """Return a copy in which `new_text` has replaced each text. Unchanged parts are shared."""
    new_text = cache(new_text)

    def rewrite(item: Any) -> Any:
        kind: type = type(item)
        if kind is str or kind is bytes:
            return new_text(item)
        if kind is tuple or kind is list:
            return kind(map(rewrite, item))
        if kind is dict:
            return dict(map(rewrite, item.items()))
        if kind is Value:
            return rewrite_value(item)
        return rewrite_record(item) if isinstance(item, Struct) else item

    def rewrite_record(item: Any) -> Any:
        kind: type = type(item)
        changes = {
            name: new
            for name in _text_fields(kind)
            if (old := getattr(item, name)) and (new := rewrite(old)) != old
        }
        return structs.replace(item, **changes) if changes else item

    rewrite_value = cache(rewrite_record)
    result: T = rewrite(record)
    return result


def as_bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")
