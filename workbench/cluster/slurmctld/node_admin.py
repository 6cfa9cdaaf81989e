"""Changes the state of nodes and partitions."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Node
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.accounting.partition_access import check_partition_update
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.settings import PartitionConf, User
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import Cause


def update_nodes(
    controller: Controller, names: list[str], state: str | None, reason: str | None, user: User
) -> None:
    """Handle `scontrol update NodeName=...`. `state` is DRAIN, FAIL, DOWN, RESUME, IDLE or UNDRAIN."""
    if not controller.is_administrator(user):
        raise SlurmError("ESLURM_USER_ID_MISSING")
    if any(name not in controller.nodes.by_name for name in names):
        raise SlurmError("ESLURM_INVALID_NODE_NAME")
    change = f"set the node's state to {state}" if state else "changed the node's reason"
    cause = controller.cause(f"{user.name} {change}")
    rejected = False
    for node in (controller.nodes.by_name[name] for name in names):
        if state in ("RESUME", "UNDRAIN") and not (node.drained or (node.down and state == "RESUME")):
            rejected = True
            continue
        if reason is not None:
            node.reason, node.reason_user, node.reason_time = reason, user.name, controller.now
        if state == "DOWN":
            if not controller.slurmds.responds(node):
                controller.slurmds.power_off(node)
            set_down(controller, node, node.reason, controller.cause(f"{user.name} set {node.name} to DOWN"))
            continue
        if state in ("DRAIN", "FAIL"):
            node.drained = True
        elif state in ("RESUME", "IDLE", "UNDRAIN"):
            _undrain(controller, node, cause, stays_down=node.down and state == "UNDRAIN")
        elif state:
            raise SlurmError("ESLURM_INVALID_NODE_STATE")
        controller.record_node(node, cause)
    if rejected:
        raise SlurmError("ESLURM_INVALID_NODE_STATE_TRANSITION")


def _undrain(controller: Controller, node: Node, cause: Cause, stays_down: bool) -> None:
    node.drained = False
    if not stays_down:
        responds = controller.slurmds.power_on(node, cause) if node.down else node.responds
        node.down, node.responds, node.reason = False, responds, ""
    controller.queue.request_pass()


def set_not_responding(controller: Controller, node: Node, cause: Cause) -> None:
    """Set a node DOWN because it has failed, or because its slurmd did not start."""
    node.responds = False
    set_down(controller, node, "Not responding", cause)


def set_down(controller: Controller, node: Node, reason: str, cause: Cause) -> None:
    """Set a node DOWN without waiting for its epilogs. Its jobs are requeued if possible, or else fail."""
    node.down, node.reason, node.reason_time = True, reason, controller.now
    controller.record_node(node, cause)
    for alloc in list(node.allocations):
        job = alloc.job
        if alloc.ending:
            controller.slurmds.stop_waiting_for_epilog(alloc, alloc.by_node[node.name])
            lifecycle.advance(controller, job, alloc.end_cause)
        else:
            for component in job.components or [job]:
                if component.active:
                    _fail_with_node(controller, component, node, cause)


def _fail_with_node(controller: Controller, job: Job, node: Node, cause: Cause) -> None:
    job.failed_node = node.name
    if job.requeueable and job.allocation:
        job.allocation.node_failure_status = 1
        controller.log.info(f"requeue job {job.label} due to failure of node {node.name}")
        lifecycle.requeue(controller, job, cause)
    else:
        controller.log.info(f"Killing {job.label} on failed node {node.name}")
        lifecycle.finish_job(controller, job, JobState.NODE_FAIL, cause, JobReason.NODE_DOWN, exit_status=1)


def update_partition(controller: Controller, conf: PartitionConf, user: User) -> None:
    """Replace the configuration of the partition named `conf.name`, until the next restart."""
    if not controller.is_administrator(user):
        raise SlurmError("ESLURM_USER_ID_MISSING")
    partition = controller.partitions[conf.name]
    check_partition_update(controller, partition.conf, conf)
    try:
        partition.conf, partition.mask = conf, controller.nodes.mask(conf.nodes)
    except KeyError:
        raise SlurmError("ESLURM_INVALID_NODE_NAME") from None
    controller.queue.request_pass()
