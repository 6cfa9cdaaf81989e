"""Creates and closes job steps, and lets srun and salloc wait for and release an allocation."""

from typing import Literal

from msgspec.structs import replace

from workbench.cluster.model.environment import job_variables, step_variables
from workbench.cluster.model.job import Allocation, Job, NodeAllocation
from workbench.cluster.model.request import SlurmError, StepRequest
from workbench.cluster.model.step import Step, Task, distribute_tasks
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process import Process
from workbench.sim import NEVER, Condition
from workbench.slurm.hostlist import compress
from workbench.slurm.states import JobState
from workbench.trace.events import StepChanged


def wait_for_nodes(controller: Controller, job: Job, timeout_us: int = NEVER) -> Allocation | None:
    """Wait for the job's allocation. Return None if the job ends or the timeout expires first."""

    def ready() -> bool:
        return job.active and not any(
            each.state == JobState.PENDING or each.configuring for each in job.led_jobs
        )

    controller.changed.wait_until(lambda: job.finished or ready(), timeout_us)
    return job.allocation if ready() else None


def release_allocation(controller: Controller, alloc: Allocation, status: int) -> None:
    """Tell slurmctld that srun or salloc has ended with this wait status."""
    controller.post(lambda: lifecycle.complete(controller, alloc, status))


def create_step(controller: Controller, alloc: Allocation, request: StepRequest, client: Process) -> Step:
    """Request a step from slurmctld, as srun does. Raises SlurmError if it does not fit the allocation."""
    created: list[Step] = []  # A request that timed out is still executed, so a retry reuses its step.

    def create() -> Step:
        if created:
            return created[0]
        if alloc.ending:
            raise SlurmError("ESLURM_ALREADY_DONE")
        _check_memory_and_gres(alloc, request)
        step_id = request.shared_id or str(_next_step_number(alloc))
        step = _add_step(controller, alloc, step_id, request, _task_layout(alloc, request), client)
        created.append(step)
        for plugin in controller.plugins:
            plugin.step_created(step)
        return step

    while True:
        try:
            return controller.rpc(create)
        except SlurmError as error:
            if not error.transient:  # srun retries while slurmctld is down or busy.
                raise
            controller.changed.wait_until(lambda: controller.state == "running")


def _next_step_number(alloc: Allocation) -> int:
    """The components of a heterogeneous job number their steps together."""
    allocations = [job.allocation for job in alloc.job.components if job.allocation] or [alloc]
    return len({step.id for each in allocations for step in each.steps if step.numbered})


def batch_step(controller: Controller, alloc: Allocation) -> Step:
    job = alloc.job
    request = StepRequest(job.request.argv, job.request.environment | alloc.environment, "batch")
    return _add_step(controller, alloc, "batch", request, {alloc.batch_host: 1})


def extern_step(controller: Controller, alloc: Allocation) -> Step:
    request = StepRequest((), {}, "extern")
    return _add_step(controller, alloc, "extern", request, dict.fromkeys(alloc.by_node, 0))


def _check_memory_and_gres(alloc: Allocation, request: StepRequest) -> None:
    """Reject a step that asks for more memory or GRES than its job has."""
    shares = alloc.by_node.values()
    for item in request.gres:
        # An exclusive job has all GRES of its nodes.
        counts = (
            share.node.gres_total(item.name)
            if alloc.job.requirements.exclusive
            else share.gres.get(item.name, 0)
            for share in shares
        )
        if item.count > sum(counts):
            raise SlurmError("ESLURM_INVALID_GRES")
    if all(0 < share.memory_mb < (request.memory_mb or 0) for share in shares):
        raise SlurmError("ESLURM_INVALID_TASK_MEMORY")


def _step_nodes(alloc: Allocation, request: StepRequest) -> list[NodeAllocation]:
    if any(name not in alloc.by_node for name in request.node_list):
        raise SlurmError("ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE")
    if (request.nodes or 0) > len(alloc.by_node):
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    shares = [
        share for name, share in alloc.by_node.items() if not request.node_list or name in request.node_list
    ]
    return shares[: request.nodes][: request.tasks]


def _task_layout(alloc: Allocation, request: StepRequest) -> dict[str, int]:
    """Return the number of the step's tasks on each of its nodes."""
    shares, needs = _step_nodes(alloc, request), alloc.job.requirements
    if (
        request.tasks is None
        and request.tasks_per_node is None
        and (needs.tasks is None or len(shares) == len(alloc.by_node))
    ):
        return {share.node.name: share.tasks for share in shares}
    per_task = request.cpus_per_task or needs.cpus_per_task
    capacities = {
        share.node.name: min(request.tasks_per_node or share.cpus, share.cpus // per_task) for share in shares
    }
    tasks = (
        request.tasks or (request.tasks_per_node or 0) * len(shares) or sum(share.tasks for share in shares)
    )
    if request.overcommit and tasks > sum(capacities.values()):
        capacities = dict.fromkeys(capacities, -(-tasks // len(capacities)))
    if tasks > sum(capacities.values()) or not all(capacities.values()):
        raise SlurmError("ESLURM_TOO_MANY_REQUESTED_CPUS")
    return distribute_tasks(tasks, capacities)


def _add_step(
    controller: Controller,
    alloc: Allocation,
    step_id: str,
    request: StepRequest,
    layout: dict[str, int],
    client: Process | None = None,
) -> Step:
    step = Step(
        allocation=alloc,
        id=step_id,
        request=request,
        nodes=compress(list(layout)),
        start_time=controller.now,
        client=client,
        changed=Condition(controller.sim, f"step {alloc.job.id}.{step_id}"),
        planned_end_time=alloc.end_time,
        busy_nodes=set(layout),
        suspended=alloc.job.state == JobState.SUSPENDED,
    )
    rank = 0
    for name, count in layout.items():
        step.tasks[name] = [Task(step, name, local_id, rank + local_id) for local_id in range(count)]
        rank += count
    variables = job_variables(alloc, controller.conf) | step_variables(step)
    step.request = replace(request, environment=request.environment | variables)
    alloc.steps.append(step)
    controller.sim.record(StepChanged(alloc.job.id, step_id, "RUNNING", step.nodes))
    return step


def close_step(controller: Controller, step: Step, node: str) -> None:
    """Mark the step as ended on one node. This is also used if it will never start there."""
    step.busy_nodes.discard(node)
    if step.done:
        state: Literal["CANCELLED", "FAILED", "COMPLETED"]
        state = (
            "CANCELLED" if step.fatal_signals and step.status else "FAILED" if step.status else "COMPLETED"
        )
        controller.sim.record(StepChanged(step.allocation.job.id, step.id, state, step.nodes))
        step.request = replace(step.request, environment={})  # This frees memory, since the record is kept.
        step.changed.notify()
