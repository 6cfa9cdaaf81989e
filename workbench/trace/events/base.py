"""The base class of all events, and the cause of a change."""

from msgspec import Struct

from workbench.util.field_markers import Prose
from workbench.util.problems import Problem


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag_field="event", tag=True):
    """One recorded fact about a run. `Sim.record` sets `time_us` and `step`."""

    time_us: int = 0  # Simulated microseconds since the start of the run.
    step: int = 0  # The number of executed Lua lines and thread switches so far.


class Cause(Struct, frozen=True, omit_defaults=True, gc=False):
    """Why something changed."""

    text: Prose  # The reason in words.
    call: int | None = None  # The id of the hook call that caused the change.
    command: int | None = None  # The id of the command that caused the change.
    problem: Problem | None = None  # The invalid input that prevented a daemon from starting.
