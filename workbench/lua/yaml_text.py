"""YAML as Slurm's serializer writes and reads it, which is libyaml's way."""

import io
import math
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.emitter import Emitter
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tag import Tag

_TAG = "tag:yaml.org,2002:"
_DEPTH_LIMIT = 64


class _LibyamlEmitter(Emitter):
    def choose_scalar_style(self) -> Any:
        """Plain wherever that can be read back; Python's emitter would quote every tagged scalar."""
        analysis = self.analysis = self.analysis or self.analyze_scalar(self.event.value)
        if analysis.allow_block_plain and not (self.simple_key_context and analysis.empty):
            return ""
        quotable = analysis.allow_single_quoted and "\t" not in self.event.value
        return "'" if quotable and not (self.simple_key_context and analysis.multiline) else '"'

    def write_plain(self, text: Any, split: Any = True) -> None:
        self.root_context = False  # It would begin a new line.
        super().write_plain(text, split)


def write_yaml(value: object) -> str:
    stream = io.StringIO()
    yaml = YAML(typ="base", pure=True)
    yaml.version = (1, 1)
    emitter = _LibyamlEmitter(stream, dumper=yaml)
    opening = events.StreamStartEvent(), events.DocumentStartEvent(explicit=True, version=(1, 1))
    for event in (*opening, *_events(value), events.DocumentEndEvent(explicit=True), events.StreamEndEvent()):
        emitter.emit(event)
    return stream.getvalue()


def _events(value: object) -> Iterator[Any]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, _tag("map"), False)
        for key, item in value.items():
            yield from (*_events(key), *_events(item))
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        yield events.SequenceStartEvent(None, _tag("seq"), False)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        kind, text = _scalar(value)
        yield events.ScalarEvent(None, _tag(kind), (False, False, False), text)


def _tag(kind: str) -> Any:
    return Tag(suffix=_TAG + kind)


def _scalar(value: object) -> tuple[str, str]:
    if value is None:
        return "null", "null"
    if isinstance(value, bool):
        return "bool", str(value).lower()
    if isinstance(value, float):
        return "float", "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:f}"
    return "int" if isinstance(value, int) else "str", str(value)


def read_yaml(text: str) -> object:
    """The first document. Raises ValueError."""
    try:
        stream = iter(YAML(typ="base", pure=True).parse(text))
        first = next(event for event in stream if isinstance(event, events.NodeEvent | events.StreamEndEvent))
        return None if isinstance(first, events.StreamEndEvent) else _read(first, stream, 0)
    except (YAMLError, AssertionError, OverflowError) as error:
        raise ValueError(error) from None


def _read(event: Any, stream: Iterator[Any], depth: int) -> object:
    if isinstance(event, events.ScalarEvent):
        return _typed(str(event.tag or "").removeprefix(_TAG), event.value)
    if isinstance(event, events.AliasEvent) or depth > _DEPTH_LIMIT:
        raise ValueError("an alias, or too deep")
    if isinstance(event, events.SequenceStartEvent):
        return [_read(item, stream, depth + 1) for item in _until_end(stream)]
    found = {}
    for key in _until_end(stream):
        if not isinstance(key, events.ScalarEvent):
            raise ValueError("a key that is no scalar")
        found[_typed("str", key.value)] = _read(next(stream), stream, depth + 1)
    return found


def _until_end(stream: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        yield event


def _typed(tag: str, text: str) -> object:
    text.encode()  # Raises for an escape that is no character.
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() in ("true", "yes", "y", "on", "t", "1")
    if tag == "int":
        return max(-(2**63), min(2**63 - 1, int(text, 16 if text.lower().startswith("0x") else 10)))
    return float(text.lower().replace(".inf", "inf").replace(".nan", "nan")) if tag == "float" else text
