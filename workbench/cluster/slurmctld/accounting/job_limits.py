"""Finds the QOS and association limits that apply to a job, and the jobs that share each of them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.slurmctld.accounting.associations import find_association
from workbench.cluster.slurmctld.accounting.tres import is_counted
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.accounting.database import Association, Limits, Qos
from workbench.project.accounting.settings import format_limit, limit_counts
from workbench.slurm.states import JobReason, limit_reason

# The limits of a QOS that replace an association's limit with a different name.
_REPLACED_BY = {
    "MaxJobs": ("MaxJobsPerUser", "MaxJobsPerAccount"),
    "MaxSubmitJobs": ("MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount"),
}


class Limit(Struct, frozen=True):
    """One limit of a QOS or an association, for one TRES if it is a limit on TRES."""

    owner: Qos | Association
    name: str
    tres: str
    value: int

    @property
    def reason(self) -> JobReason:
        return limit_reason("qos" if isinstance(self.owner, Qos) else "association", self.name, self.tres)

    def __str__(self) -> str:
        setting = f"{self.name}={format_limit({(self.name, self.tres): self.value}, self.name)}"
        if isinstance(self.owner, Qos):
            return f"{setting} of QOS {self.owner.name}"
        user = f"user {self.owner.user} in " if self.owner.user else ""
        return f"{setting} of {user}account {self.owner.account}"


class JobLimits:
    """The limits of a job with one QOS in one partition.

    If several records set the same limit, only the first applies. The order is the partition's QOS, the job's
    QOS and the association. The flag OverPartQOS puts the job's QOS first. The Grp limits of the accounts
    above the association all apply, unless a QOS sets the same limit.
    """

    def __init__(
        self, controller: Controller, association: Association, qos: Qos | None, partition: Partition
    ) -> None:
        self._controller, self._association = controller, association
        partition_qos = controller.accounting.find_qos(partition.conf.values.get("qos"))
        self.qos_list = [other for other in partition_qos if other is not qos]
        if qos:
            self.qos_list.insert(0 if "OverPartQOS" in qos.flags else len(self.qos_list), qos)
        self._levels: list[tuple[Qos | Association, Limits]] = []
        self.all: Limits = {}  # Every limit that applies, at whichever level.
        for record in self.qos_list:
            own = {key: value for key, value in record.limits.items() if key not in self.all}
            self._levels.append((record, own))
            self.all |= own
        set_by_qos, database = set(self.all), controller.accounting.database
        for level in database.lineage(association):
            limits = database.effective_limits(level) if level is association else level.limits
            own = {
                (name, tres): value
                for (name, tres), value in limits.items()
                if (level is association or name.startswith("Grp"))
                and not any((other, tres) in set_by_qos for other in _REPLACED_BY.get(name, (name,)))
            }
            self._levels.append((level, own))
            self.all |= own

    def in_order(self, qos_names: str, association_names: str) -> Iterator[Limit]:
        """Yield the limits with these names that are set. Each argument lists names, separated by spaces."""
        for owner, limits in self._levels:
            for name in (
                (qos_names if isinstance(owner, Qos) else association_names).split() if limits else ()
            ):
                for tres, value in limit_counts(limits, name).items():
                    if is_counted(tres):
                        yield Limit(owner, name, tres, value)

    def jobs_sharing(self, limit: Limit, jobs: Iterable[Job]) -> list[Job]:
        """Return those of the jobs that count against a limit."""
        return [job for job in jobs if self._shares(limit, job)]

    def _shares(self, limit: Limit, job: Job) -> bool:
        controller, own = self._controller, self._association
        if isinstance(limit.owner, Association):
            association = find_association(controller, job.request, job.user)
            levels = controller.accounting.database.lineage(association) if association else ()
            return any(level is limit.owner for level in levels)
        if limit.name.endswith("PerUser") and job.user.name != own.user:
            return False
        if limit.name.endswith("PerAccount") and job.request.account != own.account:
            return False
        partitions = [job.allocation.partition] if job.allocation else job.partitions
        names = ((job.qos if job.allocation else job.request.qos) or "").lower().split(",") + [
            partition.conf.values.get("qos", "").lower()
            for partition in filter(None, map(controller.partitions.get, partitions))
        ]
        return limit.owner.name in names


def running_jobs(controller: Controller) -> list[Job]:
    return [job for job in controller.allocated_jobs.values() if job.active]
