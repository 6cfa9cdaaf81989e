"""Chooses a job's nodes among the candidates."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from operator import or_

from msgspec.structs import replace

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.node import Node, NodeTable, Partition
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.model.resources import Layer, Resource
from workbench.cluster.slurmctld.scheduling.node_capacity import NodeCapacity, node_capacity
from workbench.cluster.slurmctld.scheduling.node_shares import divide_job
from workbench.slurm.constants import INFINITE


class TreeBudget:
    """Tracks a mode 3 resource during node selection. Each node uses it in every layer up to the root."""

    def __init__(self, resource: Resource, count: int, empty: bool) -> None:
        self._leaves = resource.leaves
        self._count = count
        self._empty = empty
        self._taken: Counter[Layer] = Counter()

    @cached_property
    def _nodes_up_to_leaf(self) -> list[int]:
        """For each leaf, its nodes and those of all earlier leaves. Bisection finds a node's leaf in this."""
        return list(accumulate((leaf.mask for leaf in self._leaves), or_))

    def _layers_of(self, node: Node) -> list[Layer]:
        index = bisect_left(self._nodes_up_to_leaf, node.bit, key=lambda mask: mask & node.bit)
        return list(self._leaves[index].path_to_root()) if index < len(self._leaves) else []

    def fits(self, node: Node) -> bool:
        layers = self._layers_of(node)
        return bool(layers) and all(
            self._taken[layer] + self._count <= (layer.total if self._empty else layer.free)
            for layer in layers
        )

    def take(self, node: Node) -> None:
        self._taken.update(dict.fromkeys(self._layers_of(node), self._count))

    def reset(self) -> None:
        self._taken.clear()


def within_partition(needs: ResourceRequirements, partition: Partition) -> ResourceRequirements:
    """Limit the job's range of node counts to that of the partition."""
    fewest, most = partition.conf.min_nodes, partition.conf.max_nodes
    if fewest <= needs.min_nodes and most >= (needs.max_nodes or INFINITE):
        return needs
    return replace(
        needs, min_nodes=max(needs.min_nodes, fewest), max_nodes=min(needs.max_nodes or most, most)
    )


def select_nodes(
    needs: ResourceRequirements,
    candidates: int,
    nodes: NodeTable,
    budget: TreeBudget | None = None,
    empty: bool = False,
) -> list[NodeAllocation] | None:
    """Select nodes among `candidates`. Return the job's shares in node order, or None if it does not fit."""
    chosen = _choose_nodes(needs, candidates, nodes, budget, empty)
    return divide_job(needs, sorted(chosen, key=lambda capacity: capacity.node.bit)) if chosen else None


def fits_on_idle_nodes(needs: ResourceRequirements, candidates: int, nodes: NodeTable) -> bool:
    """Whether the job would fit among `candidates` if no other job were running."""
    return _choose_nodes(needs, candidates, nodes, None, empty=True) is not None


def _choose_nodes(
    needs: ResourceRequirements, candidates: int, nodes: NodeTable, budget: TreeBudget | None, empty: bool
) -> list[NodeCapacity] | None:
    selector = _NodeSelector(needs, nodes, budget, empty)
    for with_features in needs.features.alternatives:
        usable = candidates & needs.allowed_nodes & with_features
        for group in _consecutive_runs(usable) if needs.contiguous else (usable,):
            if chosen := selector.choose(group):
                return chosen
    return None


def _consecutive_runs(mask: int) -> Iterator[int]:
    while mask:
        rest = mask & (mask + (mask & -mask))
        yield mask ^ rest
        mask = rest


