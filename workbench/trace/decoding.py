"""Events from their JSON lines."""

import operator
from collections.abc import Iterable
from functools import cache, lru_cache, reduce
from typing import Any

import msgspec
from msgspec import structs

from workbench.trace.events import CallStarted, Event, Value

_MAX_TIME_US = 2**62
_REMEMBERED_VALUES = 10_000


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
def any_event() -> Any:
    """The union of all event types, for a decoder."""
    return _union(_event_types())


class EventDecoder:
    """Calls are given the same tables again and again, and those are most of a trace. Each is read once."""

    def __init__(self) -> None:
        fields: list[Any] = [
            (it.name, list[msgspec.Raw] if it.name == "stack" else it.type, it.default)
            for it in structs.fields(CallStarted)
        ]
        self._raw_call = msgspec.defstruct("CallStarted", fields, kw_only=True, tag_field="event", tag=True)
        kinds = (self._raw_call if kind is CallStarted else kind for kind in _event_types())
        self._decoder = msgspec.json.Decoder(_union(kinds))
        self._value = lru_cache(_REMEMBERED_VALUES)(self._new_value)
        self._raw_value = msgspec.json.Decoder(_RawValue).decode
        self._entry = lru_cache(_REMEMBERED_VALUES)(msgspec.json.Decoder(Value).decode)

    def decode(self, lines: bytes) -> list[Event]:
        raw_call = self._raw_call
        events = [self._call(it) if type(it) is raw_call else it for it in self._decoder.decode_lines(lines)]
        times = list(map(operator.attrgetter("time_us"), events))
        if times and not 0 <= min(times) <= max(times) <= _MAX_TIME_US:
            raise ValueError("an event's time is out of range")
        return events

    def _new_value(self, text: bytes) -> Value:
        """Even a new table has most of its entries in common with earlier ones."""
        raw = self._raw_value(text)
        return Value(raw.type, raw.text, raw.name, tuple(map(self._entry, map(bytes, raw.fields))))

    def _call(self, raw: msgspec.Struct) -> CallStarted:
        fields = structs.asdict(raw)
        fields["stack"] = tuple(map(self._value, map(bytes, fields["stack"])))
        return CallStarted(**fields)
