"""Counts the trackable resources (TRES) that a job requests or has been allocated."""

from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, ResourceRequirements
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_counts import gres_memory, total_memory
from workbench.cluster.slurmctld.memory_limits import configured_number, memory_is_given


def is_counted(tres: str) -> bool:
    """Whether a limit on this TRES is simulated. The TRES is empty for a limit on jobs or time."""
    return tres.partition("/")[0] in ("", "cpu", "mem", "node", "billing", "gres", "license")


def requested_tres(
    controller: Controller,
    request: JobRequest,
    needs: ResourceRequirements,
    licenses: Iterable[LicenseDemand],
    partition: Partition | None,
) -> Counter[str]:
    nodes, cpus = needs.min_nodes, needs.min_cpus
    if needs.memory_per_node is None:
        memory = needs.memory_per_cpu * cpus
    else:
        memory = total_memory(controller, partition, needs.memory_per_node, nodes)
    memory = (
        gres_memory(request, needs) or _default_gpu_memory(controller, request, needs, partition) or memory
    )
    counts = Counter(cpu=cpus, mem=memory, node=nodes, billing=cpus)
    for gres in needs.gres:  # A request for "gpu:a100" also counts as a request for "gpu".
        counts.update({f"gres/{name.lower()}": gres.total for name in (gres.name, gres.key)})
    return counts + _license_tres(licenses)


def _default_gpu_memory(
    controller: Controller, request: JobRequest, needs: ResourceRequirements, partition: Partition | None
) -> int:
    """Return the megabytes that DefMemPerGPU gives a job, or 0 if that setting does not apply."""
    if partition is None or memory_is_given(request):
        return 0
    gpus = sum(gres.total for gres in needs.gres if gres.name == "gpu")
    return gpus * configured_number("DefMemPerGPU", controller.conf, partition.conf)


def allocated_tres(job: Job, shares: Sequence[NodeAllocation]) -> Counter[str]:
    """Count a job's shares of nodes and its licenses. An exclusive job has all GRES of its nodes."""
    counts = share_tres(shares) + _license_tres(job.licenses.demands if shares else ())
    if job.requirements.exclusive:
        all_gres: Counter[str] = Counter()
        for name, kind, count in (gres for share in shares for gres in share.node.conf.gres):
            all_gres.update(
                {f"gres/{key.lower()}": count for key in (name, f"{name}:{kind}" if kind else name)}
            )
        counts |= all_gres
    return counts


def share_tres(shares: Sequence[NodeAllocation]) -> Counter[str]:
    cpus = sum(share.cpus for share in shares)
    counts = Counter(cpu=cpus, mem=sum(share.memory_mb for share in shares), node=len(shares), billing=cpus)
    for share in shares:
        counts.update({f"gres/{name.lower()}": count for name, count in share.gres.items()})
    return counts


def _license_tres(licenses: Iterable[LicenseDemand]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for demand in licenses:
        counts[f"license/{demand.name.lower()}"] += demand.count
    return counts
