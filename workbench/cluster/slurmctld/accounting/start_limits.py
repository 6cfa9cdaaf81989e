"""The partition access lists and the limits that keep a job pending."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.node import Partition
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld.accounting import notes
from workbench.cluster.slurmctld.accounting.associations import find_association
from workbench.cluster.slurmctld.accounting.job_limits import JobLimits, Limit, running_jobs
from workbench.cluster.slurmctld.accounting.partition_access import (
    account_denial,
    allows_account,
    allows_group,
    qos_denial,
    restriction_error,
)
from workbench.cluster.slurmctld.accounting.submit_limits import exceeds_size
from workbench.cluster.slurmctld.accounting.tres import allocated_tres, requested_tres
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.accounting.database import Qos
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

# The names of the QOS limits and of the association limits, in the order of Slurm's checks. It checks the
# first group before it selects nodes, and the second group afterwards.
_BEFORE_SELECTION = (
    "GrpJobs MaxJobsPerAccount MaxJobsPerUser MaxWallDurationPerJob",
    "GrpJobs MaxJobs MaxWallDurationPerJob",
)
_AFTER_SELECTION = (
    "GrpTRES MaxTRESMinsPerJob MaxTRESPerJob MaxTRESPerNode MinTRESPerJob MaxTRESPerAccount MaxTRESPerUser",
    "GrpTRES MaxTRESMinsPerJob MaxTRESPerJob MaxTRESPerNode",
)
_SHARED_TRES_LIMITS = ("GrpTRES", "MaxTRESPerAccount", "MaxTRESPerUser")
_NODE_COUNT_LIMITS = ("MaxTRESPerAccount MaxTRESPerJob MaxTRESPerUser GrpTRES", "GrpTRES MaxTRESPerJob")


def veto_before_selection(controller: Controller, job: Job, partition: Partition) -> Veto | None:
    """Return the reason why the job may not start in the partition, whichever nodes it would get."""
    vetoes = [
        _Check(controller, job, partition, qos).before_selection() for qos in _qos_list(controller, job)
    ]
    return vetoes[-1] if all(vetoes) else None


def veto_after_selection(
    controller: Controller, job: Job, partition: Partition, shares: Sequence[NodeAllocation]
) -> Veto | None:
    """Make all checks. If no nodes are free, `shares` is empty and the requested TRES are counted.

    A job that passes with `shares` is about to start, so it is given the first of its QOS that passes.
    """
    veto = None
    for qos in _qos_list(controller, job):
        check = _Check(controller, job, partition, qos)
        if not (veto := check.before_selection() or check.after_selection(shares)):
            job.qos = qos.name if qos and shares else job.qos
            break
    return veto


def partition_for_placement(controller: Controller, job: Job, partition: Partition) -> Partition:
    """Return the partition with the range of node counts that the job's QOS and association allow.

    `partition` must already be without the limits that the job's QOS lifts.
    """
    limit = _Check(controller, job, partition, _qos_list(controller, job)[0]).lowest_node_limit()
    if (
        limit
        and max(job.requirements.min_nodes, partition.conf.min_nodes)
        <= limit.value
        < partition.conf.max_nodes
    ):
        return Partition(replace(partition.conf, max_nodes=limit.value), partition.mask)
    return partition


def _qos_list(controller: Controller, job: Job) -> Sequence[Qos | None]:
    is_active = controller.accounting.is_active(controller.conf)
    return (controller.accounting.find_qos(job.request.qos) if is_active else []) or [None]


class _Check:
    """Checks one job with one of its QOS in one of its partitions."""

    def __init__(self, controller: Controller, job: Job, partition: Partition, qos: Qos | None) -> None:
        self._controller, self._job, self._partition, self._qos = controller, job, partition, qos
        self._limits: JobLimits | None = None
        if controller.accounting.enforces(controller.conf, "limits"):
            association = find_association(controller, job.request, job.user)
            self._limits = JobLimits(controller, association, qos, partition) if association else None

    def before_selection(self) -> Veto | None:
        controller, job, limits = self._controller, self._job, self._limits
        if limits is None:
            return self._access_veto()
        for limit in limits.in_order(*_BEFORE_SELECTION):
            if "Wall" in limit.name:
                exceeded = not job.time_limit_set_by_operator and _exceeds_wall(controller, job, limit)
            else:
                exceeded = len(limits.jobs_sharing(limit, running_jobs(controller))) >= limit.value
            if exceeded:
                return Veto(Cause(f"the job would exceed {limit}"), limit.reason)
        return self._access_veto()

    def after_selection(self, shares: Sequence[NodeAllocation]) -> Veto | None:
        controller, job, limits = self._controller, self._job, self._limits
        if limits is None:
            return None
        if shares:
            tres = allocated_tres(job, shares)
        else:
            tres = requested_tres(
                controller, job.request, job.requirements, job.licenses.demands, self._partition
            )
        lowest = self.lowest_node_limit()
        if lowest and job.requirements.min_nodes > lowest.value:
            return Veto(Cause(f"the job would exceed {lowest}"), lowest.reason)
        for limit in limits.in_order(*_AFTER_SELECTION):
            if limit.tres not in job.tres_set_by_operator and _exceeds_tres(
                controller, job, tres, shares, limits, limit
            ):
                return Veto(Cause(f"the job does not meet {limit}"), limit.reason)
        return None

    def lowest_node_limit(self) -> Limit | None:
        limits = self._limits.in_order(*_NODE_COUNT_LIMITS) if self._limits else ()
        on_nodes = (limit for limit in limits if limit.tres == "node")
        return min(on_nodes, key=lambda limit: limit.value, default=None)

    def _access_veto(self) -> Veto | None:
        controller, job, partition = self._controller, self._job, self._partition
        if restriction_error(controller, partition, job.request, job.user):
            cause = Cause(f"the access settings of partition {partition.name} exclude the job")
            return Veto(cause, JobReason.PARTITION_CONFIG)
        if denial := qos_denial(controller, partition, self._qos):
            cause = Cause(f"partition {partition.name} does not allow the job's QOS")
            return Veto(cause, JobReason.QOS_NOT_ALLOWED, denial)
        if not allows_account(controller, partition, job.request.account):
            cause = Cause(f"partition {partition.name} does not allow the account {job.request.account}")
            if controller.release.has(Behaviour.ACCOUNT_LISTS_INCLUDE_SUB_ACCOUNTS):
                return Veto(cause, JobReason.PARTITION_CONFIG)
            return Veto(cause, JobReason.ACCOUNT_NOT_ALLOWED, account_denial(partition, job.request.account))
        if not allows_group(partition, job.user):
            description = (
                f"uid {job.user.uid} not in group permitted to use this partition ({partition.name}). "
                f"groups allowed: {partition.conf.values['allowgroups']}"
            )
            cause = Cause(f"partition {partition.name} does not allow the groups of {job.user.name}")
            return Veto(cause, JobReason.ACCOUNT_NOT_ALLOWED, description)
        return None


def _exceeds_wall(controller: Controller, job: Job, limit: Limit) -> bool:
    """A time limit that the job did not request comes from the limits, so it never exceeds them."""
    exceeded = (job.request.time_limit or 0) > limit.value
    if exceeded and (job.request.time_min or INFINITE) <= limit.value:
        message = (
            "Shortening a job to its --time-min to meet MaxWall is not simulated. The job stays pending, "
            "although Slurm may start it."
        )
        notes.report_once(controller, message)
    return exceeded


def _exceeds_tres(
    controller: Controller,
    job: Job,
    tres: Counter[str],
    shares: Sequence[NodeAllocation],
    limits: JobLimits,
    limit: Limit,
) -> bool:
    if limit.name == "MaxTRESMinsPerJob":
        return tres[limit.tres] * (job.time_limit or INFINITE) > limit.value
    if limit.name not in _SHARED_TRES_LIMITS or not tres[limit.tres]:
        return exceeds_size(limit, tres)
    others = limits.jobs_sharing(limit, running_jobs(controller))
    used = [(other, list(other.allocation.by_node.values())) for other in others if other.allocation]
    if limit.tres == "node":  # A node counts once, even if several of the jobs use it.
        nodes = {share.node.name for _, group in (*used, (job, shares)) for share in group}
        return len(nodes) + (0 if shares else tres["node"]) > limit.value
    return (
        sum(allocated_tres(other, group)[limit.tres] for other, group in used) + tres[limit.tres]
        > limit.value
    )
