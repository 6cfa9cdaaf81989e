"""What all events share."""

from msgspec import Struct

from workbench.util.field_markers import Prose
from workbench.util.problems import Problem


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag_field="event", tag=True):
    """A fact about a run. `Sim.record` stamps both clocks."""

    time_us: int = 0  # Cluster time since the start.
    step: int = 0  # The replay clock: script lines run, plus threads dispatched.


class Cause(Struct, frozen=True, omit_defaults=True, gc=False):
    """Why something changed: in words, and the call or command behind it."""

    text: Prose
    call: int | None = None
    command: int | None = None
    problem: Problem | None = None  # The bad input that kept a daemon from starting.
