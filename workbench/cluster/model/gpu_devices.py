"""Chooses which GPUs of a node a job gets. They are numbered in the order of the node's `Gres`."""

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.node import Node


def gpu_types(node: Node) -> list[str]:
    """Return the type of each GPU of the node, by index. A GPU without a type gives an empty text."""
    return [kind for name, kind, count in node.conf.gres if name == "gpu" for _ in range(count)]


def gpus_in_use(node: Node) -> set[int]:
    return {index for alloc in node.allocations for index in alloc.by_node[node.name].gpus}


def choose_gpus(share: NodeAllocation) -> tuple[int, ...]:
    """Return the lowest free indexes that satisfy the share's GRES counts. Typed requests choose first."""
    used = gpus_in_use(share.node)
    free = {index: kind for index, kind in enumerate(gpu_types(share.node)) if index not in used}
    chosen: list[int] = []
    for key, count in share.gres.items():
        chosen += [index for index, kind in free.items() if key == f"gpu:{kind}"][:count]
    chosen += [index for index in free if index not in chosen][: share.gres["gpu"] - len(chosen)]
    return tuple(sorted(chosen))
