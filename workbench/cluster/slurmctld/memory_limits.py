"""Applies the default memory of a job, and the limits MaxMemPerCPU and MaxMemPerNode."""

from msgspec.structs import replace

from workbench.cluster.model.node import NodeTable
from workbench.cluster.model.request import JobRequest, ResourceRequirements
from workbench.project.settings import PartitionConf, SlurmConf
from workbench.slurm.releases import Behaviour


def configured_number(key: str, conf: SlurmConf, partition: PartitionConf) -> int:
    """Return a setting of the partition or else of the cluster, or 0 if neither has it."""
    text = partition.values.get(key.lower(), "")
    return int(text) if text.isdecimal() and int(text) else conf.number(key, 0)


def _memory_setting(prefix: str, conf: SlurmConf, partition: PartitionConf) -> tuple[int | None, int]:
    """Return the memory per node and per CPU that DefMem* or MaxMem* gives. The first is None if per CPU."""
    for values in (partition.values, conf.values):
        if (per_cpu := values.get(f"{prefix}mempercpu", "")).isdecimal() and int(per_cpu):
            return None, int(per_cpu)
        if (per_node := values.get(f"{prefix}mempernode", "")).isdecimal() and int(per_node):
            return int(per_node), 0
    return 0, 0


def memory_is_given(request: JobRequest) -> bool:
    return request.min_mem_per_cpu is not None or request.min_mem_per_node is not None


def requested_memory(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf
) -> tuple[int | None, int]:
    """Return the job's memory per node and per CPU, as ResourceRequirements holds them."""
    if request.min_mem_per_cpu:
        return None, request.min_mem_per_cpu
    if memory_is_given(request):
        return request.min_mem_per_node or 0, 0
    return _memory_setting("def", conf, partition)


def apply_memory_limit(
    needs: ResourceRequirements, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable
) -> ResourceRequirements:
    """Give the job more CPUs if it exceeds MaxMemPerCPU, or mark it if it exceeds MaxMemPerNode."""
    max_per_node, max_per_cpu = _memory_setting("max", conf, partition)
    if not (max_per_node or max_per_cpu) or not partition.nodes:
        return needs
    if needs.memory_per_node is None:
        if max_per_cpu:
            return _spread_over_more_cpus(needs, max_per_cpu)
        memory = needs.memory_per_cpu * _cpus_on_each_node(needs, conf, partition, nodes)
    else:
        memory = needs.memory_per_node or nodes.by_name[partition.nodes[0]].conf.memory_mb
    if max_per_node:
        return replace(needs, exceeds_memory_limit=memory > max_per_node)
    return _raise_cpus_per_node(needs, -(-memory // max_per_cpu))


def _cpus_on_each_node(
    needs: ResourceRequirements, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable
) -> int:
    if needs.exclusive:
        members = [nodes.by_name[name] for name in partition.nodes]
        if conf.release.has(Behaviour.EXCLUSIVE_MEMORY_USES_LARGEST_NODE):
            return max(node.conf.cpus for node in members)
        return min(members, key=lambda node: node.bit).conf.cpus
    tasks = max(needs.tasks_per_node or 1, -(-(needs.tasks or 0) // (needs.max_nodes or 1)))
    return max(tasks * needs.cpus_per_task, needs.cpus_per_node)


def _spread_over_more_cpus(needs: ResourceRequirements, max_per_cpu: int) -> ResourceRequirements:
    factor = -(-needs.memory_per_cpu // max_per_cpu)
    if factor == 1:
        return needs
    per_task = needs.cpus_per_task * factor
    needs = replace(needs, cpus_per_task=per_task, memory_per_cpu=-(-needs.memory_per_cpu // factor))
    if needs.tasks:
        return replace(needs, min_cpus=needs.tasks * per_task)
    return replace(needs, cpus_per_node=per_task)


def _raise_cpus_per_node(needs: ResourceRequirements, cpus: int) -> ResourceRequirements:
    if cpus <= needs.cpus_per_node:
        return needs
    min_cpus = max(needs.min_cpus, cpus)
    if needs.tasks_per_node:
        per_task = -(-cpus // needs.tasks_per_node)
        cpus = per_task * needs.tasks_per_node
    elif needs.tasks:
        per_task = -(-cpus * needs.min_nodes // needs.tasks)
        min_cpus = cpus = per_task * needs.tasks // needs.min_nodes
    else:
        per_task = max(cpus, needs.cpus_per_task)
    return replace(needs, cpus_per_node=cpus, cpus_per_task=per_task, min_cpus=min_cpus)
