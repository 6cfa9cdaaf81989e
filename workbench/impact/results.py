"""The results of comparing two scripts, for one job and for all of them."""

from msgspec import Struct

from workbench.trace.events import Place


class JobOutcome(Struct, frozen=True, gc=False):
    """What Slurm does with a job under one script. The values of a rejected job are None."""

    accepted: bool
    partition: str | None = None
    qos: str | None = None
    time_limit: int | None = None  # In minutes. It is also None if the time is unlimited.
    account: str | None = None
    error: str | None = None  # The message that the user gets if the job is rejected.


class Change(Struct, frozen=True, gc=False):
    """One way in which the new script treats a job differently."""

    # "rejected", "accepted", "stops-slurmctld", "lua-error", "waits", or the name of a field of the job.
    kind: str
    text: str  # It completes the sentence "These jobs ...".
    place: Place | None = None  # The deciding line.
    in_old_script: bool = False  # The deciding line is one of the old script that no longer applies.
    error: str = ""  # The name of Slurm's error code, for a rejection.
    is_at_line: bool = False  # The script ended at the deciding line, instead of setting a field there.


class JobImpact(Struct, frozen=True, gc=False):
    """The comparison for one job."""

    job_id: int
    user: str
    command: tuple[str, ...]  # The command line that was simulated.
    before: JobOutcome
    after: JobOutcome
    changes: tuple[Change, ...] = ()
    doubts: tuple[str, ...] = ()  # The reasons why the result may be wrong.
    recorded: str = ""  # The values that sacct recorded, where they differ from the old script's result.

    @property
    def changed(self) -> bool:
        return bool(self.changes)

    @property
    def certain(self) -> bool:
        return not self.doubts
