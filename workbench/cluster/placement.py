"""Nodes and layers together: where a job can go now, or why it cannot."""

from msgspec import Struct

from workbench.cluster.controller import Controller
from workbench.cluster.job import Job, Share
from workbench.cluster.licenses import Want
from workbench.cluster.node import Partition
from workbench.cluster.plugin import Veto
from workbench.cluster.resources import PLAIN
from workbench.cluster.selection import TreeBudget, choose
from workbench.project.hostlist import compress
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_TOO_FEW_NODES = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"


class Placement(Struct, frozen=True):
    shares: list[Share]
    wants: tuple[Want, ...]


class Impossible(Struct, frozen=True):
    text: str
    told: bool  # Slurm prints it to the user. Otherwise it is our own explanation.


def _choices(job: Job) -> list[tuple[Want, ...]]:
    demands = job.licenses.wants
    return [(demand,) for demand in demands] if job.licenses.either else [demands]


def _budget(controller: Controller, demands: tuple[Want, ...], empty: bool) -> TreeBudget | None:
    for demand in demands:
        if (resource := controller.resources.by_name[demand.name]).mode == 3:
            return TreeBudget(resource, demand.count, empty)
    return None


def place(controller: Controller, job: Job, partition: Partition, available: int) -> Placement | Veto:
    """`available` is the nodes in service, less those that the pass keeps for earlier jobs."""
    veto = None
    for demands in _choices(job):
        outcome = _place(controller, job, demands, partition, available)
        if isinstance(outcome, Placement):
            return outcome
        veto = veto or outcome
    return veto or Veto(Cause("its request names nothing"), JobReason.LICENSES)


def _place(
    controller: Controller, job: Job, demands: tuple[Want, ...], partition: Partition, available: int
) -> Placement | Veto:
    nodes, needs, candidates = controller.nodes, job.shape, partition.mask & available
    serving = -1
    for demand in demands:
        resource = controller.resources.by_name.get(demand.name)
        if resource is None or (resource.mode == PLAIN and demand.count > resource.layers[0].free):
            return Veto(Cause(f"too few {demand.name} licenses are free"), JobReason.LICENSES)
        serving &= resource.serving(demand.count)
    shares = choose(needs, candidates & serving & nodes.with_room, nodes, _budget(controller, demands, False))
    return (
        Placement(shares, demands) if shares else _obstacle(controller, job, demands, partition, candidates)
    )


def _obstacle(
    controller: Controller, job: Job, demands: tuple[Want, ...], partition: Partition, candidates: int
) -> Veto:
    nodes, needs = controller.nodes, job.shape

    def could_ever_fit(mask: int) -> bool:
        return choose(needs, mask, nodes, empty=True) is not None

    resources = [(controller.resources.by_name[demand.name], demand) for demand in demands]
    for resource, _ in resources:
        switched_off = resource.disabled or any(layer.disabled for layer in resource.layers)
        if switched_off and not could_ever_fit(partition.mask & resource.serving(0)):
            return Veto(
                Cause(f"the layers of {resource.name} that could serve it are disabled"),
                JobReason.HRES_DISABLED,
            )
    if candidates.bit_count() < needs.min_nodes:
        cause = Cause("too few nodes are in service and not kept for earlier jobs")
        return Veto(cause, JobReason.RESOURCES, _TOO_FEW_NODES, lacks_nodes=True)
    if not could_ever_fit(candidates):
        out = (needs.required or partition.mask) & ~nodes.in_service
        detail = f"UnavailableNodes:{compress(nodes.names(out))}" if out else "May be reserved for other job"
        cause = Cause("nodes that it needs are out of service or kept for an earlier job")
        return Veto(cause, JobReason.REQ_NODE_NOT_AVAIL, f"ReqNodeNotAvail, {detail}")
    for resource, demand in resources:
        if resource.mode in (1, 2):
            candidates &= resource.serving(demand.count)
            if not could_ever_fit(candidates):
                cause = Cause(f"no layer of {demand.name} has {demand.count} free for its nodes")
                return Veto(
                    cause, JobReason.REQ_NODE_NOT_AVAIL, "ReqNodeNotAvail, May be reserved for other job"
                )
    tree = next((resource.name for resource, _ in resources if resource.mode == 3), None)
    if tree and choose(needs, candidates & nodes.with_room, nodes):
        return Veto(Cause(f"the layers of {tree} have too little room"), JobReason.RESOURCES)
    return Veto(Cause("the nodes that it could use are busy"), JobReason.RESOURCES)


def why_impossible(controller: Controller, job: Job) -> Impossible | None:
    """Why no partition of the job could run it even if nothing else ran; None if one could, or may later."""
    nodes, needs = controller.nodes, job.shape
    usable = 0
    for partition in (controller.partitions[name] for name in job.partitions):
        if any(
            choose(needs, partition.mask, nodes, _budget(controller, demands, True), empty=True)
            for demands in _choices(job)
        ):
            return None
        members = list(nodes.members(partition.mask))
        if needs.min_nodes > len(members):
            return None  # Above the partition's limits: it is accepted, and waits.
        if needs.min_cpus > sum(node.conf.cpus for node in members) and any(
            node.conf.cpus >= needs.min_cpus_per_node for node in members
        ):
            return None
        usable |= partition.mask & needs.allowed
    confs = [node.conf for node in nodes.members(usable)]
    if confs and all(conf.cpus < needs.min_cpus_per_node for conf in confs):
        return Impossible("CPU count per node can not be satisfied", told=True)
    if confs and all(conf.memory_mb < (needs.memory_per_node or needs.memory_per_cpu) for conf in confs):
        return Impossible("Memory specification can not be satisfied", told=True)
    return Impossible("no set of nodes and layers could ever serve its request", told=False)
