"""Decodes the JSON lines of a trace into events."""

import operator
from collections.abc import Iterable
from functools import cache, lru_cache, reduce
from typing import Any

import msgspec
from msgspec import structs

from workbench.trace.events import CallStarted, Event, Value

_MAX_TIME_US = 2**62
_CACHE_SIZE = 10_000


class _RawValue(msgspec.Struct, gc=False):
    type: str
    text: str
    name: str = ""
    fields: tuple[msgspec.Raw, ...] = ()


def _event_types() -> list[type[Event]]:
    kinds = Event.__subclasses__()
    for kind in kinds:
        kinds.extend(kind.__subclasses__())
    return kinds


def _union(kinds: Iterable[type]) -> Any:
    return reduce(operator.or_, kinds)


@cache
def event_union() -> Any:
    """The union of all event types, for a decoder."""
    return _union(_event_types())


class EventDecoder:
    """Decodes lines of JSON into events, and decodes each distinct argument of a hook call only once.

    Hooks receive the same tables again and again, and those tables are most of a trace. The decoder reads
    `CallStarted` through a copy of that type whose `stack` stays raw JSON, and caches the decoded values.
    This is faster than plain decoding, and the events need less than half the memory.
    """

    def __init__(self) -> None:
        fields: list[Any] = [
            (field.name, list[msgspec.Raw] if field.name == "stack" else field.type, field.default)
            for field in structs.fields(CallStarted)
        ]
        self._raw_call = msgspec.defstruct("CallStarted", fields, kw_only=True, tag_field="event", tag=True)
        kinds = (self._raw_call if kind is CallStarted else kind for kind in _event_types())
        self._decoder = msgspec.json.Decoder(_union(kinds))
        self._value = lru_cache(_CACHE_SIZE)(self._new_value)
        self._raw_value = msgspec.json.Decoder(_RawValue).decode
        self._entry = lru_cache(_CACHE_SIZE)(msgspec.json.Decoder(Value).decode)

    def decode(self, lines: bytes) -> list[Event]:
        raw_call = self._raw_call
        decoded = self._decoder.decode_lines(lines)
        events = [self._call(event) if type(event) is raw_call else event for event in decoded]
        times = list(map(operator.attrgetter("time_us"), events))
        if times and not 0 <= min(times) <= max(times) <= _MAX_TIME_US:
            raise ValueError("an event's time is out of range")
        return events

    def _new_value(self, text: bytes) -> Value:
        """Decode a value. Its entries are cached too, because a new table shares most with earlier ones."""
        raw = self._raw_value(text)
        return Value(raw.type, raw.text, raw.name, tuple(map(self._entry, map(bytes, raw.fields))))

    def _call(self, raw: msgspec.Struct) -> CallStarted:
        fields = structs.asdict(raw)
        fields["stack"] = tuple(map(self._value, map(bytes, fields["stack"])))
        return CallStarted(**fields)
