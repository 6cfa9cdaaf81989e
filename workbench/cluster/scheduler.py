"""Scheduling passes: the main one, backfill, and the check of time limits."""

from workbench.cluster import admission, dependencies, lifecycle
from workbench.cluster.controller import Controller
from workbench.cluster.job import Job, limit_seconds
from workbench.cluster.node import NodeTable, Partition
from workbench.cluster.placement import Placement, place
from workbench.cluster.plugin import Veto
from workbench.cluster.request import Refused
from workbench.cluster.selection import Shape
from workbench.sim import NEVER, SECOND
from workbench.trace.events import Cause

_Outlook = list[tuple[int, int, int]]  # When each node will be empty, its bit and its CPUs; soonest first.
_PERIOD_US = 30 * SECOND  # Of backfill and of time limits; every second one brings a full main pass.
_QUEUE_DEPTH = 100  # How far a pass that an event causes looks.
_BACKFILL_DEPTH = 500
_BACKFILL_WINDOW_S = 24 * 3600
_WHY_WAITING = {
    "Dependency": "a job that it depends on has not got far enough",
    "DependencyNeverSatisfied": "a job that it depends on ended the wrong way",
    "BeginTime": "its earliest start has not come",
    "JobArrayTaskLimit": "as many tasks of its array run as it allows",
    "Cleaning": "a plugin's thread of its last attempt still runs",
    "JobHeldAdmin": "its priority is 0",
}


