"""Computes the nodes, CPUs, memory and GRES that a job needs from its request."""

import re

from workbench.cluster.model.node import NodeTable
from workbench.cluster.model.request import JobRequest, ResourceRequirements, SlurmError
from workbench.project.settings import PartitionConf, SlurmConf
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import BadHostlist, expand

_GRES = re.compile(r"gres[/:]([^:=]+(?::(?![0-9]+[kKmMgG]?$)[^:=]+)?)(?:[:=]([0-9]{1,18})([kKmMgG]?))?")


def requirements_of(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable
) -> ResourceRequirements:
    required = _named_nodes(request.req_nodes, nodes)
    allowed = ~_named_nodes(request.exc_nodes, nodes) & _nodes_with_features(request.features, nodes)
    tasks, per_node = request.num_tasks or None, request.ntasks_per_node or None
    min_nodes = request.min_nodes or max(1, required.bit_count())
    if required.bit_count() > (request.max_nodes or INFINITE):
        allowed, required = allowed & required, 0  # The job may use any of the listed nodes.
    min_nodes = max(min_nodes, required.bit_count(), -(-tasks // per_node) if tasks and per_node else 1)
    if tasks:
        min_nodes = min(min_nodes, max(tasks, required.bit_count()))
    memory_per_node, memory_per_cpu = _requested_memory(request, conf, partition)
    gres_per_node = _parse_gres(request.tres_per_node, conf) | _parse_gres(request.tres_per_socket, conf)
    gres_per_node |= {
        key: -(-count // min_nodes) for key, count in _parse_gres(request.tres_per_job, conf).items()
    }
    selection = partition.values.get("selecttypeparameters") or conf.get("SelectTypeParameters", "Memory")
    return ResourceRequirements(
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
        gres_per_task=_parse_gres(request.tres_per_task, conf),
        required_nodes=required,
        allowed_nodes=allowed,
    )


def _named_nodes(hostlist: str | None, nodes: NodeTable) -> int:
    try:
        return nodes.mask(expand(hostlist)) if hostlist else 0
    except (KeyError, BadHostlist):
        raise SlurmError("ESLURM_INVALID_NODE_NAME") from None


def _nodes_with_features(expression: str | None, nodes: NodeTable) -> int:
    """Return the mask of the nodes that satisfy a feature expression.

    `&` and `|` are evaluated from left to right, brackets first. A `*N` count is ignored.
    """
    if not expression:
        return -1
    outer: list[tuple[int, str]] = []
    mask, operator = -1, "&"
    for token in re.findall(r"[&|,()\[\]]|[^&|,()\[\]]+", expression):
        if token in "&|,":
            operator = token
        elif token in "([":
            outer.append((mask, operator))
            mask, operator = -1, "&"
        else:
            if token in ")]":
                operand, (mask, operator) = mask, outer.pop() if outer else (0, "&")
            else:
                name = token.partition("*")[0]
                operand = (
                    nodes.mask(node.name for node in nodes if name in node.conf.features) if name else -1
                )
                if not operand:
                    raise SlurmError("ESLURM_INVALID_FEATURE")
            mask = mask | operand if operator == "|" else mask & operand
    return mask


def _requested_memory(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf
) -> tuple[int | None, int]:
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


def _parse_gres(text: str | None, conf: SlurmConf) -> dict[str, int]:
    counts: dict[str, int] = {}
    for item in (text or "").split(","):
        if not item.startswith("gres") or item in ("gres/none", "gres:none"):
            continue
        match = _GRES.fullmatch(item)
        if not match or match[1].partition(":")[0].lower() not in conf.options("GresTypes"):
            raise SlurmError("ESLURM_INVALID_GRES")
        count = int(match[2] or 1) * 1024 ** " kmg".index((match[3] or " ").lower())
        # A request for "gpu:a100" also counts against "gpu".
        counts |= dict.fromkeys((match[1], match[1].partition(":")[0]), count)
    return counts
