"""One job's burst buffer."""

from typing import Literal

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.sim import SimThread

BufferState = Literal[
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
    state: BufferState = "pending"
    charge: int | None = None  # None while it has no allocation.
    created: int = 0
    hurry: bool = False  # `scancel --hurry` was given.
    pre_run_failures: int = 0
    attempt: int = 0  # Counts stage-ins, so that the polling of an abandoned one can tell.
    child: SimThread | None = None  # The process that a cancel would kill.

    def enter(self, state: BufferState) -> None:
        self.state = self.job.show_job_fields["BurstBufferState"] = state
