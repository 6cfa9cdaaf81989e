"""Makes equal values in decoded events share one object, which reduces their memory to about a fifth."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import astuple, force_setattr

from workbench.trace.events import CallEnded, CallStarted, Cause, Event, Place, Value

_CACHE_SIZE = 50_000  # A small cache is enough, because values such as a job's tables repeat close together.
_SIMPLE_TYPES = frozenset({str, int, Place, Cause})


class Interner:
    """A cache of the values in recent events."""

    def __init__(self) -> None:
        self._known: dict[object, Any] = {}

    def intern(self, events: Iterable[Event]) -> None:
        """Replace the events' fields in place with equal objects from the cache."""
        if len(self._known) >= _CACHE_SIZE:
            self._known.clear()
        canonical = self._known.setdefault
        for event in events:
            for name, part in zip(event.__struct_fields__, astuple(event), strict=True):
                if type(part) in _SIMPLE_TYPES:
                    force_setattr(event, name, canonical(part, part))
            if type(event) is CallStarted or type(event) is CallEnded:
                stack = tuple(map(self._value, event.stack))
                force_setattr(event, "stack", canonical(stack, stack) if type(event) is CallEnded else stack)

    def _value(self, value: Value) -> Value:
        known = self._known
        found: Value | None = known.get(value)
        if found is None:
            kind, name = known.setdefault(value.type, value.type), known.setdefault(value.name, value.name)
            text = known.setdefault(value.text, value.text) if value.fields else value.text
            found = Value(kind, text, name, tuple(map(self._value, value.fields)))
            known[found] = found
        return found
