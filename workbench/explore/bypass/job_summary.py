"""Describes what a job gets from Slurm, independently of the options that were used to request it."""

from msgspec import Struct

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.request import GresCounts
from workbench.cluster.slurmctld.accounting.partition_access import with_qos_exemptions
from workbench.cluster.slurmctld.accounting.start_limits import veto_before_selection
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.memory_limits import memory_is_given
from workbench.cluster.slurmctld.partition_checks import partition_limit_reason
from workbench.cluster.slurmctld.scheduling.node_selection import within_partition
from workbench.cluster.slurmctld.scheduling.placement import place_on_empty_cluster
from workbench.slurm.constants import INFINITE


class JobSummary(Struct, frozen=True):
    """The settings of a job that a policy can restrict, and its size on an idle cluster."""

    id: int
    partitions: tuple[str, ...]
    usable_partitions: tuple[str, ...]  # Those of its partitions in which the job can start.
    nodes: int
    tasks: int
    cpus_per_node: int
    memory_mb: int | None  # For each node. It is None if the job has the default.
    gpus: int  # The total.
    gpu_type: str
    # The settings that only one option requests, by that option's name. None means "not set".
    options: dict[str, str | int | None]

    @property
    def settings(self) -> dict[str, object]:
        return {
            "partition": sorted(set(self.partitions)),
            "nodes": self.nodes,
            "tasks": self.tasks,
            "memory": self.memory_mb,
            "gpus": (self.gpus, self.gpu_type),
            **self.options,
        }

    def differences(self, wanted: "JobSummary") -> set[str]:
        """Return the names of the settings of `wanted` that this job lacks. It may have more partitions."""
        ours = self.settings
        names = {name for name, value in wanted.settings.items() if ours[name] != value}
        return names - {"partition"} if set(wanted.partitions) <= set(self.partitions) else names


def summarise_job(controller: Controller, job: Job, preferred_partition: str) -> JobSummary:
    """Describe a job. If it can start in several partitions, its size is that in the preferred one."""
    request, needs = job.request, job.requirements
    placements = {name: shares for name in job.partitions if (shares := _placement(controller, job, name))}
    shares = placements.get(preferred_partition) or next(iter(placements.values()), [])
    nodes = len(shares) or needs.min_nodes or 1
    tasks = sum(share.tasks for share in shares) or needs.tasks or nodes * (needs.tasks_per_node or 1)
    cpus_per_node = max((share.cpus for share in shares), default=-(-tasks // nodes) * needs.cpus_per_task)
    gpu_requests = [gres for gres in needs.gres if gres.name == "gpu"]
    gpus = sum(_gpu_count(gres, nodes, tasks, needs.layout.sockets_per_node or 1) for gres in gpu_requests)
    if memory_is_given(request):
        memory = needs.memory_per_node
        memory = needs.memory_per_cpu * cpus_per_node if memory is None else memory
    else:
        memory = max((gres.memory for gres in gpu_requests), default=0) * -(-gpus // nodes) or None
    return JobSummary(
        job.id,
        tuple(job.partitions),
        tuple(placements),
        nodes,
        tasks,
        cpus_per_node,
        memory,
        gpus,
        ",".join(sorted(gres.type for gres in gpu_requests)),
        options={
            # `job.time_limit` would not do, because a job without a time limit gets one when it starts.
            "time": "UNLIMITED" if request.time_limit == INFINITE else request.time_limit,
            "cpus-per-task": request.cpus_per_task or 1,
            "cpus-per-gpu": max((gres.cpus for gres in gpu_requests), default=0) or None,
            "account": request.account,
            "qos": job.qos or request.qos,
            "constraint": request.features or None,
            "licenses": request.licenses or None,
            "reservation": request.reservation or None,
            "nodelist": request.req_nodes or None,
            "exclude": request.exc_nodes or None,
            "nice": request.nice or None,
            "exclusive": "" if request.shared == 0 else None,
            "hold": "" if job.priority == 0 else None,
        },
    )


def _gpu_count(gres: GresCounts, nodes: int, tasks: int, sockets: int) -> int:
    return gres.per_job or gres.per_node * nodes or gres.per_task * tasks or gres.per_socket * sockets * nodes


def _placement(controller: Controller, job: Job, name: str) -> list[NodeAllocation] | None:
    """Return the job's nodes in an idle partition, or None if Slurm would not start it there."""
    if name not in controller.partitions:
        return None
    partition = with_qos_exemptions(controller, controller.partitions[name], job.request)
    if partition_limit_reason(controller, job.requirements, job.time_limit, partition):
        return None
    if veto_before_selection(controller, job, partition):
        return None
    needs = within_partition(job.requirements, partition)
    return place_on_empty_cluster(controller, job, needs, partition.mask)
