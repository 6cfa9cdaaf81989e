"""Counts the CPUs, memory and GRES that jobs use on each node."""

from workbench.cluster.model.gpu_devices import choose_gpus
from workbench.cluster.model.job import Allocation, NodeAllocation
from workbench.cluster.slurmctld.controller import Controller
from workbench.slurm.hostlist import compress
from workbench.slurm.states import JobState
from workbench.trace.events import Cause


def adjust_node_usage(controller: Controller, alloc: Allocation, share: NodeAllocation, sign: int) -> None:
    """Add the job's share to the node's usage (`sign` 1), or subtract it (`sign` -1)."""
    node = share.node
    if sign > 0:
        share.gpus = choose_gpus(share) if "gpu" in share.gres else ()
        node.allocations[alloc] = None
    else:
        del node.allocations[alloc]
    node.cpus_used += sign * share.cpus
    node.memory_used += sign * share.memory_mb
    node.gres_used.update({key: sign * count for key, count in share.gres.items()})
    controller.nodes.refresh(node)


def adjust_suspended_cpus(controller: Controller, alloc: Allocation, sign: int) -> None:
    """Free the CPUs of a suspended job (`sign` 1), or take them back (`sign` -1). It keeps its memory."""
    for share in alloc.by_node.values():
        share.node.cpus_used -= sign * share.cpus
        controller.nodes.refresh(share.node)


def remove_nodes(controller: Controller, alloc: Allocation, names: list[str], cause: Cause) -> None:
    """Take nodes from a running job. They are free at once, even while its epilog still runs there."""
    job = alloc.job
    job.resize_time = controller.now
    for plugin in controller.plugins:
        plugin.resizing(job)
    if any(demand.name not in controller.conf.licenses for demand in job.licenses.demands):
        controller.report_not_modelled(
            f"Job {job.id} keeps all of its hierarchical resources after it is made smaller. The counts of "
            "the layers, and the arguments of later hres hooks for this job, may differ from Slurm's."
        )
    for name in names:
        share = alloc.removed_shares[name] = alloc.by_node.pop(name)
        if job.state == JobState.SUSPENDED:
            share.node.cpus_used += share.cpus  # The suspension has already freed them.
        adjust_node_usage(controller, alloc, share, -1)
        controller.slurmds.abort(alloc, share)
    alloc.nodes, job.sluid = compress(list(alloc.by_node)), controller.new_sluid()
    controller.record_job(job, cause)
