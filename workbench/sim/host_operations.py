"""The points of a run at which the explorer can inject a fault."""

from typing import Literal, NamedTuple

HostOperationKind = Literal["command", "stub", "sleep", "file"]


class HostOperation(NamedTuple):
    """A point at which a hook used its host, for example to run a command."""

    kind: HostOperationKind
    step: int
    time_us: int
    call: int | None
    duration_us: int = 0
