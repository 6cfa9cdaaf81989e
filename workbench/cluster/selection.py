"""Chooses a job's nodes among the candidates."""

from collections import Counter

from workbench.cluster.job import Share
from workbench.cluster.node import Node, NodeTable
from workbench.cluster.request import Shape
from workbench.cluster.resources import Layer, Resource
from workbench.cluster.step import distribute_tasks
from workbench.slurm.constants import INFINITE


def task_room(shape: Shape, node: Node, empty: bool) -> int:
    """How many of the job's tasks fit on a node as it is or, with `empty`, if nothing ran there."""
    if shape.exclusive and node.runs and not empty:
        return 0
    cpus = node.conf.cpus - (0 if empty else node.cpus_used)
    memory = node.conf.memory_mb - (0 if empty else node.memory_used)
    if shape.memory_per_node is None:
        cpus = min(cpus, memory // shape.memory_per_cpu)
    elif (shape.memory_per_node or (node.conf.memory_mb if shape.counts_memory else 0)) > memory:
        return 0

    def gres_free(key: str) -> int:
        return node.gres_total(key) - (0 if empty else node.gres_used[key])

    if cpus < shape.cpus_per_node or any(gres_free(key) < n for key, n in shape.gres_per_node.items()):
        return 0
    room = min(
        [cpus // shape.cpus_per_task, *(gres_free(k) // n for k, n in shape.gres_per_task.items() if n)]
    )
    if shape.tasks_per_node:
        return shape.tasks_per_node if room >= min(shape.tasks_per_node, shape.tasks or INFINITE) else 0
    return room


class TreeBudget:
    """The room of a mode 3 resource, which each chosen node uses up along its way to the root."""

    def __init__(self, resource: Resource, count: int, empty: bool) -> None:
        self._leaves = resource.leaves
        self._count = count
        self._empty = empty
        self._taken: Counter[Layer] = Counter()

    def _lineage(self, node: Node) -> list[Layer]:
        return next((list(leaf.lineage()) for leaf in self._leaves if leaf.mask & node.bit), [])

    def fits(self, node: Node) -> bool:
        layers = self._lineage(node)
        return bool(layers) and all(
            self._taken[layer] + self._count <= (layer.total if self._empty else layer.free)
            for layer in layers
        )

    def take(self, node: Node) -> None:
        self._taken.update(dict.fromkeys(self._lineage(node), self._count))


def choose(
    shape: Shape, candidates: int, nodes: NodeTable, budget: TreeBudget | None = None, empty: bool = False
) -> list[Share] | None:
    """The job's shares of nodes among `candidates`, in node order; None if it does not fit."""
    candidates &= shape.allowed
    if shape.required & ~candidates or candidates.bit_count() < shape.min_nodes:
        return None
    single = shape.min_nodes == 1 and not shape.required and (shape.tasks or shape.max_nodes == 1)
    if single and (node := _best_fit(shape, candidates, nodes, budget, empty)):
        return [_share(shape, node, shape.tasks or shape.tasks_per_node or 1)]
    rooms = _gather_nodes(shape, candidates, nodes, budget, empty)
    if rooms is None:
        return None
    rooms = dict(sorted(rooms.items(), key=lambda item: item[0].bit))
    if shape.tasks is None:
        return [_share(shape, node, shape.tasks_per_node or 1) for node in rooms]
    return [_share(shape, node, tasks) for node, tasks in distribute_tasks(shape.tasks, rooms).items()]


def _gather_nodes(
    shape: Shape, candidates: int, nodes: NodeTable, budget: TreeBudget | None, empty: bool
) -> dict[Node, int] | None:
    """Take the required nodes and then the lightest ones, until the job fits. Returns each node's room."""
    rooms: dict[Node, int] = {}
    total_room = 0
    for group in (shape.required, *(candidates & weight & ~shape.required for weight in nodes.by_weight)):
        for node in nodes.members(group):
            enough = len(rooms) >= shape.min_nodes and shape.tasks and total_room >= shape.tasks
            if enough or len(rooms) >= shape.max_nodes:
                break
            room = task_room(shape, node, empty)
            # The nodes still to come must be able to take the rest.
            last = len(rooms) == shape.max_nodes - 1 and total_room + room < (shape.tasks or 0)
            if room and not last and (budget is None or budget.fits(node)):
                rooms[node] = room
                total_room += room
                if budget:
                    budget.take(node)
            elif node.bit & shape.required:
                return None
    if len(rooms) < shape.min_nodes or total_room < (shape.tasks or 0):
        return None
    return rooms


def _best_fit(
    shape: Shape, candidates: int, nodes: NodeTable, budget: TreeBudget | None, empty: bool
) -> Node | None:
    """One node for the whole job: the fullest that has room, as cons_tres packs them."""

    def fits(node: Node) -> bool:
        return task_room(shape, node, empty) >= (shape.tasks or 1) and (budget is None or budget.fits(node))

    whole_node = shape.exclusive or (shape.counts_memory and shape.memory_per_node == 0)
    for weight in nodes.by_weight:
        in_use = 0 if empty else nodes.in_use
        started = [] if whole_node else filter(fits, nodes.members(candidates & weight & in_use))
        best = min(started, key=lambda node: node.conf.cpus - node.cpus_used, default=None)
        if best := best or next(filter(fits, nodes.members(candidates & weight & ~in_use)), None):
            return best
    return None


def _share(shape: Shape, node: Node, tasks: int) -> Share:
    cpus = node.conf.cpus if shape.exclusive else max(tasks * shape.cpus_per_task, shape.cpus_per_node)
    if shape.memory_per_node is None:
        memory = min(cpus * shape.memory_per_cpu, node.conf.memory_mb)
    else:
        memory = shape.memory_per_node or node.conf.memory_mb
    gres = shape.gres_per_node | {key: count * tasks for key, count in shape.gres_per_task.items()}
    return Share(node, tasks, cpus, memory if shape.counts_memory else 0, gres)
