"""The main scheduler, the backfill scheduler and the enforcement of time limits."""

from workbench.cluster.model.job import Job, limit_seconds
from workbench.cluster.model.node import NodeTable, Partition
from workbench.cluster.model.request import SlurmError
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.accounting import start_limits
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_arrays import split_array
from workbench.cluster.slurmctld.scheduling import housekeeping
from workbench.cluster.slurmctld.scheduling.eligibility import (
    apply_veto,
    eligible_partitions,
    usable_partitions,
)
from workbench.cluster.slurmctld.scheduling.partition_fit import (
    PartitionFit,
    adapt_to_partition,
    apply_gpu_defaults,
)
from workbench.cluster.slurmctld.scheduling.placement import Placement, place_job
from workbench.sim import NEVER, SECOND
from workbench.slurm.states import PARTITION_REASONS, JobReason, JobState
from workbench.trace.events import Cause

# For each node: the time when it will be idle, its bit and its CPU count. The earliest comes first.
_Forecast = list[tuple[int, int, int]]
# Backfill and the time limit check run at this interval, and a full main pass at twice this interval.
_PERIOD_US = 30 * SECOND
_QUEUE_DEPTH = 100  # The number of jobs that an event-triggered pass considers.
_BACKFILL_DEPTH = 500
_BACKFILL_WINDOW_S = 24 * 3600


