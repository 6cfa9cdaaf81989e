"""Decides what a replay compares when the trace was written by an earlier release of the workbench.

Each release corrects values that Slurm gives to hooks, and reports more findings. A replay of an older trace
must not fail for that alone. If the script depends on a corrected value, then what it logs, runs, writes or
returns differs, and the replay reports that.
"""

import re

from msgspec.structs import replace

from workbench.slurm.states import JobState
from workbench.trace import events as ev

# These events record what the workbench noticed or how it manages memory, not what Slurm or the script did.
_UNCOMPARED_EVENTS = (ev.ProblemFound, ev.Observed, ev.StateClosed)
_LISTING = re.compile(r"scontrol (-\S+ )*show job")


def comparable_events(events: list[ev.Event]) -> list[tuple[int, ev.Event]]:
    """Return the events to compare, each with its position in the trace."""
    listings = {
        event.command
        for event in events
        if isinstance(event, ev.CommandStarted) and event.origin != "script" and _LISTING.match(event.line)
    }
    return [
        (position, _without_corrected_values(event, listings))
        for position, event in enumerate(events)
        if not isinstance(event, _UNCOMPARED_EVENTS)
    ]


def count_calls_with_other_arguments(recorded: list[ev.Event], replayed: list[ev.Event]) -> int:
    old, new = (
        {event.call: event.stack for event in events if isinstance(event, ev.CallStarted)}
        for events in (recorded, replayed)
    )
    return sum(old[call] != new[call] for call in old.keys() & new.keys())


def _without_corrected_values(event: ev.Event, listings: set[int]) -> ev.Event:
    """`listings` has the ids of the commands with which a user, and not a script, printed a job's record."""
    match event:
        case ev.CommandEnded() if event.command in listings:
            return replace(event, stdout="")
        case ev.JobChanged(state=JobState.CANCELLED):
            return replace(event, reason="", description="")
        case ev.CallStarted():
            return replace(event, stack=_without_table_contents(event.stack))
        case ev.CallEnded():
            failure = event.failure and _without_table_locals(event.failure)
            return replace(event, stack=_without_table_contents(event.stack), failure=failure)
        case ev.DaemonChanged(failure=ev.LuaFailure() as failure):
            return replace(event, failure=_without_table_locals(failure))
        case ev.RequestReviewed():
            written = (field for field in event.fields if field.place or field.got != field.left)
            return replace(event, fields=tuple(replace(field, typed="", got="") for field in written))
    return event


def _without_table_locals(failure: ev.LuaFailure) -> ev.LuaFailure:
    frames = (replace(frame, locals=_without_table_contents(frame.locals)) for frame in failure.frames)
    return replace(failure, frames=tuple(frames))


def _without_table_contents(values: tuple[ev.Value, ...]) -> tuple[ev.Value, ...]:
    return tuple(
        replace(value, text="{…}", fields=()) if value.type == "table" else value for value in values
    )
