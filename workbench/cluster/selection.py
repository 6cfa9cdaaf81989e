"""Which nodes a job gets: its request as a shape, and a choice among candidates."""

from __future__ import annotations

import re
from collections import Counter

from msgspec import Struct

from workbench.cluster.job import Share
from workbench.cluster.node import Node, NodeTable
from workbench.cluster.request import JobRequest, Refused
from workbench.cluster.resources import Layer, Resource
from workbench.project.hostlist import BadHostlist, expand
from workbench.project.settings import UNLIMITED, PartitionConf, SlurmConf

_GRES = re.compile(r"gres[/:]([^:=]+(?::(?![0-9]+[kKmMgG]?$)[^:=]+)?)(?:[:=]([0-9]{1,18})([kKmMgG]?))?")


class Shape(Struct, frozen=True):
    min_nodes: int
    max_nodes: int
    tasks: int | None  # None: `tasks_per_node`, or else one, on each node.
    tasks_per_node: int | None
    cpus_per_task: int
    cpus_per_node: int  # At least.
    memory_per_node: int | None  # 0 is the whole node; None, that it is counted by CPU.
    memory_per_cpu: int
    counts_memory: bool
    exclusive: bool
    gres_per_node: dict[str, int]
    gres_per_task: dict[str, int]
    required: int  # Sets of nodes.
    allowed: int

    @property
    def min_cpus(self) -> int:
        return (self.tasks or self.min_nodes * (self.tasks_per_node or 1)) * self.cpus_per_task


def shape_of(request: JobRequest, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable) -> Shape:
    required = _named_nodes(request.req_nodes, nodes)
    allowed = ~_named_nodes(request.exc_nodes, nodes) & _with_features(request.features, nodes)
    tasks, per_node = request.num_tasks or None, request.ntasks_per_node or None
    min_nodes = request.min_nodes or max(1, required.bit_count())
    if required.bit_count() > (request.max_nodes or UNLIMITED):
        allowed, required = allowed & required, 0  # A list longer than the count is a choice.
    min_nodes = max(min_nodes, required.bit_count(), -(-tasks // per_node) if tasks and per_node else 1)
    if tasks:
        min_nodes = min(min_nodes, max(tasks, required.bit_count()))
    memory_per_node, memory_per_cpu = _memory(request, conf, partition)
    gres_per_node = _gres(request.tres_per_node, conf) | _gres(request.tres_per_socket, conf)
    gres_per_node |= {key: -(-count // min_nodes) for key, count in _gres(request.tres_per_job, conf).items()}
    selection = partition.values.get("selecttypeparameters") or conf.get("SelectTypeParameters", "Memory")
    return Shape(
        min_nodes=min_nodes,
        max_nodes=max(min_nodes, request.max_nodes or (tasks if tasks and not per_node else 0)),
        tasks=tasks and max(tasks, min_nodes),
        tasks_per_node=per_node,
        cpus_per_task=request.cpus_per_task or 1,
        cpus_per_node=request.pn_min_cpus or 1,
        memory_per_node=memory_per_node,
        memory_per_cpu=memory_per_cpu,
        counts_memory="memory" in selection.lower(),
        exclusive=request.shared == 0
        or conf.get("SelectType").lower().endswith("linear")
        or partition.values.get("oversubscribe", "").lower() == "exclusive",
        gres_per_node=gres_per_node,
        gres_per_task=_gres(request.tres_per_task, conf),
        required=required,
        allowed=allowed,
    )


def _named_nodes(hostlist: str | None, nodes: NodeTable) -> int:
    try:
        return nodes.mask(expand(hostlist)) if hostlist else 0
    except (KeyError, BadHostlist):
        raise Refused("ESLURM_INVALID_NODE_NAME") from None


def _with_features(expression: str | None, nodes: NodeTable) -> int:
    """`&` and `|` bind from left to right, inside brackets first; a `*N` count is not applied."""
    if not expression:
        return -1
    outer: list[tuple[int, str]] = []
    mask, joint = -1, "&"
    for token in re.findall(r"[&|,()\[\]]|[^&|,()\[\]]+", expression):
        if token in "&|,":
            joint = token
        elif token in "([":
            outer.append((mask, joint))
            mask, joint = -1, "&"
        else:
            if token in ")]":
                operand, (mask, joint) = mask, outer.pop() if outer else (0, "&")
            else:
                name = token.partition("*")[0]
                operand = (
                    nodes.mask(node.name for node in nodes if name in node.conf.features) if name else -1
                )
                if not operand:
                    raise Refused("ESLURM_INVALID_FEATURE")
            mask = mask | operand if joint == "|" else mask & operand
    return mask


def _memory(request: JobRequest, conf: SlurmConf, partition: PartitionConf) -> tuple[int | None, int]:
    if request.min_mem_per_cpu:
        return None, request.min_mem_per_cpu
    if request.min_mem_per_node is not None:
        return request.min_mem_per_node, 0
    for values in (partition.values, conf.values):
        if (per_cpu := values.get("defmempercpu", "")).isdecimal() and int(per_cpu):
            return None, int(per_cpu)
        if (per_node := values.get("defmempernode", "")).isdecimal():
            return int(per_node), 0
    return 0, 0


def _gres(text: str | None, conf: SlurmConf) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for item in (text or "").split(","):
        if not item.startswith("gres") or item in ("gres/none", "gres:none"):
            continue
        match = _GRES.fullmatch(item)
        if not match or match[1].partition(":")[0].lower() not in conf.options("GresTypes"):
            raise Refused("ESLURM_INVALID_GRES")
        count = int(match[2] or 1) * 1024 ** " kmg".index((match[3] or " ").lower())
        # A typed request also draws on the plain name.
        wanted |= dict.fromkeys((match[1], match[1].partition(":")[0]), count)
    return wanted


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
        return shape.tasks_per_node if room >= min(shape.tasks_per_node, shape.tasks or UNLIMITED) else 0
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
    return _spread(shape, dict(sorted(rooms.items(), key=lambda item: item[0].bit)))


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


def _spread(shape: Shape, rooms: dict[Node, int]) -> list[Share]:
    if shape.tasks is None:
        return [_share(shape, node, shape.tasks_per_node or 1) for node in rooms]
    shares = []
    spare = shape.tasks - len(rooms)  # Each node gets one; the rest fill node after node.
    for node, room in rooms.items():
        extra = min(spare, room - 1)
        spare -= extra
        shares.append(_share(shape, node, 1 + extra))
    return shares


def _share(shape: Shape, node: Node, tasks: int) -> Share:
    cpus = node.conf.cpus if shape.exclusive else max(tasks * shape.cpus_per_task, shape.cpus_per_node)
    if shape.memory_per_node is None:
        memory = min(cpus * shape.memory_per_cpu, node.conf.memory_mb)
    else:
        memory = shape.memory_per_node or node.conf.memory_mb
    gres = shape.gres_per_node | {key: count * tasks for key, count in shape.gres_per_task.items()}
    return Share(node, tasks, cpus, memory if shape.counts_memory else 0, gres)
