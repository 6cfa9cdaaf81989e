"""The messages between the window and the process that explores for it."""

from msgspec import Struct

from workbench.explore.result import ExploreResult
from workbench.trace.model import Setup


class ExploreRequest(Struct, tag=True):
    """Starts an exploration. The last answer is a final `ExploreProgress`, or `Refused`."""

    setup: Setup
    runs: int
    folder: bytes  # Where the traces and scenarios of failures are written.


class ExploreProgress(Struct, tag=True):
    """The result so far."""

    result: ExploreResult
    is_final: bool = False
