"""The state of a job's burst buffer."""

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
    """One job's burst buffer: what the job requested, and how far the staging has got."""

    job: Job
    pool: str  # Empty if the job does not request any capacity.
    size: int
    state: BufferState = "pending"
    charge: int | None = None  # The bytes allocated in the pool, or None if nothing is allocated.
    created: int = 0
    hurry: bool = False  # `scancel --hurry` was given.
    pre_run_failures: int = 0
    attempt: int = 0  # Counts the stage-ins, so that an abandoned one can detect that it is out of date.
    child: SimThread | None = None  # The hook process to kill if the job is cancelled.

    def enter(self, state: BufferState) -> None:
        self.state = self.job.show_job_fields["BurstBufferState"] = state