class _NodeSelector:
    """Chooses nodes for one job until they have enough CPUs and GRES."""

    def __init__(
        self, needs: ResourceRequirements, nodes: NodeTable, budget: TreeBudget | None, empty: bool
    ) -> None:
        self._needs, self._nodes, self._budget, self._empty = needs, nodes, budget, empty
        tasks, per_node = needs.tasks or 0, needs.tasks_per_node
        self._min_nodes = max(
            needs.min_nodes, -(-tasks // per_node) if per_node and needs.max_nodes != 1 else 0
        )
        self._max_nodes = min(needs.max_nodes or INFINITE, INFINITE if per_node else tasks or INFINITE)
        takes_fewest = any(gres.per_job for gres in needs.gres) or needs.features.counts
        self._wanted_nodes = (
            self._max_nodes if needs.prefers_max_nodes and not takes_fewest else self._min_nodes
        )

    def choose(self, candidates: int) -> list[NodeCapacity] | None:
        required = self._required_nodes(candidates)
        if required is None or candidates.bit_count() < self._min_nodes:
            return None
        if self._budget:
            self._budget.reset()
        if self._wanted_nodes == 1 and not required and (best := self._best_single_node(candidates)):
            return [best]
        first = list(self._capacities(required))
        if len(first) < required.bit_count() or len(first) > self._max_nodes:
            return None
        others = (
            capacity
            for weight in self._nodes.by_weight
            for capacity in self._capacities(candidates & weight & ~required)
        )
        chosen = self._gather(first, others)
        if len(chosen) == self._max_nodes and not self._suffice(chosen):
            largest = sorted(
                self._capacities(candidates & ~required),
                key=lambda each: (each.gres, each.cpus),
                reverse=True,
            )
            chosen = self._gather(first, largest)
        return chosen if chosen[: len(first)] == first and self._suffice(chosen) else None

    def _capacities(self, mask: int) -> Iterator[NodeCapacity]:
        return filter(
            None, (node_capacity(self._needs, node, self._empty) for node in self._nodes.members(mask))
        )

    def _required_nodes(self, candidates: int) -> int | None:
        """Return the nodes of --nodelist and enough nodes for each feature count, if they are usable."""
        required, counted = self._needs.required_nodes, 0
        for with_feature, count in self._needs.features.counts:
            usable = [
                capacity.node.bit for capacity in self._capacities(candidates & with_feature & ~counted)
            ]
            if len(usable) < count:
                return None
            counted |= sum(usable[:count])
        return None if required & ~candidates else required | counted

    def _suffice(self, chosen: list[NodeCapacity]) -> bool:
        return (
            len(chosen) >= self._min_nodes
            and sum(capacity.cpus for capacity in chosen) >= self._needs.min_cpus
            and self._have_gres(chosen)
        )

    def _have_gres(self, chosen: list[NodeCapacity]) -> bool:
        return all(
            sum(
                capacity.tasks * gres.per_task if gres.per_task else capacity.gres[index]
                for capacity in chosen
            )
            >= gres.per_job
            for index, gres in enumerate(self._needs.gres)
        )

    def _gather(self, required: list[NodeCapacity], others: Iterable[NodeCapacity]) -> list[NodeCapacity]:
        """Take the required nodes and then others, until the job fits or may not have more nodes."""
        if self._budget:
            self._budget.reset()
        chosen = [capacity for capacity in required if self._take(capacity.node)]
        cpus = sum(capacity.cpus for capacity in chosen)
        for capacity in others:
            enough = len(chosen) >= self._wanted_nodes and cpus >= self._needs.min_cpus
            if len(chosen) >= self._max_nodes or (enough and self._have_gres(chosen)):
                break
            if self._take(capacity.node):
                chosen.append(capacity)
                cpus += capacity.cpus
        return chosen

    def _take(self, node: Node) -> bool:
        if self._budget is None:
            return True
        if fits := self._budget.fits(node):
            self._budget.take(node)
        return fits

    def _best_single_node(self, candidates: int) -> NodeCapacity | None:
        """Return one node for the whole job. Like cons_tres, prefer the fullest node that has room."""
        needs, budget = self._needs, self._budget

        def fitting(mask: int) -> Iterator[NodeCapacity]:
            for capacity in self._capacities(mask):
                if self._suffice([capacity]) and (budget is None or budget.fits(capacity.node)):
                    yield capacity

        whole_node = needs.exclusive or (needs.counts_memory and needs.memory_per_node == 0)
        in_use = 0 if self._empty else self._nodes.in_use
        for weight in self._nodes.by_weight:
            partly_used = fitting(0 if whole_node else candidates & weight & in_use)
            best = min(partly_used, key=lambda each: each.node.conf.cpus - each.node.cpus_used, default=None)
            if best := best or next(fitting(candidates & weight & ~in_use), None):
                return best
        return None
