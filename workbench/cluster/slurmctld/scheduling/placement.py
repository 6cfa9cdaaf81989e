"""Nodes and layers together: where a job can go now, or why it cannot."""

from msgspec import Struct

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.node import Partition
from workbench.cluster.model.resources import PLAIN_LICENSE
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.scheduling.node_selection import TreeBudget, select_nodes
from workbench.slurm.hostlist import compress
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_TOO_FEW_NODES = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"


class Placement(Struct, frozen=True):
    shares: list[NodeAllocation]
    demands: tuple[LicenseDemand, ...]


class Unsatisfiable(Struct, frozen=True):
    text: str
    shown_to_user: bool  # Slurm prints it to the user. Otherwise it is our own explanation.


def _choices(job: Job) -> list[tuple[LicenseDemand, ...]]:
    demands = job.licenses.demands
    return [(demand,) for demand in demands] if job.licenses.any_of else [demands]


def _budget(controller: Controller, demands: tuple[LicenseDemand, ...], empty: bool) -> TreeBudget | None:
    for demand in demands:
        if (resource := controller.resources.by_name[demand.name]).mode == 3:
            return TreeBudget(resource, demand.count, empty)
    return None


def place_job(controller: Controller, job: Job, partition: Partition, available: int) -> Placement | Veto:
    """`available` is the nodes in service, less those that the pass keeps for earlier jobs."""
    veto = None
    for demands in _choices(job):
        outcome = _place(controller, job, demands, partition, available)
        if isinstance(outcome, Placement):
            return outcome
        veto = veto or outcome
    return veto or Veto(Cause("its request names nothing"), JobReason.LICENSES)


def _place(
    controller: Controller, job: Job, demands: tuple[LicenseDemand, ...], partition: Partition, available: int
) -> Placement | Veto:
    nodes, needs, candidates = controller.nodes, job.requirements, partition.mask & available
    serving = -1
    for demand in demands:
        resource = controller.resources.by_name.get(demand.name)
        if resource is None or (resource.mode == PLAIN_LICENSE and demand.count > resource.layers[0].free):
            return Veto(Cause(f"too few {demand.name} licenses are free"), JobReason.LICENSES)
        serving &= resource.eligible_nodes(demand.count)
    shares = select_nodes(
        needs, candidates & serving & nodes.with_free_cpus, nodes, _budget(controller, demands, False)
    )
    return (
        Placement(shares, demands) if shares else _obstacle(controller, job, demands, partition, candidates)
    )


def _obstacle(
    controller: Controller,
    job: Job,
    demands: tuple[LicenseDemand, ...],
    partition: Partition,
    candidates: int,
) -> Veto:
    nodes, needs = controller.nodes, job.requirements

    def could_ever_fit(mask: int) -> bool:
        return select_nodes(needs, mask, nodes, empty=True) is not None

    resources = [(controller.resources.by_name[demand.name], demand) for demand in demands]
    for resource, _ in resources:
        switched_off = resource.disabled or any(layer.disabled for layer in resource.layers)
        if switched_off and not could_ever_fit(partition.mask & resource.eligible_nodes(0)):
            return Veto(
                Cause(f"the layers of {resource.name} that could serve it are disabled"),
                JobReason.HRES_DISABLED,
            )
    if candidates.bit_count() < needs.min_nodes:
        cause = Cause("too few nodes are in service and not kept for earlier jobs")
        return Veto(cause, JobReason.RESOURCES, _TOO_FEW_NODES, too_few_nodes=True)
    if not could_ever_fit(candidates):
        out = (needs.required_nodes or partition.mask) & ~nodes.in_service
        detail = f"UnavailableNodes:{compress(nodes.names(out))}" if out else "May be reserved for other job"
        cause = Cause("nodes that it needs are out of service or kept for an earlier job")
        return Veto(cause, JobReason.REQ_NODE_NOT_AVAIL, f"ReqNodeNotAvail, {detail}")
    for resource, demand in resources:
        if resource.mode in (1, 2):
            candidates &= resource.eligible_nodes(demand.count)
            if not could_ever_fit(candidates):
                cause = Cause(f"no layer of {demand.name} has {demand.count} free for its nodes")
                return Veto(
                    cause, JobReason.REQ_NODE_NOT_AVAIL, "ReqNodeNotAvail, May be reserved for other job"
                )
    tree = next((resource.name for resource, _ in resources if resource.mode == 3), None)
    if tree and select_nodes(needs, candidates & nodes.with_free_cpus, nodes):
        return Veto(Cause(f"the layers of {tree} have too little room"), JobReason.RESOURCES)
    return Veto(Cause("the nodes that it could use are busy"), JobReason.RESOURCES)


def why_unsatisfiable(controller: Controller, job: Job) -> Unsatisfiable | None:
    """Why no partition of the job could run it even if nothing else ran; None if one could, or may later."""
    nodes, needs = controller.nodes, job.requirements
    usable = 0
    for partition in (controller.partitions[name] for name in job.partitions):
        if any(
            select_nodes(needs, partition.mask, nodes, _budget(controller, demands, True), empty=True)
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
        usable |= partition.mask & needs.allowed_nodes
    confs = [node.conf for node in nodes.members(usable)]
    if confs and all(conf.cpus < needs.min_cpus_per_node for conf in confs):
        return Unsatisfiable("CPU count per node can not be satisfied", shown_to_user=True)
    if confs and all(conf.memory_mb < (needs.memory_per_node or needs.memory_per_cpu) for conf in confs):
        return Unsatisfiable("Memory specification can not be satisfied", shown_to_user=True)
    return Unsatisfiable("no set of nodes and layers could ever serve its request", shown_to_user=False)
