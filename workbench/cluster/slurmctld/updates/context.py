"""The state that the steps of one job update share."""

from msgspec import Struct

from workbench.cluster.model.job import Job, TresAmounts
from workbench.cluster.model.licenses import LicenseRequest
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.settings import User
from workbench.slurm.states import JobState


class JobUpdate(Struct):
    """One update of one job. `change` has the new values, and `job.request` has the job's current ones."""

    controller: Controller
    job: Job
    change: JobRequest
    user: User
    user_hold: bool
    amounts: TresAmounts  # The job's new ReqTRES. It is stored only if the whole update succeeds.
    script_used_files: bool = False  # `slurm_job_modify` tried a file operation during this update.
    tasks_changed: bool = False
    # These values have been checked, and a later step stores them.
    new_partitions: list[Partition] | None = None
    new_accounting: JobRequest | None = None  # The job's request with the new account, QOS and partition.
    new_licenses: LicenseRequest | None = None
    has_gres: bool = False
    deferred_error: str | None = None  # An error that is returned after the remaining steps have run.

    @property
    def by_operator(self) -> bool:
        return self.controller.is_operator(self.user)

    @property
    def pending(self) -> bool:
        return self.job.state == JobState.PENDING

    @property
    def running(self) -> bool:
        return self.job.state == JobState.RUNNING

    @property
    def partition(self) -> Partition | None:
        """The partition whose limits apply: the allocated one, or else the first one that the job names."""
        allocation = self.job.allocation if self.job.active else None
        return self.controller.partitions.get(
            allocation.partition if allocation else self.job.current_partition
        )

    def require_pending(self) -> None:
        if not self.pending:
            raise SlurmError("ESLURM_JOB_NOT_PENDING")

    def require_operator(self) -> None:
        if not self.by_operator:
            raise SlurmError("ESLURM_ACCESS_DENIED")

    def given(self, field: str) -> bool:
        return self.change.get(field) is not None

    def differs(self, field: str) -> bool:
        """Whether the update gives the field a value other than the job's."""
        return self.change.get(field) not in (None, self.job.request.get(field))

    def new_or_current(self, field: str) -> int | None:
        return (self.change if self.given(field) else self.job.request).number(field)

    def store(self, *fields: str) -> None:
        """Copy to the job those of the fields that the update gives. An empty text clears a field."""
        for field in filter(self.given, fields):
            value = self.change.text(field) or self.change.number(field)
            self.job.request.set(field, value)

    def store_if_pending(self, *fields: str) -> None:
        for field in filter(self.given, fields):
            self.require_pending()
            self.store(field)
