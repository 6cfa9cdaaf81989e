"""Decoding makes a new copy of every name and table. One of each takes a fifth of the memory."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import astuple, force_setattr

from workbench.trace.events import CallEnded, CallStarted, Cause, Event, Place, Value

_REMEMBERED = 50_000  # What recurs does so soon, such as the tables of a job while it runs.
_SHARED_AS_THEY_ARE = frozenset({str, int, Place, Cause})


class Interner:
    def __init__(self) -> None:
        self._known: dict[object, Any] = {}

    def intern(self, events: Iterable[Event]) -> None:
        """The events stay equal to what they were."""
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        first_of = self._known.setdefault
        for event in events:
            for name, part in zip(event.__struct_fields__, astuple(event), strict=True):
                if type(part) in _SHARED_AS_THEY_ARE:
                    force_setattr(event, name, first_of(part, part))
            if type(event) is CallStarted or type(event) is CallEnded:
                stack = tuple(map(self._value, event.stack))
                force_setattr(event, "stack", first_of(stack, stack) if type(event) is CallEnded else stack)

    def _value(self, value: Value) -> Value:
        known = self._known
        found: Value | None = known.get(value)
        if found is None:
            kind, name = known.setdefault(value.type, value.type), known.setdefault(value.name, value.name)
            found = Value(kind, value.text, name, tuple(map(self._value, value.fields)))
            known[found] = found
        return found
