"""The messages between the window and the explore server."""

from msgspec import Struct

from workbench.explore.result import ExploreResult
from workbench.trace.model import Setup


class ExploreRequest(Struct, tag=True):
    """Starts an exploration. The last answer is a final `ExploreProgress`, or `RequestFailed`."""

    setup: Setup
    runs: int
    folder: bytes  # Where the traces and scenarios of failures are written.


class ExploreProgress(Struct, tag=True):
    """The result so far."""

    result: ExploreResult
    is_final: bool = False
