"""Computes the nodes, CPUs, memory and GRES that a job needs from its request."""

from collections import Counter

from msgspec.structs import replace

from workbench.cluster.model.gres_request import apply_gres
from workbench.cluster.model.node import NodeTable
from workbench.cluster.model.request import (
    GresCounts,
    JobRequest,
    NodeLayout,
    ResourceRequirements,
    SlurmError,
)
from workbench.cluster.slurmctld.features import feature_nodes
from workbench.cluster.slurmctld.memory_limits import (
    apply_memory_limit,
    configured_number,
    memory_is_given,
    requested_memory,
)
from workbench.project.settings import PartitionConf, SlurmConf
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour
from workbench.util.text import split_commas

# The keys of a partition that change what a job needs.
PARTITION_KEYS = (
    "defcpupergpu", "defmempercpu", "defmempergpu", "defmempernode", "maxmempercpu", "maxmempernode",
    "oversubscribe", "selecttypeparameters",
)  # fmt: skip


def requirements_of(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable
) -> ResourceRequirements:
    """Return what the job needs in the partition. Raises SlurmError for an unknown node or GRES."""
    return apply_memory_limit(base_requirements(request, conf, partition, nodes), conf, partition, nodes)


def base_requirements(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf, nodes: NodeTable
) -> ResourceRequirements:
    """Return what the job needs before MaxMemPerCPU and MaxMemPerNode are applied."""
    required, allowed = listed_nodes(request, nodes)
    tasks, per_node = request.num_tasks or None, request.ntasks_per_node or None
    per_task, overcommit = request.cpus_per_task or 1, bool(request.number("overcommit"))
    min_nodes = request.min_nodes or max(1, required.bit_count())
    spreads = bool(tasks) and request.has_flag(JobFlag.SPREAD_JOB)
    default_max_nodes = (tasks or 0) * conf.release.has(Behaviour.TASK_COUNT_LIMITS_NODES)
    if spreads:
        default_max_nodes = min(tasks or 0, len(nodes.by_name))
    memory_per_node, memory_per_cpu = requested_memory(request, conf, partition)
    selection = partition.values.get("selecttypeparameters") or conf.get(
        "SelectTypeParameters", "Core_Memory"
    )
    return ResourceRequirements(
        min_nodes=min_nodes,
        max_nodes=request.max_nodes or default_max_nodes,
        prefers_max_nodes=(bool(request.max_nodes) or spreads)
        and not request.has_flag(JobFlag.USE_MIN_NODES),
        min_cpus=min_nodes if request.min_cpus is None else request.min_cpus,
        tasks=tasks,
        tasks_per_node=per_node,
        cpus_per_task=per_task,
        cpus_per_node=min_cpus_per_node(request),
        memory_per_node=memory_per_node,
        memory_per_cpu=memory_per_cpu,
        counts_memory="memory" in selection.lower(),
        whole_cores="cr_cpu" not in selection.lower(),
        whole_sockets="cr_socket" in selection.lower(),
        exclusive=request.shared == 0
        or any(name in request.other for name in ("core_spec", "thread_spec"))
        or conf.get("SelectType").lower().endswith("linear")
        or partition.values.get("oversubscribe", "").lower() == "exclusive",
        overcommit=overcommit,
        contiguous=bool(request.number("contiguous")),
        tmp_disk_mb=request.number("pn_min_tmp_disk") or 0,
        layout=NodeLayout(*map(request.number, NodeLayout.__struct_fields__)),
        gres=_gres_with_defaults(request, conf, partition),
        required_nodes=required,
        allowed_nodes=allowed & ~named_nodes(request.exc_nodes, nodes),
        features=feature_nodes(request.features, nodes),
        arbitrary_tasks=Counter(expand(request.req_nodes or "")) if is_arbitrary(request) else {},
    )


def min_cpus_per_node(request: JobRequest) -> int:
    """Return `pn_min_cpus`, raised so that the tasks of one node fit."""
    several_tasks = (request.num_tasks or 0) > 1 and not request.number("overcommit")
    tasks = (request.ntasks_per_node or 1) if several_tasks else 1
    return max(request.pn_min_cpus or 1, tasks * (request.cpus_per_task or 1))


def is_arbitrary(request: JobRequest) -> bool:
    """Whether the request has `--distribution=arbitrary`, whose node list names a node for each task."""
    return (request.text("distribution") or "").startswith("arbitrary")


def named_nodes(hostlist: str | None, nodes: NodeTable) -> int:
    try:
        return nodes.mask(expand(hostlist)) if hostlist else 0
    except (KeyError, BadHostlist):
        raise SlurmError("ESLURM_INVALID_NODE_NAME") from None


def listed_nodes(request: JobRequest, nodes: NodeTable) -> tuple[int, int]:
    """Return the masks of the nodes that --nodelist requires, and of those that it allows."""
    listed = named_nodes(request.req_nodes, nodes)
    if listed and request.number("contiguous"):
        listed = (1 << listed.bit_length()) - (listed & -listed)
    if request.min_nodes is not None and listed.bit_count() > request.min_nodes:
        return 0, listed  # The job may use any of the listed nodes.
    return listed, -1


def requested_gres(request: JobRequest, conf: SlurmConf) -> list[GresCounts]:
    """Return the request's GRES and store the counts that they imply in the request, or raise SlurmError."""
    return apply_gres(
        request, split_commas(conf.get("GresTypes")).__contains__, conf.release, in_controller=True
    )


def _gres_with_defaults(
    request: JobRequest, conf: SlurmConf, partition: PartitionConf
) -> tuple[GresCounts, ...]:
    requests = requested_gres(replace(request, other=dict(request.other)), conf)
    for gres in requests:
        if gres.name == "gpu" and not request.cpus_per_task:
            gres.cpus = gres.cpus or configured_number("DefCPUPerGPU", conf, partition)
        if gres.name == "gpu" and not memory_is_given(request):
            gres.memory = gres.memory or configured_number("DefMemPerGPU", conf, partition)
        gres.per_node = gres.per_node or gres.per_socket * (request.number("sockets_per_node") or 1)
    return tuple(requests)
