"""Visits every free-text field of a trace. The fields are found by type, so new events need no entry."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, inspect, structs

from workbench.trace.events import ProjectFileChanged, Value
from workbench.trace.journal import FileEffect, ForceResult, RunCommand, RunLua, SaveFile
from workbench.trace.model import Setup, Trace
from workbench.trace.redaction.file_regions import Syntax, syntax_of

T = TypeVar("T")
_SCALARS = (inspect.IntType, inspect.BoolType, inspect.FloatType, inspect.NoneType, inspect.LiteralType)
# These fields contain the workbench's own identifiers, which readers of a trace depend on.
_IDENTIFIER_FIELDS = ("declarations", "plugin", "hook", "rule", "type", "level", "kind", "state", "workbench")
_RECORDS_WITH_FILES = {FileEffect, ProjectFileChanged, SaveFile, Setup, RunCommand, RunLua, ForceResult}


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


class SourceText(NamedTuple):
    """A version of a project file, or a command or a Lua statement from the journal."""

    name: str
    syntax: Syntax
    content: bytes
    is_file: bool = True

    def place(self, offset: int) -> str:
        line = self.content.count(b"\n", 0, offset) + 1
        return f"{self.name}:{line}" if self.is_file else self.name


class TextInventory:
    """The distinct texts in a trace, with how often and where each occurs."""

    def __init__(self, trace: Trace) -> None:
        self.counts: Counter[str | bytes] = Counter()
        self.first_event: dict[str | bytes, int | None] = {}  # None is the header or a finding.
        self.sources: dict[str | bytes, SourceText] = {}  # By their text.
        self.written_files: dict[tuple[str, bytes], None] = {}  # Path and content.
        self.strings: dict[tuple[str, str], None] = {}  # The name and the text of each Lua string.
        self._values: Counter[Value] = Counter()  # Values repeat often, so each is visited only once.
        self._value_events: list[int | None] = []  # The first event of each of those values.
        self._add(trace.header, None)
        for position, event in enumerate(trace.events):
            self._add(event, position)
        self._add(trace.findings, None)
        while self._values:
            level = zip(self._values.items(), self._value_events, strict=True)
            self._values, self._value_events = Counter(), []
            for (value, times), first_event in level:
                self._add_value(value, times, first_event)

    def _add(self, item: Any, position: int | None, times: int = 1) -> None:
        kind: type = type(item)
        if kind is str or kind is bytes:
            self.counts[item] += times
            self.first_event.setdefault(item, position)
        elif kind is Value:
            self._values[item] += times
            if len(self._values) > len(self._value_events):
                self._value_events.append(position)
        elif kind is tuple or kind is list:
            for part in item:
                self._add(part, position, times)
        elif kind is dict:
            self._add(list(item.items()), position)
        elif isinstance(item, Struct):
            if kind in _RECORDS_WITH_FILES:
                self._note_files(item)
            for name in _text_fields(kind):
                if part := getattr(item, name):
                    self._add(part, position)

    def _add_value(self, value: Value, times: int, position: int | None) -> None:
        self._add((value.name, value.text, *value.fields), position, times)
        if value.type == "string":
            self.strings[value.name, value.text] = None

    def _note_files(self, item: Struct) -> None:
        match item:
            case FileEffect():
                self.written_files[item.path, item.content] = None
            case ProjectFileChanged() | SaveFile():
                self._add_file(item.file, item.content)
            case Setup():
                for name, content in item.files.items():
                    self._add_file(name, content)
            case RunCommand(line=text):
                self.sources[text] = SourceText("a console command", "shell", as_bytes(text), is_file=False)
            case RunLua(source=text) | ForceResult(results=text):
                self.sources[text] = SourceText("Lua that you typed", "lua", as_bytes(text), is_file=False)

    def _add_file(self, name: str, content: bytes) -> None:
        if content not in self.sources or self.sources[content].syntax == "text":
            self.sources[content] = SourceText(name, syntax_of(name, content), content)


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
