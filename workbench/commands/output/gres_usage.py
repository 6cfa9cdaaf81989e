"""Formats the GRES that jobs use, as `scontrol -d show` prints them. Only GPUs have device indexes."""

from collections import Counter
from collections.abc import Iterable

from workbench.cluster.model.gpu_devices import gpu_types, gpus_in_use
from workbench.cluster.model.job import Allocation, NodeAllocation
from workbench.cluster.model.node import Node
from workbench.commands.output.record_values import format_ranges, or_null


def _gpus_by_name(node: Node, indexes: Iterable[int]) -> dict[str, list[int]]:
    types = gpu_types(node)
    groups: dict[str, list[int]] = {}
    for index in sorted(index for index in indexes if index < len(types)):
        groups.setdefault(f"gpu:{types[index]}".removesuffix(":"), []).append(index)
    return groups


def _format_gpus(name: str, indexes: list[int]) -> str:
    return f"{name}:{len(indexes)}(IDX:{format_ranges(indexes) or 'N/A'})"


def _other_gres(share: NodeAllocation) -> dict[str, int]:
    """Return the counts of all GRES but GPUs. A count with a type replaces the one without."""
    typed = {key.partition(":")[0] for key in share.gres if ":" in key}
    return {
        key: count for key, count in share.gres.items() if key not in typed and key.split(":")[0] != "gpu"
    }


def share_gres(share: NodeAllocation) -> str:
    gpus = (_format_gpus(*group) for group in _gpus_by_name(share.node, share.gpus).items())
    return ",".join([*gpus, *(f"{key}(CNT:{count})" for key, count in _other_gres(share).items())])


def job_gres(allocation: Allocation) -> str:
    total: Counter[str] = Counter()
    for share in allocation.by_node.values():
        total.update({name: len(indexes) for name, indexes in _gpus_by_name(share.node, share.gpus).items()})
        total.update(_other_gres(share))
    return or_null(",".join(f"{name}:{count}" for name, count in total.items()))


def node_gres_used(node: Node) -> str:
    gpus = _gpus_by_name(node, gpus_in_use(node))
    keys = {f"{name}:{kind}".removesuffix(":"): name for name, kind, _ in node.conf.gres}
    return ",".join(
        _format_gpus(key, gpus.get(key, [])) if name == "gpu" else f"{key}:{node.gres_used[key]}"
        for key, name in keys.items()
    )
