"""Finds the partitions of a request, and checks the request against their access rules and limits."""

from itertools import accumulate
from typing import NamedTuple

from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, ResourceRequirements, SlurmError
from workbench.cluster.slurmctld.accounting.partition_access import (
    access_error,
    allows_group,
    restriction_error,
    with_qos_exemptions,
)
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.requirements import listed_nodes
from workbench.project.settings import SlurmConf, User
from workbench.slurm.constants import NO_VAL
from workbench.slurm.states import JobReason, PartitionState
from workbench.util.text import split_commas

_ACCEPTS_JOBS = (PartitionState.UP, PartitionState.DOWN)
_STARTS_JOBS = (PartitionState.UP, PartitionState.DRAIN)
_REASON_BY_ERROR = {
    "ESLURM_INVALID_NODE_COUNT": JobReason.PARTITION_NODE_LIMIT,
    "ESLURM_INVALID_TIME_LIMIT": JobReason.PARTITION_TIME_LIMIT,
}


class _Size(NamedTuple):
    """The values of a job that a partition limits. None means "not set"."""

    min_cpus: int | None
    min_nodes: int | None
    max_nodes: int | None
    minutes: int | None
    required_nodes: int = 0


def enforcement(conf: SlurmConf) -> str:
    """Return the value of EnforcePartLimits as "all", "any" or "no"."""
    value = conf.get("EnforcePartLimits", "no").lower()
    return "all" if value == "all" else "any" if value in ("any", "yes", "up", "true", "1") else "no"


def may_use_partition(partition: Partition, user: User, requester: User | None = None) -> bool:
    """Whether a job of `user` may run in the partition. `requester` is set if another user asks for that."""
    conf = partition.conf
    if user.uid == 0:
        return not conf.flag("DisableRootJobs")
    return allows_group(partition, user) and ((requester or user).uid == 0 or not conf.flag("RootOnly"))


def resolve_partitions(controller: Controller, request: JobRequest, messages: list[str]) -> list[Partition]:
    """Return the request's partitions, highest PriorityTier first, and store their names in the request.

    A partition that accepts no jobs is replaced with its Alternate, or left out. Raises SlurmError.
    """
    names = list(dict.fromkeys(split_commas(request.partition))) or [_default_partition(controller, request)]
    if unknown := [name for name in names if name not in controller.partitions]:
        messages.append(f"invalid partition specified: {','.join(unknown)}")
        raise SlurmError("ESLURM_INVALID_PARTITION_NAME")
    requested = [controller.partitions[name] for name in names]
    requested.sort(key=lambda partition: -int(partition.conf.values.get("prioritytier", 1)))
    partitions = [open_one for each in requested if (open_one := _open_partition(controller, each))]
    if not partitions:
        raise SlurmError("ESLURM_PARTITION_NOT_AVAIL")
    request.partition = ",".join(partition.name for partition in partitions)
    return partitions


def _default_partition(controller: Controller, request: JobRequest) -> str:
    reservation = controller.reservations.get(request.reservation or "")
    if reservation and reservation.partition:
        return reservation.partition
    for partition in reversed(controller.partitions.values()):
        if partition.conf.default:
            return partition.name
    raise SlurmError("ESLURM_DEFAULT_PARTITION_NOT_SET")


def _open_partition(controller: Controller, partition: Partition | None) -> Partition | None:
    """Follow the Alternate settings to the first partition that accepts jobs."""
    visited = set()
    while partition and partition.state not in _ACCEPTS_JOBS:
        if partition in visited:
            return None
        visited.add(partition)
        partition = controller.partitions.get(partition.conf.values.get("alternate", ""))
    return partition


def _size_error(controller: Controller, partition: Partition, size: _Size) -> str | None:
    conf, starts_jobs = partition.conf, partition.state in _STARTS_JOBS
    if starts_jobs and size.min_cpus and not _has_cpus(controller, partition, size.min_cpus):
        return "ESLURM_TOO_MANY_REQUESTED_CPUS"
    if starts_jobs and (size.min_nodes or 0) > len(conf.nodes):
        return "ESLURM_INVALID_NODE_COUNT"
    if size.required_nodes & ~partition.mask:
        return "ESLURM_REQUESTED_NODES_NOT_IN_PARTITION"
    too_few_nodes = size.min_nodes is not None and size.min_nodes < conf.min_nodes
    if starts_jobs and (too_few_nodes or (size.max_nodes or 0) > conf.max_nodes):
        return "ESLURM_INVALID_NODE_COUNT"
    if starts_jobs and (size.minutes or 0) > conf.max_minutes:
        return "ESLURM_INVALID_TIME_LIMIT"
    return None


def _has_cpus(controller: Controller, partition: Partition, cpus: int) -> bool:
    per_node = partition.conf.values.get("maxcpuspernode", "")
    if per_node.isdecimal() and cpus > int(per_node) * len(partition.conf.nodes):
        return False
    if cpus <= len(partition.conf.nodes):  # This shortcut matters on a large cluster.
        return True
    running_totals = accumulate(node.conf.cpus for node in controller.nodes.members(partition.mask))
    return any(total >= cpus for total in running_totals)


