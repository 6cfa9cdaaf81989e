"""The points of a run at which the explorer can inject a fault."""

from typing import Literal, NamedTuple

MomentKind = Literal["command", "stub", "sleep", "file"]


class Moment(NamedTuple):
    """A point at which a hook touched its machine, and so one at which a fault may matter."""

    kind: MomentKind
    step: int
    time_us: int
    call: int | None
    lasts_us: int = 0
