"""Nodes and partitions. As in Slurm, a set of nodes is a bit mask with one bit for each node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct, field

from workbench.project.settings import NodeConf, PartitionConf
from workbench.slurm.states import PartitionState

if TYPE_CHECKING:
    from workbench.cluster.model.job import Allocation


class Node(Struct, eq=False):
    """The controller's record of a compute node."""

    conf: NodeConf
    bit: int = 0
    slurmd_started: bool = False  # A start of its slurmd has been attempted.
    drained: bool = False
    down: bool = False
    responds: bool = True  # False after the node or its slurmd fails, until the node is resumed.
    reason: str = ""
    reason_user: str = "root"
    reason_time: int = 0
    cpus_used: int = 0
    memory_used: int = 0
    gres_used: Counter[str] = field(default_factory=Counter)  # Has keys like "gpu" and "gpu:a100".
    allocations: dict[Allocation, None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.conf.name

    @property
    def completing(self) -> bool:
        return any(alloc.ending for alloc in self.allocations)

    def gres_total(self, key: str) -> int:
        return sum(count for name, kind, count in self.conf.gres if key in (name, f"{name}:{kind}"))


class Partition(Struct, eq=False):
    """A partition, with its nodes as a bit mask."""

    conf: PartitionConf  # Replaced by `scontrol update`.
    mask: int

    @property
    def state(self) -> PartitionState:
        return self.conf.state

    @property
    def name(self) -> str:
        return self.conf.name


class NodeTable:
    """All nodes in Slurm's order, and the node masks that the scheduler uses."""

    def __init__(self) -> None:
        self.by_name: dict[str, Node] = {}
        self.in_service = 0  # The nodes that are neither drained nor down.
        self.with_free_cpus = 0  # The nodes that have a free CPU and no completing job.
        self.in_use = 0
        self.by_weight: list[int] = []  # One mask for each node weight, lowest weight first.
        self._order: list[Node] = []

    def __iter__(self) -> Iterator[Node]:
        return iter(self._order)

    def configure(self, confs: Iterable[NodeConf]) -> list[Node]:
        """Apply a new configuration, and return the removed nodes. Existing nodes keep their state."""
        old, self.by_name = self.by_name, {}
        self.in_service = self.with_free_cpus = self.in_use = 0
        weights: dict[int, int] = {}
        for index, conf in enumerate(confs):
            state = conf.state.upper()
            node = old.pop(conf.name, None) or Node(
                conf, drained=state in ("DRAIN", "FAIL"), down=state in ("DOWN", "FUTURE"), reason=conf.reason
            )
            node.conf, node.bit = conf, 1 << index
            self.by_name[conf.name] = node
            weights[conf.weight] = weights.get(conf.weight, 0) | node.bit
            self.refresh(node)
        self._order = list(self.by_name.values())
        self.by_weight = [weights[weight] for weight in sorted(weights)]
        for node in old.values():
            node.bit = 0
        return list(old.values())

    def refresh(self, node: Node) -> None:
        """Update the masks after a change to the node."""

        def updated(mask: int, member: bool) -> int:
            return mask | node.bit if member else mask & ~node.bit

        self.in_service = updated(self.in_service, node.responds and not (node.drained or node.down))
        self.with_free_cpus = updated(
            self.with_free_cpus, node.cpus_used < node.conf.cpus and not node.completing
        )
        self.in_use = updated(self.in_use, bool(node.allocations))

    def mask(self, names: Iterable[str]) -> int:
        """Return the mask of the named nodes. Raises KeyError for an unknown name."""
        mask = 0
        for name in names:
            mask |= self.by_name[name].bit
        return mask

    def members(self, mask: int) -> Iterator[Node]:
        while mask:
            lowest = mask & -mask
            yield self._order[lowest.bit_length() - 1]
            mask ^= lowest

    def names(self, mask: int) -> list[str]:
        return [node.name for node in self.members(mask)]