def partition_error(
    controller: Controller, partition: Partition, request: JobRequest, user: User
) -> str | None:
    """Return the name of the error with which one partition rejects the request, if it does."""
    relaxed = with_qos_exemptions(controller, partition, request)
    return restriction_error(controller, partition, request, user) or _limit_error(
        controller, relaxed, request, user
    )


def _limit_error(controller: Controller, relaxed: Partition, request: JobRequest, user: User) -> str | None:
    """Check the request's size and the access lists. `relaxed` is the result of `with_qos_exemptions`."""
    required = listed_nodes(request, controller.nodes)[0]
    size = _Size(request.min_cpus, request.min_nodes, request.max_nodes, request.time_limit, required)
    return _size_error(controller, relaxed, size) or access_error(controller, relaxed, request, user)


def check_partitions(
    controller: Controller,
    request: JobRequest,
    user: User,
    partitions: list[Partition],
    is_list: bool = False,
) -> None:
    """Check the request against its partitions, and apply their MinNodes and DefaultTime to it.

    `is_list` says that the job named several partitions, even if only one of them accepts jobs.
    """
    enforced = enforcement(controller.conf)
    partitions = [with_qos_exemptions(controller, partition, request) for partition in partitions]
    restrictions = [restriction_error(controller, partition, request, user) for partition in partitions]
    errors = [
        restriction or _limit_error(controller, partition, request, user)
        for partition, restriction in zip(partitions, restrictions, strict=True)
    ]
    # A restriction is ignored only in a list of partitions, and only without EnforcePartLimits.
    is_restricted = enforced != "no" or (len(partitions) == 1 and not is_list)
    for error, restriction in zip(errors, restrictions, strict=True):
        if error and (enforced == "all" or (restriction and is_restricted)):
            raise SlurmError(error)
    if restrictions[0] and request.max_nodes is None:  # `min_nodes` always has a value by now.
        controller.report_not_modelled(
            f"The job may not use `{partitions[0].name}`, which is the first of its partitions, and it has "
            "no node count. Slurm accepts it, but keeps it pending with the reason PartitionNodeLimit. Here "
            "it can start in another partition.",
            "Remove that partition from the job's list, or give the job a node count.",
        )
    if all(errors) and enforced == "any":
        raise SlurmError(errors[-1] or "")
    _check_node_counts(request, partitions, enforced != "no")
    _check_time_limits(request, partitions, enforced != "no")
    _check_deadline(request, controller.now)


def _check_node_counts(request: JobRequest, partitions: list[Partition], enforced: bool) -> None:
    fewest = min(partition.conf.min_nodes for partition in partitions)
    most = max(partition.conf.max_nodes for partition in partitions)
    allows_fewest = request.max_nodes is None or request.max_nodes >= fewest
    if enforced and ((request.min_nodes or 0) > most or not allows_fewest):
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    if allows_fewest:
        request.min_nodes = max(request.min_nodes or 0, fewest)
    if enforced and request.num_tasks is not None and request.num_tasks < fewest:
        raise SlurmError("ESLURM_BAD_TASK_COUNT")
    if request.min_nodes == 0 and not may_have_no_nodes(request):
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")


def may_have_no_nodes(request: JobRequest) -> bool:
    """Whether the request may ask for 0 nodes, as a job that only manages a burst buffer does."""
    is_plain = not request.array_inx and request.number("het_job_offset") is None
    return is_plain and bool(request.burst_buffer or request.script)


def _check_time_limits(request: JobRequest, partitions: list[Partition], enforced: bool) -> None:
    longest = max(partition.conf.max_minutes for partition in partitions)
    if request.time_limit is None:
        request.time_limit = partitions[0].conf.default_minutes
    limit, minimum = request.time_limit, request.time_min
    if minimum is None:
        if enforced and (limit or 0) > longest:
            raise SlurmError("ESLURM_INVALID_TIME_LIMIT")
    elif minimum > min(longest, NO_VAL if limit is None else limit):
        raise SlurmError("ESLURM_INVALID_TIME_MIN_LIMIT")


def _check_deadline(request: JobRequest, now: int) -> None:
    if not (deadline := request.number("deadline")):
        return
    available_s = deadline - max(request.begin_time or 0, now)
    if available_s >= 0 and (request.time_min or 0) * 60 > available_s:
        raise SlurmError("ESLURM_INVALID_TIME_MIN_LIMIT")
    if (request.time_min or request.time_limit or 0) * 60 > available_s:
        raise SlurmError("ESLURM_INVALID_TIME_LIMIT")


def partition_limit_reason(
    controller: Controller, needs: ResourceRequirements, minutes: int | None, partition: Partition
) -> JobReason | None:
    """Return the reason why the partition does not let an accepted job start, if it does not."""
    size = _Size(needs.min_cpus, needs.min_nodes, needs.max_nodes, minutes)
    if error := _size_error(controller, partition, size):
        return _REASON_BY_ERROR.get(error, JobReason.PARTITION_CONFIG)
    if partition.state == PartitionState.DOWN:
        return JobReason.PARTITION_DOWN
    if partition.state == PartitionState.INACTIVE:
        return JobReason.PARTITION_INACTIVE
    return JobReason.MAX_MEM_PER_LIMIT if needs.exceeds_memory_limit else None
