"""Applies the defaults and limits of each of a job's partitions to it."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import ResourceRequirements, SlurmError
from workbench.cluster.slurmctld.accounting.partition_access import with_qos_exemptions
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.field_checks import store_cpus_per_task
from workbench.cluster.slurmctld.memory_limits import apply_memory_limit, configured_number
from workbench.cluster.slurmctld.partition_checks import partition_limit_reason
from workbench.cluster.slurmctld.requirements import PARTITION_KEYS, base_requirements
from workbench.slurm.states import JobReason


class PartitionFit(Struct, frozen=True):
    """What a pending job needs in one of its partitions, and the limits that apply to it there."""

    partition: Partition
    relaxed: Partition  # The partition without the limits that the job's QOS lifts.
    needs: ResourceRequirements
    based_on: ResourceRequirements  # The job's requirements when `needs` was computed.


def fit_to_partition(controller: Controller, job: Job, partition: Partition) -> PartitionFit:
    relaxed = with_qos_exemptions(controller, partition, job.request)
    return PartitionFit(partition, relaxed, _requirements_in(controller, job, partition), job.requirements)


def _requirements_in(controller: Controller, job: Job, partition: Partition) -> ResourceRequirements:
    """Return what a pending job needs in one of its partitions, which can each have their own defaults."""
    needs = job.requirements
    if len(job.partitions) > 1 and _partitions_differ(controller, job):
        with suppress(SlurmError):  # An update can make the job's fields contradict each other.
            own = base_requirements(job.request, controller.conf, partition.conf, controller.nodes)
            needs = replace(own, max_nodes=needs.max_nodes)
    return apply_memory_limit(needs, controller.conf, partition.conf, controller.nodes)


def _partitions_differ(controller: Controller, job: Job) -> bool:
    listed = filter(None, map(controller.partitions.get, job.partitions))
    return len({tuple(map(each.conf.values.get, PARTITION_KEYS)) for each in listed}) > 1


def adapt_to_partition(controller: Controller, job: Job, fit: PartitionFit) -> None:
    """Store what the job needs in a partition. Slurm does this only if the job is within its limits."""
    needs = fit.needs
    if job.requirements is not fit.based_on:  # An attempt in an earlier partition has changed the job.
        needs = _requirements_in(controller, job, fit.partition)
    job.requirements = needs
    if needs.memory_per_node is None:  # The CPUs that are added for memory per node do not appear there.
        store_cpus_per_task(job.request, needs.cpus_per_task)


def exceeded_limit(
    controller: Controller, job: Job, fit: PartitionFit, minutes: int | None
) -> JobReason | None:
    """Return the reason why the partition's state or limits do not let the job start, if they do not."""
    needs, requested_cpus = fit.needs, job.request.min_cpus
    if requested_cpus and requested_cpus < needs.min_cpus:  # The CPUs that MaxMemPerCPU adds do not count.
        needs = replace(needs, min_cpus=requested_cpus)
    return partition_limit_reason(controller, needs, minutes, fit.relaxed)


def apply_gpu_defaults(controller: Controller, job: Job, partition: Partition) -> None:
    """Put DefCpuPerGPU and DefMemPerGPU into the record of a job with GPUs, as node selection does."""
    request, needs = job.request, job.requirements
    if not (gpus := [gres for gres in needs.gres if gres.name == "gpu"]):
        return
    per_task = max(needs.cpus_per_task, *(gres.per_task * gres.cpus for gres in gpus))
    job.requirements = replace(needs, cpus_per_task=per_task)
    for field, key in (("cpus_per_tres", "DefCpuPerGPU"), ("mem_per_tres", "DefMemPerGPU")):
        if not (request.text(field) or "").startswith("gres"):  # The job did not ask for its own value.
            default = configured_number(key, controller.conf, partition.conf)
            applies = default and not (field == "cpus_per_tres" and request.cpus_per_task)
            request.set(field, f"gpu:{default}" if applies else None)
