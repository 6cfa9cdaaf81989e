"""One job's burst buffer."""

from typing import Literal

from msgspec import Struct

from workbench.cluster.job import Job
from workbench.sim import Thread

State = Literal[
    "pending",
    "staging-in",
    "staged-in",
    "pre-run",
    "running",
    "post-run",
    "staging-out",
    "teardown",
    "complete",
]


class Buffer(Struct, eq=False):
    job: Job
    pool: str  # Empty if it asks for no capacity.
    size: int
    state: State = "pending"
    charge: int | None = None  # None while it has no allocation.
    created: int = 0
    hurry: bool = False  # `scancel --hurry` was given.
    pre_run_failures: int = 0
    attempt: int = 0  # Counts stage-ins, so that the polling of an abandoned one can tell.
    child: Thread | None = None  # The process that a cancel would kill.

    def enter(self, state: State) -> None:
        self.state = self.job.details["BurstBufferState"] = state
