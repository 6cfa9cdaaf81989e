"""Finds the nodes and layers on which a job can start, or the reason why it cannot start."""

from msgspec import Struct

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.model.resources import PLAIN_LICENSE
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.scheduling.node_selection import (
    TreeBudget,
    fits_on_idle_nodes,
    select_nodes,
    within_partition,
)
from workbench.slurm.hostlist import compress
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_TOO_FEW_NODES = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"


class Placement(Struct, frozen=True):
    """The nodes and the licenses with which a job can start."""

    shares: list[NodeAllocation]
    demands: tuple[LicenseDemand, ...]


def _license_alternatives(job: Job) -> list[tuple[LicenseDemand, ...]]:
    demands = job.licenses.demands
    return [(demand,) for demand in demands] if job.licenses.any_of else [demands]


def _budget(controller: Controller, demands: tuple[LicenseDemand, ...], empty: bool) -> TreeBudget | None:
    for demand in demands:
        if (resource := controller.resources.by_name[demand.name]).mode == 3:
            return TreeBudget(resource, demand.count, empty)
    return None


def place_job(controller: Controller, job: Job, partition: Partition, available: int) -> Placement | Veto:
    """Place a job on the `available` nodes, which are in service and not reserved for earlier jobs."""
    veto = None
    for demands in _license_alternatives(job):
        outcome = _place(controller, job, demands, partition, available)
        if isinstance(outcome, Placement):
            return outcome
        veto = veto or outcome
    return veto or Veto(Cause("every license alternative of the job has a count of 0"), JobReason.LICENSES)


def _place(
    controller: Controller, job: Job, demands: tuple[LicenseDemand, ...], partition: Partition, available: int
) -> Placement | Veto:
    nodes, needs = controller.nodes, within_partition(job.requirements, partition)
    candidates = partition.mask & available
    eligible = -1
    for demand in demands:
        resource = controller.resources.by_name.get(demand.name)
        if resource is None or (resource.mode == PLAIN_LICENSE and demand.count > resource.layers[0].free):
            return Veto(Cause(f"not enough {demand.name} licenses are free"), JobReason.LICENSES)
        eligible &= resource.eligible_nodes(demand.count)
    budget = _budget(controller, demands, empty=False)
    if shares := select_nodes(needs, candidates & eligible & nodes.with_free_cpus, nodes, budget):
        return Placement(shares, demands)
    return _explain_failure(controller, job, demands, partition, candidates)


def _explain_failure(
    controller: Controller,
    job: Job,
    demands: tuple[LicenseDemand, ...],
    partition: Partition,
    candidates: int,
) -> Veto:
    nodes, needs = controller.nodes, within_partition(job.requirements, partition)

    def could_ever_fit(mask: int) -> bool:
        return fits_on_idle_nodes(needs, mask, nodes)

    resources = [(controller.resources.by_name[demand.name], demand) for demand in demands]
    for resource, _ in resources:
        disabled = resource.disabled or any(layer.disabled for layer in resource.layers)
        if disabled and not could_ever_fit(partition.mask & resource.eligible_nodes(0)):
            return Veto(
                Cause(f"the layers of {resource.name} that the job could use are disabled"),
                JobReason.HRES_DISABLED,
            )
    if candidates.bit_count() < needs.min_nodes:
        cause = Cause("too many nodes are down, drained or reserved for jobs ahead in the queue")
        return Veto(cause, JobReason.RESOURCES, _TOO_FEW_NODES, too_few_nodes=True)
    if not could_ever_fit(candidates):
        offline = compress(nodes.names((needs.required_nodes or partition.mask) & ~nodes.in_service))
        detail = f"UnavailableNodes:{offline}" if offline else "May be reserved for other job"
        cause = Cause("nodes that the job needs are down, drained or reserved for a job ahead in the queue")
        return Veto(cause, JobReason.REQ_NODE_NOT_AVAIL, f"ReqNodeNotAvail, {detail}")
    for resource, demand in resources:
        if resource.mode in (1, 2) and candidates & ~(eligible := resource.eligible_nodes(demand.count)):
            candidates &= eligible
            if not could_ever_fit(candidates):
                cause = Cause(f"too few nodes have {demand.count} of {demand.name} available in their layers")
                return Veto(
                    cause, JobReason.REQ_NODE_NOT_AVAIL, "ReqNodeNotAvail, May be reserved for other job"
                )
    tree = next((resource.name for resource, _ in resources if resource.mode == 3), None)
    if tree and select_nodes(needs, candidates & nodes.with_free_cpus, nodes):
        return Veto(Cause(f"not enough of {tree} is available in its layers"), JobReason.RESOURCES)
    return Veto(Cause("the nodes that the job could use are busy"), JobReason.RESOURCES)


def place_on_empty_cluster(
    controller: Controller, job: Job, needs: ResourceRequirements, candidates: int
) -> list[NodeAllocation] | None:
    """Return the nodes that the job would get among `candidates` if no other job were running."""
    for demands in _license_alternatives(job):
        budget = _budget(controller, demands, empty=True)
        if shares := select_nodes(needs, candidates, controller.nodes, budget, empty=True):
            return shares
    return None
