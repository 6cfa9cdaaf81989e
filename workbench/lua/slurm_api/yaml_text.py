"""Writes and parses YAML with libyaml, as Slurm's serializer does."""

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
        kind, text = _format_scalar(value)
        yield events.ScalarEvent(None, _TAG + kind, (False, False), text)


def _format_scalar(value: object) -> tuple[str, str]:
    if value is None:
        return "null", "null"
    if isinstance(value, bool):
        return "bool", str(value).lower()
    if isinstance(value, float):
        return "float", "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:f}"
    return "int" if isinstance(value, int) else "str", str(value)


def read_yaml(text: str) -> object:
    """Parse the first YAML document. Raise ValueError if it is invalid."""
    try:
        stream = parse(text)
        first = next(event for event in stream if isinstance(event, events.NodeEvent | events.StreamEndEvent))
        return None if isinstance(first, events.StreamEndEvent) else _read_node(first, stream, 0)
    except YAMLError as error:
        raise ValueError(error) from None


def _read_node(event: Any, stream: Iterator[Any], depth: int) -> object:
    if isinstance(event, events.ScalarEvent):
        return _parse_scalar(str(event.tag or "").removeprefix(_TAG), event.value)
    if isinstance(event, events.AliasEvent) or depth > _DEPTH_LIMIT:
        raise ValueError("the document contains an alias or is nested too deeply")
    if isinstance(event, events.SequenceStartEvent):
        return [_read_node(item, stream, depth + 1) for item in _until_end(stream)]
    mapping = {}
    for key in _until_end(stream):
        if not isinstance(key, events.ScalarEvent):
            raise ValueError("a mapping key is not a scalar")
        mapping[key.value] = _read_node(next(stream), stream, depth + 1)
    return mapping


def _until_end(stream: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        yield event


def _parse_scalar(tag: str, text: str) -> object:
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() in ("true", "yes", "y", "on", "t", "1")
    if tag == "int":
        return max(-(2**63), min(2**63 - 1, int(text, 16 if text.lower().startswith("0x") else 10)))
    return float(text.lower().replace(".inf", "inf").replace(".nan", "nan")) if tag == "float" else text
