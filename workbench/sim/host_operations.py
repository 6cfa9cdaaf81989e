"""The points of a run at which the explorer can inject a fault."""

from typing import Literal, NamedTuple

HostOperationKind = Literal["command", "stub", "sleep", "file"]


class HostOperation(NamedTuple):
    """A point at which a hook touched its machine, and so one at which a fault may matter."""

    kind: HostOperationKind
    step: int
    time_us: int
    call: int | None
    duration_us: int = 0
