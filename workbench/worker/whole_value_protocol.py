"""The messages with which the window asks for a value that the trace has only in part."""

from typing import Literal

from msgspec import Struct

from workbench.trace.events import CallEnded, CallStarted, Value
from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup


class ValueAddress(Struct, frozen=True):
    """Identifies a recorded value of a hook call, in a way that also applies to a replay."""

    call: int
    event: Literal["started", "ended"]
    slot: int = 0  # The position in the stack or among the frame's locals, from 0.
    frame: int | None = None  # The frame of the call's error, or None for the Lua C stack.
    fields: tuple[str, ...] = ()  # The keys that lead from there to the value.

    def find_in(self, event: object) -> Value | None:
        kind = CallStarted if self.event == "started" else CallEnded
        if not (
            isinstance(event, CallStarted | CallEnded) and type(event) is kind and event.call == self.call
        ):
            return None
        values = event.stack
        if self.frame is not None:
            frames = event.failure.frames if isinstance(event, CallEnded) and event.failure else ()
            values = frames[self.frame].locals if self.frame < len(frames) else ()
        value = values[self.slot] if self.slot < len(values) else None
        for name in self.fields:
            value = next((field for field in value.fields if field.name == name), None) if value else None
        return value


class WholeValueRequest(Struct, frozen=True):
    """Run again up to a step, and write out a value. Answered by `WholeValue`."""

    setup: Setup
    journal: tuple[JournalEntry, ...]
    step: int
    address: ValueAddress


class WholeValue(Struct, frozen=True):
    """The value in Lua syntax, or None if the replay did not reach it."""

    text: str | None