def scheduler_loop(controller: Controller) -> None:
    sim, queue = controller.sim, controller.queue
    periods = 1
    housekeeping_us = housekeeping.interval_s(controller) * SECOND
    housekeeping_due_us = controller.started_us // SECOND * SECOND + housekeeping_us
    while True:
        period_due_us = controller.started_us // SECOND * SECOND + periods * _PERIOD_US
        if queue.wait_for_pass(min(period_due_us, housekeeping_due_us)):
            continue
        with controller.lock:
            if controller.state != "running":
                return
            periodic = sim.now_us >= period_due_us
            if periodic:
                _end_overdue_jobs(controller)
            if sim.now_us >= housekeeping_due_us:
                housekeeping.run(controller)
                housekeeping_due_us += (
                    (sim.now_us - housekeeping_due_us) // housekeeping_us + 1
                ) * housekeeping_us
            full = periodic and periods % 2 == 0
            if full or sim.now_us >= queue.next_pass_us:
                queue.next_pass_us, queue.last_pass_us = NEVER, sim.now_us
                _main_pass(controller, len(queue.jobs) if full else _QUEUE_DEPTH)
            if periodic:
                queue.awaits_backfill = False
                _backfill(controller)
                periods = (sim.now_us - controller.started_us // SECOND * SECOND) // _PERIOD_US + 1
            controller.changed.notify()


def _end_overdue_jobs(controller: Controller) -> None:
    grace_s = controller.conf.number("OverTimeLimit", 0) * 60
    for job in list(controller.allocated_jobs.values()):
        if job.state == JobState.RUNNING and job.end_time + grace_s <= controller.now:
            controller.log.info(f"Time limit exhausted for {job.label}")
            cause = Cause("the job reached its time limit")
            lifecycle.finish_job(controller, job, JobState.TIMEOUT, cause, JobReason.TIME_LIMIT)


def _try_to_start(
    controller: Controller, job: Job, fit: PartitionFit, available: int, backfill: bool = False
) -> Veto | None:
    """Start the job, or as many tasks of an array as fit."""
    partition = fit.partition
    adapt_to_partition(controller, job, fit)
    apply_gpu_defaults(controller, job, partition)
    while True:
        if veto := start_limits.veto_before_selection(controller, job, partition):
            apply_veto(controller, job, veto)
            return veto
        allowed = start_limits.partition_for_placement(controller, job, fit.relaxed)
        placement = place_job(controller, job, allowed, available)
        shares = placement.shares if isinstance(placement, Placement) else []
        if veto := start_limits.veto_after_selection(controller, job, partition, shares):
            apply_veto(controller, job, veto)
            return veto
        if not isinstance(placement, Placement):
            if not backfill:
                apply_veto(controller, job, placement)
            return placement
        task = split_array(controller, job) if job.array_tasks else job
        if veto := lifecycle.start_job(
            controller, task, partition, placement.shares, placement.demands, backfill=backfill
        ):
            apply_veto(controller, task, veto)
            return veto
        if task is job or not eligible_partitions(controller, job):
            return None


def _main_pass(controller: Controller, depth: int) -> None:
    """Start jobs in priority order. A job that waits for busy nodes blocks later jobs in its partition."""
    available = controller.nodes.in_service
    blocked_by: dict[Partition, Job] = {}
    for plugin in controller.plugins:
        plugin.before_scheduling()
    for job in controller.queue.jobs[:depth]:
        if job.state != JobState.PENDING:
            continue
        for fit in eligible_partitions(controller, job):
            partition = fit.partition
            if blocker := blocked_by.get(partition):
                if veto := start_limits.veto_after_selection(controller, job, partition, []):
                    apply_veto(controller, job, veto)
                elif job.reason != JobReason.PRIORITY:
                    controller.set_reason(
                        job, JobReason.PRIORITY, Cause(f"job {blocker.id} is ahead in the queue")
                    )
                continue
            if job.components:  # Only backfill starts a heterogeneous job, but it keeps its place in line.
                blocked_by[partition] = job
                available &= ~partition.mask
                continue
            veto = _try_to_start(controller, job, fit, available)
            if veto is None or veto.hold:
                break
            if veto.reason != JobReason.RESOURCES:
                continue
            if (
                job.requirements.required_nodes.bit_count() >= job.requirements.min_nodes
                and not veto.description
            ):
                available &= ~job.requirements.required_nodes
            else:
                blocked_by[partition] = job
                available &= ~partition.mask


def _backfill(controller: Controller) -> None:
    """Start lower-priority jobs that will end before their nodes are needed for a higher-priority job."""
    if controller.conf.get("SchedulerType").lower().endswith("builtin"):
        return
    nodes = controller.nodes
    planned: list[tuple[int, int]] = []  # The start time and the node mask of each reservation.
    forecast: _Forecast = []
    for job in controller.queue.jobs[:_BACKFILL_DEPTH]:
        if not nodes.in_service & nodes.with_free_cpus:
            return
        if job.state != JobState.PENDING or not (fits := eligible_partitions(controller, job)):
            continue
        if job.components:
            if not job.het_job_offset and _start_components(controller, job, planned):
                forecast = []
            continue
        for fit in fits:
            partition = fit.partition
            available = _unreserved_nodes(controller, job, partition, planned)
            running = len(controller.allocated_jobs)
            veto = _try_to_start(controller, job, fit, available, backfill=True)
            if len(controller.allocated_jobs) != running:
                forecast = []
            if veto is None or veto.hold:
                break
            if veto.reason == JobReason.RESOURCES and partition.mask & available & nodes.with_free_cpus:
                forecast = forecast or _forecast_node_availability(nodes)
                if plan := _reserve_nodes(controller, job, partition.mask & available, forecast):
                    planned.append(plan)


def _unreserved_nodes(
    controller: Controller, job: Job, partition: Partition, planned: list[tuple[int, int]]
) -> int:
    """Return the nodes that no higher-priority job is planned to need before this job would end."""
    end_time = controller.now + limit_seconds(job.time_limit or partition.conf.max_minutes)
    available = controller.nodes.in_service
    for start_time, mask in planned:
        available &= ~mask if start_time < end_time else -1
    return available


def _start_components(controller: Controller, leader: Job, planned: list[tuple[int, int]]) -> bool:
    """Start all components of a heterogeneous job on separate nodes, or none. Return whether any started."""
    if not all(
        job.state == JobState.PENDING and not job.completing and eligible_partitions(controller, job)
        for job in leader.components
    ):
        return False
    starts: list[tuple[Job, Partition, Placement]] = []
    taken = 0
    for job in leader.components:
        for fit in usable_partitions(controller, job)[0]:
            partition = fit.partition
            available = _unreserved_nodes(controller, job, partition, planned) & ~taken
            adapt_to_partition(controller, job, fit)
            allowed = start_limits.partition_for_placement(controller, job, fit.relaxed)
            placement = place_job(controller, job, allowed, available)
            shares = placement.shares if isinstance(placement, Placement) else []
            if veto := start_limits.veto_after_selection(controller, job, partition, shares):
                apply_veto(controller, job, veto)
            elif isinstance(placement, Placement):
                starts.append((job, partition, placement))
                taken |= controller.nodes.mask(share.node.name for share in placement.shares)
                break
        else:
            return False
    for job, partition, placement in starts:
        if veto := lifecycle.start_job(
            controller, job, partition, placement.shares, placement.demands, backfill=True
        ):
            apply_veto(controller, job, veto)
            for started in leader.components[: job.het_job_offset]:
                lifecycle.requeue(controller, started, veto.cause, counted=False)
            break
    return True


def _forecast_node_availability(nodes: NodeTable) -> _Forecast:
    return sorted(
        (max((alloc.end_time for alloc in node.allocations), default=0), node.bit, node.conf.cpus)
        for node in nodes
    )


def _reserve_nodes(
    controller: Controller, job: Job, candidates: int, forecast: _Forecast
) -> tuple[int, int] | None:
    """Return the job's earliest start time and node mask, if that is within the backfill window."""
    needs = job.requirements
    usable = needs.required_nodes or candidates & needs.allowed_nodes
    mask = cpus = 0
    for start_time, bit, node_cpus in (entry for entry in forecast if entry[1] & usable):
        mask, cpus = mask | bit, cpus + node_cpus
        if mask.bit_count() >= needs.min_nodes and cpus >= needs.min_cpus:
            return (start_time, mask) if 0 < start_time <= controller.now + _BACKFILL_WINDOW_S else None
    return None


def allocate_immediately(controller: Controller, job: Job) -> None:
    """Try to start an srun or salloc job at submission, unless an eligible job is ahead of it."""
    ahead = (other for other in controller.queue.jobs if other is not job and other.priority >= job.priority)
    first = not any(
        other.reason in (JobReason.NONE, JobReason.RESOURCES, JobReason.PRIORITY)
        and other.partitions == job.partitions
        for other in ahead
    )
    veto = None
    if first and (fits := eligible_partitions(controller, job)):
        veto = _try_to_start(controller, job, fits[0], controller.nodes.in_service)
    if job.state != JobState.PENDING:
        return
    error_name = veto.error_name if veto else ""
    if error_name or job.request.immediate == 1:
        beyond_limits = job.reason in PARTITION_REASONS
        cause = veto.cause if veto else controller.cause("the job could not start immediately")
        lifecycle.finish_job(
            controller, job, JobState.FAILED, cause, JobReason.BAD_CONSTRAINTS, exit_status=1
        )
        raise SlurmError(
            error_name
            or ("ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE" if beyond_limits else "ESLURM_NODES_BUSY")
        )
    controller.queue.request_pass()
