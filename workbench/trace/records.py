"""The records in which `TraceIndex` collects the events about each call, job, layer and so on.

A *position* is an event's index in the trace, from 0. A method with an `upto` parameter returns the state
just after the event at that position. `NOW` means after the last event.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct, field

from workbench.trace.events import (
    CallDropped,
    CallEnded,
    CallSkipped,
    CallStarted,
    CommandEnded,
    CommandStarted,
    ContainerChanged,
    Event,
    JobChanged,
    JobSubmitted,
    LayerChanged,
    LoadFailed,
    Outcome,
    Place,
    RequestReviewed,
    StateOpened,
    StepChanged,
    TaskChanged,
)

NOW = 2**62
E = TypeVar("E", bound=Event)


class EventHistory(Generic[E]):
    """The events about one thing, oldest first."""

    __slots__ = ("events", "positions")

    def __init__(self) -> None:
        self.positions: list[int] = []
        self.events: list[E] = []

    def add(self, position: int, event: E) -> None:
        self.positions.append(position)
        self.events.append(event)

    def at(self, upto: int = NOW) -> E | None:
        known = bisect_right(self.positions, upto)
        return self.events[known - 1] if known else None

    def until(self, upto: int = NOW) -> list[E]:
        return self.events[: bisect_right(self.positions, upto)]

    def __iter__(self) -> Iterator[E]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)


class CallRecord(Struct, eq=False):
    """The events of one hook call."""

    started: CallStarted
    position: int
    ended: CallEnded | None = None
    end_position: int = NOW
    dropped: CallDropped | None = None
    drop_position: int = NOW
    review: RequestReviewed | None = None
    # Positions of what it did: log lines, prints, commands, files, observations, and changes that it caused.
    effects: list[int] = field(default_factory=list)

    @property
    def id(self) -> int:
        return self.started.call

    @property
    def outcome(self) -> Outcome | None:
        """The call's outcome, or None while it is running."""
        return self.outcome_at(NOW)

    def outcome_at(self, upto: int) -> Outcome | None:
        if self.dropped and self.drop_position <= upto:
            return "dropped"
        return self.ended.outcome if self.ended and self.end_position <= upto else None

    @property
    def payload(self) -> bytes | None:
        """The payload that the call returned, or else the one that it received."""
        if self.ended and self.ended.payload is not None:
            return self.ended.payload
        return self.started.payload

    @property
    def last_place(self) -> Place | None:
        """The line at which the call raised an error or returned, or else the hook's definition."""
        ended = self.ended
        return (ended and ((ended.failure and ended.failure.place) or ended.place)) or self.started.place

    @property
    def duration_us(self) -> int | None:
        return self.ended.time_us - self.started.time_us if self.ended else None


class CommandRecord(Struct, eq=False):
    """The start and the end of one command."""

    started: CommandStarted
    position: int
    ended: CommandEnded | None = None
    end_position: int = NOW


class StepRecord(Struct, eq=False):
    """The events of one job step."""

    name: str  # "batch", "0", ...
    position: int
    history: EventHistory[StepChanged] = field(default_factory=EventHistory)
    tasks: dict[int, EventHistory[TaskChanged]] = field(default_factory=dict)
    containers: dict[str, EventHistory[ContainerChanged]] = field(default_factory=dict)  # By node.


class JobRecord(Struct, eq=False):
    """The events of one job."""

    id: int
    position: int
    submitted: JobSubmitted | None = None  # None if hooks saw the id but the job was rejected.
    history: EventHistory[JobChanged] = field(default_factory=EventHistory)
    steps: dict[str, StepRecord] = field(default_factory=dict)
    calls: list[CallRecord] = field(default_factory=list)
    skipped: list[CallSkipped] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # All events about the job, including call ends.


class LayerRecord(Struct, eq=False):
    """The events of one layer, license or burst buffer pool."""

    resource: str
    name: str
    history: EventHistory[LayerChanged] = field(default_factory=EventHistory)
    held: dict[int, int] = field(default_factory=dict)

    def holders(self, upto: int = NOW) -> dict[int, int]:
        """Return the amount that each job has at position `upto`."""
        if upto >= self.history.positions[-1]:
            return self.held
        shares = {event.job: event.share for event in self.history.until(upto)}
        return {job: share for job, share in shares.items() if job is not None and share}


class ThreadRecord(Struct, eq=False):
    """A simulated thread that ran at least one hook."""

    name: str
    host: str
    calls: list[CallRecord] = field(default_factory=list)


class LuaStateRecord(Struct, eq=False):
    """The events of one Lua state."""

    opened: StateOpened
    position: int
    close_position: int = NOW
    failure: LoadFailed | None = None
