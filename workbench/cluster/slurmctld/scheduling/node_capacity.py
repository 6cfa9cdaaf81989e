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


def cpus_per_unit(needs: ResourceRequirements, node: NodeConf) -> int:
    """Return how many CPUs are allocated together: those of a socket or of a core, or only one."""
    if needs.whole_sockets:
        return node.cores_per_socket * cpus_per_core(node)
    return cpus_per_core(node) if needs.whole_cores else 1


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
    if (needs.layout.threads_per_core or 0) > cpus_per_core(conf):
        return None
    memory = conf.memory_mb - (0 if empty else node.memory_used)
    cpus = _usable_cpus(needs, conf, conf.cpus - (0 if empty else node.cpus_used))
    if cpus < needs.cpus_per_node:
        return None
    if not any(gres.memory for gres in needs.gres):
        cpus = _cpus_with_memory(needs, conf, cpus, memory)
    gres_counts = [_usable_gres(gres, node, cpus, memory, empty) for gres in needs.gres]
    tasks, fewest_tasks = cpus // needs.cpus_per_task, _fewest_tasks(needs)
    if needs.overcommit:
        fewest_tasks = needs.tasks_per_node or 1
    if tasks < max(fewest_tasks, needs.arbitrary_tasks.get(conf.name, 0)):
        return None
    if not needs.gres:
        return NodeCapacity(node, cpus, min(tasks, needs.tasks_per_node or tasks), ())
    return _capacity_with_gres(needs, NodeCapacity(node, cpus, tasks, tuple(gres_counts)))


def _fewest_tasks(needs: ResourceRequirements) -> int:
    """Return the number of tasks for which a node must have room. Slurm uses the first option that is set."""
    layout, tasks = needs.layout, needs.tasks or 1
    for count in (needs.tasks_per_node, layout.ntasks_per_socket, layout.ntasks_per_core):
        if count and count != _UNLIMITED:
            return count
    if layout.ntasks_per_tres:
        return (
            max(1, tasks // needs.min_nodes) if needs.min_nodes == needs.max_nodes else layout.ntasks_per_tres
        )
    return tasks if needs.max_nodes == 1 else 1


def _capacity_with_gres(needs: ResourceRequirements, capacity: NodeCapacity) -> NodeCapacity | None:
    """Limit the tasks by the node's GRES, and then the CPUs by those tasks."""
    most_tasks, fewest_tasks = needs.tasks or _UNLIMITED, _fewest_tasks(needs)
    tasks = min(
        most_tasks if needs.overcommit else capacity.tasks, most_tasks, needs.tasks_per_node or most_tasks
    )
    counts, gres_cpus = [], 0
    for gres, available in zip(needs.gres, capacity.gres, strict=True):
        # Each of the job's other nodes needs one of its GRES.
        count = gres.per_node or min(
            available, gres.per_job - needs.min_nodes + 1 if gres.per_job else available
        )
        if not 0 < count <= available:
            return None
        counts.append(count)
        gres_cpus = max(gres_cpus, count * gres.cpus)
        if cpus := count * (gres.cpus or _cpus_of_tasks_per_gres(needs, gres)):
            if cpus < (needs.tasks_per_node or 0) and not gres.cpus:  # Slurm limits the tasks by these CPUs.
                return None
            if cpus < max(fewest_tasks * needs.cpus_per_task, needs.cpus_per_node):
                tasks = fewest_tasks if gres.cpus else max(tasks, fewest_tasks)
            elif gres.cpus:
                tasks = min(tasks, cpus // needs.cpus_per_task)
        if gres.per_task:
            tasks = min(tasks, count // gres.per_task)
        if needs.layout.ntasks_per_tres and gres.name == "gpu":
            tasks = min(tasks, count * needs.layout.ntasks_per_tres)
    tasks -= tasks % fewest_tasks
    cpus = min(capacity.cpus, max(tasks * needs.cpus_per_task, gres_cpus))
    if cpus < needs.cpus_per_node and cpus <= needs.min_cpus and any(gres.per_job for gres in needs.gres):
        return None
    return NodeCapacity(capacity.node, cpus, tasks, tuple(counts)) if tasks else None


def _cpus_of_tasks_per_gres(needs: ResourceRequirements, gres: GresCounts) -> int:
    """Return the CPUs of the job's tasks for each of its GRES, or 0 if they do not divide evenly."""
    tasks, per_task = needs.tasks or 0, needs.cpus_per_task
    if not tasks or not gres.per_job or max(tasks, gres.per_job) % min(tasks, gres.per_job):
        return 0
    return 0 if tasks * per_task % gres.per_job else tasks * per_task // gres.per_job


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
    return cpus if needs.gres else cpus - cpus % needs.cpus_per_task


def _cpus_with_memory(needs: ResourceRequirements, node: NodeConf, cpus: int, free_memory: int) -> int:
    if not needs.counts_memory:
        return cpus
    if needs.memory_per_node is not None:
        return cpus if (needs.memory_per_node or node.memory_mb) <= free_memory else 0
    affordable, unit = free_memory // needs.memory_per_cpu, cpus_per_unit(needs, node)
    if needs.exclusive and affordable < cpus:
        return 0
    if needs.whole_cores and needs.layout.ntasks_per_core == needs.cpus_per_task == 1:
        return min(cpus, affordable // cpus_per_core(node))  # Here `cpus` counts cores.
    if affordable >= cpus:
        return cpus
    cpus = max(0, cpus + (affordable - cpus) // unit * unit)  # Whole cores or sockets are left out.
    return cpus - cpus % needs.cpus_per_task


def _usable_gres(gres: GresCounts, node: Node, cpus: int, free_memory: int, empty: bool) -> int:
    count = min(node.gres_total(key) - (0 if empty else node.gres_used[key]) for key in (gres.key, gres.name))
    if gres.cpus:
        count = min(count, cpus // gres.cpus)
    return min(count, free_memory // gres.memory) if gres.memory else count
