"""Divides a job's tasks, CPUs, memory and GRES among the nodes that were selected for it."""

from collections import Counter

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.slurmctld.scheduling.node_capacity import (
    NodeCapacity,
    cpus_per_core,
    used_cpus_per_core,
)


def divide_job(needs: ResourceRequirements, chosen: list[NodeCapacity]) -> list[NodeAllocation]:
    tasks = _task_counts(needs, chosen)
    gres_counts = [
        [count * gres.per_task for count in tasks]
        if gres.per_task
        else _fill(gres.per_job, [gres.per_node or 1] * len(chosen), [each.gres[index] for each in chosen])
        for index, gres in enumerate(needs.gres)
    ]
    gres_by_node = [[counts[index] for counts in gres_counts] for index in range(len(chosen))]
    fewest_cpus = [
        max(
            [
                needs.cpus_per_node,
                *(gres.cpus * count for gres, count in zip(needs.gres, counts, strict=True)),
            ]
        )
        for counts in gres_by_node
    ]
    # The tasks get their CPUs only up to the job's CPU count, which a script or --overcommit can make lower.
    cpus = _fill(
        needs.min_cpus,
        fewest_cpus,
        [min(count * needs.cpus_per_task, each.cpus) for count, each in zip(tasks, chosen, strict=True)],
    )
    cpus = _fill(needs.min_cpus, cpus, [each.cpus for each in chosen])
    return [_share(needs, *values) for values in zip(chosen, tasks, cpus, gres_by_node, strict=True)]


def _fill(total: int, minimums: list[int], maximums: list[int]) -> list[int]:
    """Give each node its minimum, and fill one node after another with the rest of `total`."""
    counts, spare = [], total - sum(minimums)
    for minimum, maximum in zip(minimums, maximums, strict=True):
        extra = max(0, min(spare, maximum - minimum))
        counts.append(minimum + extra)
        spare -= extra
    return counts


def _task_counts(needs: ResourceRequirements, chosen: list[NodeCapacity]) -> list[int]:
    if needs.arbitrary_tasks:
        return [needs.arbitrary_tasks.get(each.node.name, 0) for each in chosen]
    if needs.tasks is None:
        return [needs.tasks_per_node or 1] * len(chosen)
    if needs.tasks_per_node and needs.tasks == needs.tasks_per_node * needs.min_nodes:
        return [needs.tasks_per_node] * len(chosen)
    counts = _fill(needs.tasks, [1] * len(chosen), [each.tasks for each in chosen])
    each, remainder = divmod(max(0, needs.tasks - sum(counts)), len(chosen))  # These tasks share CPUs.
    return [count + each + (index < remainder) for index, count in enumerate(counts)]


def _share(
    needs: ResourceRequirements, capacity: NodeCapacity, tasks: int, cpus: int, gres_counts: list[int]
) -> NodeAllocation:
    node = capacity.node
    used_cpus = node.conf.cpus if needs.exclusive else cpus
    if needs.exclusive:
        cpus = node.conf.cpus
    elif needs.whole_cores:
        cores = -(-cpus // used_cpus_per_core(needs, node.conf))
        if needs.whole_sockets:
            cores += -cores % node.conf.cores_per_socket
        cpus = cores * cpus_per_core(node.conf)
        used_cpus = cores * (needs.layout.threads_per_core or cpus_per_core(node.conf))
    gres: Counter[str] = Counter()
    gres_memory = 0
    for request, requested in zip(needs.gres, gres_counts, strict=True):
        count = node.gres_total(request.key) if needs.exclusive else requested
        gres.update(dict.fromkeys((request.key, request.name), count))  # "gpu:a100" also counts as "gpu".
        gres_memory += request.memory * count
    if needs.memory_per_node is None:
        memory = min(used_cpus * needs.memory_per_cpu, node.conf.memory_mb)
    else:
        memory = needs.memory_per_node or node.conf.memory_mb
    return NodeAllocation(
        node,
        tasks,
        cpus,
        min(gres_memory or memory, node.conf.memory_mb) if needs.counts_memory else 0,
        dict(gres),
    )