def keep_scheduling(controller: Controller) -> None:
    sim, queue = controller.sim, controller.queue
    periods = 1
    while True:
        period_due_us = controller.started_us // SECOND * SECOND + periods * _PERIOD_US
        if queue.wait_for_pass(period_due_us):
            continue
        with controller.lock:
            if controller.state != "running":
                return
            periodic = sim.now_us >= period_due_us
            if periodic:
                _end_overdue_jobs(controller)
            full = periodic and periods % 2 == 0
            if full or sim.now_us >= queue.next_pass_us:
                queue.next_pass_us, queue.last_pass_us = NEVER, sim.now_us
                _main_pass(controller, len(queue.jobs) if full else _QUEUE_DEPTH)
            if periodic:
                _backfill(controller)
                periods = (sim.now_us - controller.started_us // SECOND * SECOND) // _PERIOD_US + 1
            controller.changed.notify()


def _end_overdue_jobs(controller: Controller) -> None:
    grace_s = controller.conf.number("OverTimeLimit", 0) * 60
    for job in list(controller.allocated.values()):
        if job.state == "RUNNING" and job.end_time + grace_s <= controller.now:
            controller.log.info(f"Time limit exhausted for {job.label}")
            lifecycle.finish(controller, job, "TIMEOUT", Cause("its time limit passed"), "TimeLimit")


def partition_limit(controller: Controller, shape: Shape, minutes: int | None, partition: Partition) -> str:
    conf = partition.conf
    if conf.state.upper() in ("DOWN", "INACTIVE"):
        return f"Partition{conf.state.capitalize()}"
    if shape.min_nodes > min(conf.max_nodes, partition.mask.bit_count()) or shape.max_nodes < conf.min_nodes:
        return "PartitionNodeLimit"
    if minutes is not None and minutes > conf.max_minutes:
        return "PartitionTimeLimit"
    if shape.min_cpus > shape.min_nodes:
        cpus = 0
        for node in controller.nodes.members(partition.mask):
            if (cpus := cpus + node.conf.cpus) >= shape.min_cpus:
                return ""
        return "PartitionConfig"
    return ""


def _open_partitions(controller: Controller, job: Job) -> tuple[list[Partition], str]:
    """The job's partitions whose limits it keeps, or else the first one's reason."""
    minutes = job.request.time_min or job.time_limit
    within, reason = [], ""
    for name in job.partitions:
        if partition := controller.partitions.get(name):
            if limit := partition_limit(controller, job.shape, minutes, partition):
                reason = reason or limit
            else:
                within.append(partition)
    return within, "" if within else reason or "PartitionConfig"


def waiting_reason(controller: Controller, job: Job) -> str:
    """Why the job is not yet eligible; empty if it is."""
    if job.dependency and (reason := dependencies.unmet(controller, job)):
        return reason
    if job.begin_time > controller.now:
        return "BeginTime"
    if job.array_limit:
        running = sum(other.array_job_id == job.array_job_id for other in controller.allocated.values())
        if running >= job.array_limit:
            return "JobArrayTaskLimit"
    job.eligible_time = job.eligible_time or controller.now
    return _open_partitions(controller, job)[1]


def _eligible(controller: Controller, job: Job) -> bool:
    """Sets the reason of a job that is not."""
    job.last_considered = controller.now
    if job.preparing:
        reason = "Cleaning"
    elif job.priority == 0:
        if job.reason != "Cleaning":
            return False
        reason = "JobHeldAdmin"
    else:
        reason = waiting_reason(controller, job)
    if reason:
        if reason != job.reason:
            controller.set_reason(
                job, reason, Cause(_WHY_WAITING.get(reason, "its partition does not allow it now"))
            )
        return False
    for plugin in controller.plugins:
        if veto := plugin.consider(job):
            _obey(controller, job, veto)
            return False
    return True


def _obey(controller: Controller, job: Job, veto: Veto) -> None:
    (controller.hold if veto.hold else controller.set_reason)(job, veto.reason, veto.cause, veto.description)


def _attempt(
    controller: Controller, job: Job, partition: Partition, available: int, backfill: bool = False
) -> Veto | None:
    """Start the job, or as many tasks of an array as fit."""
    while True:
        placement = place(controller, job, partition, available)
        if not isinstance(placement, Placement):
            if not backfill:
                _obey(controller, job, placement)
            return placement
        task = admission.split_array(controller, job) if job.array_tasks else job
        if veto := lifecycle.start(controller, task, partition, placement, backfill):
            _obey(controller, task, veto)
            return veto
        if task is job or not _eligible(controller, job):
            return None


def _main_pass(controller: Controller, depth: int) -> None:
    """The first job that finds nodes busy keeps its partition from the jobs behind it."""
    available = controller.nodes.in_service
    blocked_by: dict[Partition, Job] = {}
    for job in controller.queue.jobs[:depth]:
        if job.state != "PENDING" or not _eligible(controller, job):
            continue
        for partition in _open_partitions(controller, job)[0]:
            if blocker := blocked_by.get(partition):
                if job.reason != "Priority":
                    controller.set_reason(job, "Priority", Cause(f"job {blocker.id} waits ahead of it"))
                continue
            veto = _attempt(controller, job, partition, available)
            if veto is None or veto.hold:
                break
            if veto.reason != "Resources":
                continue
            if job.shape.required.bit_count() >= job.shape.min_nodes and not veto.description:
                available &= ~job.shape.required
            else:
                blocked_by[partition] = job
                available &= ~partition.mask


def _backfill(controller: Controller) -> None:
    """Later jobs start if they end before the nodes that they take are planned for an earlier one."""
    if controller.conf.get("SchedulerType").lower().endswith("builtin"):
        return
    nodes = controller.nodes
    planned: list[tuple[int, int]] = []  # When, and which nodes.
    outlook: _Outlook = []
    for job in controller.queue.jobs[:_BACKFILL_DEPTH]:
        if not nodes.in_service & nodes.with_room:
            return
        if job.state != "PENDING" or not _eligible(controller, job):
            continue
        for partition in _open_partitions(controller, job)[0]:
            end_time = controller.now + limit_seconds(job.time_limit or partition.conf.max_minutes)
            available = nodes.in_service
            for start_time, mask in planned:
                available &= ~mask if start_time < end_time else -1
            running = len(controller.allocated)
            veto = _attempt(controller, job, partition, available, backfill=True)
            if len(controller.allocated) != running:
                outlook = []
            if veto is None or veto.hold:
                break
            if veto.reason == "Resources" and partition.mask & available & nodes.with_room:
                outlook = outlook or _outlook(nodes)
                if plan := _plan(controller, job, partition.mask & available, outlook):
                    planned.append(plan)


def _outlook(nodes: NodeTable) -> _Outlook:
    return sorted(
        (max((run.end_time for run in node.runs), default=0), node.bit, node.conf.cpus) for node in nodes
    )


def _plan(controller: Controller, job: Job, candidates: int, outlook: _Outlook) -> tuple[int, int] | None:
    """The nodes that will be empty soonest, if that is within the window."""
    shape = job.shape
    usable = shape.required or candidates & shape.allowed
    mask = cpus = 0
    for start_time, bit, node_cpus in (it for it in outlook if it[1] & usable):
        mask, cpus = mask | bit, cpus + node_cpus
        if mask.bit_count() >= shape.min_nodes and cpus >= shape.min_cpus:
            return (start_time, mask) if 0 < start_time <= controller.now + _BACKFILL_WINDOW_S else None
    return None


def grant_at_once(controller: Controller, job: Job) -> None:
    """srun and salloc are given nodes as they ask, unless an eligible job waits ahead of them."""
    ahead = (it for it in controller.queue.jobs if it is not job and it.priority >= job.priority)
    first = not any(
        it.reason in ("None", "Resources", "Priority") and it.partitions == job.partitions for it in ahead
    )
    veto = None
    if first and _eligible(controller, job):
        veto = _attempt(controller, job, _open_partitions(controller, job)[0][0], controller.nodes.in_service)
    if job.state != "PENDING":
        return
    refusal = veto.refusal if veto else ""
    if refusal or job.request.immediate == 1:
        job.exit_status, beyond_limits = 1, job.reason.startswith("Partition")
        cause = veto.cause if veto else controller.cause("it could not start at once")
        lifecycle.finish(controller, job, "FAILED", cause, "BadConstraints")
        raise Refused(
            refusal or ("ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE" if beyond_limits else "ESLURM_NODES_BUSY")
        )
    controller.queue.ask_for_pass()
