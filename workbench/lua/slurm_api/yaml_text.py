"""YAML as Slurm's serializer writes and reads it: with libyaml."""

import math
from collections.abc import Iterator
from typing import Any

from workbench.util.yaml.libyaml import YAMLError, emit, events, parse

_TAG = "tag:yaml.org,2002:"
_DEPTH_LIMIT = 64


def write_yaml(value: object) -> str:
    opening = events.StreamStartEvent(), events.DocumentStartEvent(explicit=True, version=(1, 1))
    closing = events.DocumentEndEvent(explicit=True), events.StreamEndEvent()
    return emit((*opening, *_events(value), *closing))


def _events(value: object) -> Iterator[Any]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, _TAG + "map", False)
        for key, item in value.items():
            yield from (*_events(key), *_events(item))
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        yield events.SequenceStartEvent(None, _TAG + "seq", False)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        kind, text = _scalar(value)
        yield events.ScalarEvent(None, _TAG + kind, (False, False), text)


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
        stream = parse(text)
        first = next(event for event in stream if isinstance(event, events.NodeEvent | events.StreamEndEvent))
        return None if isinstance(first, events.StreamEndEvent) else _read(first, stream, 0)
    except YAMLError as error:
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
        found[key.value] = _read(next(stream), stream, depth + 1)
    return found


def _until_end(stream: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        yield event


def _typed(tag: str, text: str) -> object:
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() in ("true", "yes", "y", "on", "t", "1")
    if tag == "int":
        return max(-(2**63), min(2**63 - 1, int(text, 16 if text.lower().startswith("0x") else 10)))
    return float(text.lower().replace(".inf", "inf").replace(".nan", "nan")) if tag == "float" else text
