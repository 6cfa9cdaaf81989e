"""Computes how much of one node a job could use."""

from typing import NamedTuple

from workbench.cluster.model.node import Node
from workbench.cluster.model.request import GresCounts, ResourceRequirements
from workbench.project.settings import NodeConf

_UNLIMITED = 0xFFFF


class NodeCapacity(NamedTuple):
    """The CPUs and the GRES of a node that a job could use, and the number of its tasks that fit there."""

    node: Node
    cpus: int
    tasks: int
    gres: tuple[int, ...]  # One count for each item of ResourceRequirements.gres.


def hardware_shortage(needs: ResourceRequirements, node: NodeConf) -> str | None:
    """Return Slurm's name for the first kind of hardware of which the node has too little for the job."""
    layout = needs.layout
    tasks_per_core = 0 if layout.ntasks_per_core == _UNLIMITED else layout.ntasks_per_core or 0
    task_cpus = node.sockets * node.cores_per_socket * tasks_per_core * needs.cpus_per_task
    if needs.cpus_per_node > max(node.cpus, task_cpus):
        return "CPU count per node"
    if (needs.memory_per_node or needs.memory_per_cpu) > node.memory_mb:
        return "Memory specification"
    if needs.tmp_disk_mb > node.tmp_disk_mb:
        return "Temporary disk specification"
    if (
        (layout.sockets_per_node or 0) > node.sockets
        or (layout.cores_per_socket or 0) > node.cores_per_socket
        or (layout.threads_per_core or 0) > node.threads_per_core
    ):
        return "Socket, core and/or thread specification"
    return None


def cpus_per_core(node: NodeConf) -> int:
    """Return how many of the node's CPUs share a core. It is 1 if slurm.conf counts cores as CPUs."""
    return node.threads_per_core if node.cpus > node.sockets * node.cores_per_socket else 1


def used_cpus_per_core(needs: ResourceRequirements, node: NodeConf) -> int:
    """Return how many CPUs of each core the job's tasks use."""
    threads, layout = cpus_per_core(node), needs.layout
    if layout.ntasks_per_core:
        threads = min(threads, layout.ntasks_per_core * needs.cpus_per_task)
    return threads if layout.threads_per_core is None else min(threads, layout.threads_per_core)


def node_capacity(needs: ResourceRequirements, node: Node, empty: bool) -> NodeCapacity | None:
    """Return what the job could use, or None if it does not fit. With `empty`, other jobs are ignored."""
    conf = node.conf
    if (needs.exclusive and node.allocations and not empty) or hardware_shortage(needs, conf):
        return None
    memory = conf.memory_mb - (0 if empty else node.memory_used)
    cpus = _usable_cpus(needs, conf, conf.cpus - (0 if empty else node.cpus_used))
    if not any(gres.memory for gres in needs.gres):
        cpus = _cpus_with_memory(needs, conf, cpus, memory)
    tasks = cpus // needs.cpus_per_task
    gres_counts = []
    for gres in needs.gres:
        count = _usable_gres(gres, node, cpus, memory, empty)
        if count < max(gres.per_node, 1):
            return None
        tasks = min(tasks, count // gres.per_task) if gres.per_task else tasks
        gres_counts.append(gres.per_node or count)
    fewest_tasks = 1 if needs.overcommit else needs.tasks_per_node or 1
    if cpus < needs.cpus_per_node or tasks < max(fewest_tasks, needs.arbitrary_tasks.get(conf.name, 0)):
        return None
    return NodeCapacity(node, cpus, min(tasks, needs.tasks_per_node or tasks), tuple(gres_counts))


def _usable_cpus(needs: ResourceRequirements, node: NodeConf, free_cpus: int) -> int:
    """Limit a node's free CPUs by the job's threads per core, and by its tasks per socket and per node."""
    cpus = free_cpus // cpus_per_core(node) * used_cpus_per_core(needs, node)
    tasks = cpus
    if (per_socket := needs.layout.ntasks_per_socket) and per_socket != _UNLIMITED:
        if per_socket > node.cores_per_socket * cpus_per_core(node):
            return 0
        tasks = min(tasks, per_socket * node.sockets)
        cpus = min(cpus, tasks * needs.cpus_per_task)
    if needs.tasks_per_node and not needs.exclusive and not needs.gres:
        cpus = min(cpus, needs.tasks_per_node * needs.cpus_per_task)
    return cpus


def _cpus_with_memory(needs: ResourceRequirements, node: NodeConf, cpus: int, free_memory: int) -> int:
    if not needs.counts_memory:
        return cpus
    if needs.memory_per_node is not None:
        return cpus if (needs.memory_per_node or node.memory_mb) <= free_memory else 0
    affordable = free_memory // needs.memory_per_cpu
    return 0 if needs.exclusive and affordable < cpus else min(cpus, affordable)


def _usable_gres(gres: GresCounts, node: Node, cpus: int, free_memory: int, empty: bool) -> int:
    count = min(node.gres_total(key) - (0 if empty else node.gres_used[key]) for key in (gres.key, gres.name))
    if gres.cpus:
        count = min(count, cpus // gres.cpus)
    return min(count, free_memory // gres.memory) if gres.memory else count
