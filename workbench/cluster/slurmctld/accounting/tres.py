"""Counts the trackable resources (TRES) that a job requests or has been allocated."""

from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.slurmctld.controller import Controller


def is_counted(tres: str) -> bool:
    """Whether a limit on this TRES is simulated. The TRES is empty for a limit on jobs or time."""
    return tres.partition("/")[0] in ("", "cpu", "mem", "node", "billing", "gres", "license")


def requested_tres(
    controller: Controller,
    needs: ResourceRequirements,
    licenses: Iterable[LicenseDemand],
    partition: Partition | None,
) -> Counter[str]:
    nodes, cpus = needs.min_nodes, needs.min_cpus
    if needs.memory_per_node is None:
        memory = needs.memory_per_cpu * cpus
    else:  # A request for all memory counts the memory of the partition's first node.
        members = controller.nodes.members(partition.mask) if partition else ()
        memory = nodes * (needs.memory_per_node or next((node.conf.memory_mb for node in members), 0))
    counts = Counter(cpu=cpus, mem=memory, node=nodes, billing=cpus)
    for gres in needs.gres:  # A request for "gpu:a100" also counts as a request for "gpu".
        counts.update({f"gres/{name.lower()}": gres.total for name in (gres.name, gres.key)})
    return counts + _license_tres(licenses)


def allocated_tres(shares: Sequence[NodeAllocation], licenses: Iterable[LicenseDemand]) -> Counter[str]:
    cpus = sum(share.cpus for share in shares)
    counts = Counter(cpu=cpus, mem=sum(share.memory_mb for share in shares), node=len(shares), billing=cpus)
    for share in shares:
        counts.update({f"gres/{name.lower()}": count for name, count in share.gres.items()})
    return counts + _license_tres(licenses)


def _license_tres(licenses: Iterable[LicenseDemand]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for demand in licenses:
        counts[f"license/{demand.name.lower()}"] += demand.count
    return counts
