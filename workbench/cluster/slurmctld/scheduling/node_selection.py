"""Chooses a job's nodes among the candidates."""

from collections import Counter

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.node import Node, NodeTable
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.model.resources import Layer, Resource
from workbench.cluster.model.step import distribute_tasks
from workbench.slurm.constants import INFINITE


def task_capacity(needs: ResourceRequirements, node: Node, empty: bool) -> int:
    """Return how many of the job's tasks fit on the node. With `empty`, other jobs are ignored."""
    if needs.exclusive and node.allocations and not empty:
        return 0
    cpus = node.conf.cpus - (0 if empty else node.cpus_used)
    memory = node.conf.memory_mb - (0 if empty else node.memory_used)
    if needs.memory_per_node is None:
        cpus = min(cpus, memory // needs.memory_per_cpu)
    elif (needs.memory_per_node or (node.conf.memory_mb if needs.counts_memory else 0)) > memory:
        return 0

    def gres_free(key: str) -> int:
        return node.gres_total(key) - (0 if empty else node.gres_used[key])

    if cpus < needs.cpus_per_node or any(gres_free(key) < n for key, n in needs.gres_per_node.items()):
        return 0
    capacity = min(
        [cpus // needs.cpus_per_task, *(gres_free(k) // n for k, n in needs.gres_per_task.items() if n)]
    )
    if needs.tasks_per_node:
        return needs.tasks_per_node if capacity >= min(needs.tasks_per_node, needs.tasks or INFINITE) else 0
    return capacity


class TreeBudget:
    """Tracks a mode 3 resource during node selection. Each node uses it in every layer up to the root."""

    def __init__(self, resource: Resource, count: int, empty: bool) -> None:
        self._leaves = resource.leaves
        self._count = count
        self._empty = empty
        self._taken: Counter[Layer] = Counter()

    def _layers_of(self, node: Node) -> list[Layer]:
        return next((list(leaf.path_to_root()) for leaf in self._leaves if leaf.mask & node.bit), [])

    def fits(self, node: Node) -> bool:
        layers = self._layers_of(node)
        return bool(layers) and all(
            self._taken[layer] + self._count <= (layer.total if self._empty else layer.free)
            for layer in layers
        )

    def take(self, node: Node) -> None:
        self._taken.update(dict.fromkeys(self._layers_of(node), self._count))


def select_nodes(
    needs: ResourceRequirements,
    candidates: int,
    nodes: NodeTable,
    budget: TreeBudget | None = None,
    empty: bool = False,
) -> list[NodeAllocation] | None:
    """Select nodes among `candidates`. Return the job's shares in node order, or None if it does not fit."""
    candidates &= needs.allowed_nodes
    if needs.required_nodes & ~candidates or candidates.bit_count() < needs.min_nodes:
        return None
    single = needs.min_nodes == 1 and not needs.required_nodes and (needs.tasks or needs.max_nodes == 1)
    if single and (node := _best_fit(needs, candidates, nodes, budget, empty)):
        return [_allocate_on_node(needs, node, needs.tasks or needs.tasks_per_node or 1)]
    capacities = _gather_nodes(needs, candidates, nodes, budget, empty)
    if capacities is None:
        return None
    capacities = dict(sorted(capacities.items(), key=lambda item: item[0].bit))
    if needs.tasks is None:
        return [_allocate_on_node(needs, node, needs.tasks_per_node or 1) for node in capacities]
    return [
        _allocate_on_node(needs, node, tasks)
        for node, tasks in distribute_tasks(needs.tasks, capacities).items()
    ]


def _gather_nodes(
    needs: ResourceRequirements, candidates: int, nodes: NodeTable, budget: TreeBudget | None, empty: bool
) -> dict[Node, int] | None:
    """Add the required nodes, then others by weight, until the job fits. Return each one's task capacity."""
    capacities: dict[Node, int] = {}
    total_capacity = 0
    for group in (
        needs.required_nodes,
        *(candidates & weight & ~needs.required_nodes for weight in nodes.by_weight),
    ):
        for node in nodes.members(group):
            enough = len(capacities) >= needs.min_nodes and needs.tasks and total_capacity >= needs.tasks
            if enough or len(capacities) >= needs.max_nodes:
                break
            capacity = task_capacity(needs, node, empty)
            # The last node that the job may use must have room for all remaining tasks.
            too_small = len(capacities) == needs.max_nodes - 1 and total_capacity + capacity < (
                needs.tasks or 0
            )
            if capacity and not too_small and (budget is None or budget.fits(node)):
                capacities[node] = capacity
                total_capacity += capacity
                if budget:
                    budget.take(node)
            elif node.bit & needs.required_nodes:
                return None
    if len(capacities) < needs.min_nodes or total_capacity < (needs.tasks or 0):
        return None
    return capacities


def _best_fit(
    needs: ResourceRequirements, candidates: int, nodes: NodeTable, budget: TreeBudget | None, empty: bool
) -> Node | None:
    """Return one node for the whole job. Like cons_tres, prefer the fullest node that has room."""

    def fits(node: Node) -> bool:
        return task_capacity(needs, node, empty) >= (needs.tasks or 1) and (
            budget is None or budget.fits(node)
        )

    whole_node = needs.exclusive or (needs.counts_memory and needs.memory_per_node == 0)
    for weight in nodes.by_weight:
        in_use = 0 if empty else nodes.in_use
        partly_used = [] if whole_node else filter(fits, nodes.members(candidates & weight & in_use))
        best = min(partly_used, key=lambda node: node.conf.cpus - node.cpus_used, default=None)
        if best := best or next(filter(fits, nodes.members(candidates & weight & ~in_use)), None):
            return best
    return None


def _allocate_on_node(needs: ResourceRequirements, node: Node, tasks: int) -> NodeAllocation:
    cpus = node.conf.cpus if needs.exclusive else max(tasks * needs.cpus_per_task, needs.cpus_per_node)
    if needs.memory_per_node is None:
        memory = min(cpus * needs.memory_per_cpu, node.conf.memory_mb)
    else:
        memory = needs.memory_per_node or node.conf.memory_mb
    gres = needs.gres_per_node | {key: count * tasks for key, count in needs.gres_per_task.items()}
    return NodeAllocation(node, tasks, cpus, memory if needs.counts_memory else 0, gres)
