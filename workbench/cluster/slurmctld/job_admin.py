"""Cancels, updates, holds, releases, requeues and suspends jobs. Each operation may raise SlurmError."""

from msgspec.structs import asdict, replace

from workbench.cluster.model.job import Allocation, Job, limit_seconds
from workbench.cluster.model.licenses import LicenseRequest
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.request_checks import (
    checked_licenses,
    checked_requirements,
    first_usable_partition,
)
from workbench.cluster.slurmctld.scheduling import dependencies
from workbench.cluster.slurmctld.scheduling.eligibility import waiting_reason
from workbench.project.settings import User
from workbench.slurm.constants import INFINITE
from workbench.slurm.linux import SIGNAL_NUMBERS
from workbench.slurm.states import JobReason, JobState

# The fields that an update does not copy to the job, and those that it may change in a running job.
_NOT_COPIED = ("user_id", "group_id", "argv", "environment", "other", "submit_line", "typed", "priority")
_WHILE_RUNNING = ("name", "comment", "admin_comment", "time_limit", "time_min", "requeue", "nice", "licenses")
_NON_FATAL_SIGNALS = {
    SIGNAL_NUMBERS[f"SIG{name}"] for name in ("CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH")
}


def _check_owner(controller: Controller, job: Job, user: User, error: str = "ESLURM_ACCESS_DENIED") -> None:
    if user.uid != job.user.uid and not controller.is_operator(user):
        raise SlurmError(error)


def cancel(controller: Controller, job: Job, user: User, hurry: bool = False) -> None:
    controller.log.info(f"_slurm_rpc_kill_job: REQUEST_KILL_JOB {job.label} uid {user.uid}")
    _check_owner(controller, job, user)
    for plugin in controller.plugins:
        plugin.cancelling(job, hurry)
    if not job.finished:
        cause = controller.cause(f"{user.name} cancelled the job")
        lifecycle.finish_job(controller, job, JobState.CANCELLED, cause)
    elif not (hurry and job.staging_out):
        raise SlurmError("ESLURM_ALREADY_DONE")


def signal_job(
    controller: Controller, job: Job, user: User, signal: int, step_id: str | None = None, batch: bool = False
) -> None:
    """Handle `scancel --signal` or scancel of one step. The batch script is included only with `batch`."""
    _check_owner(controller, job, user)
    if not job.active or job.allocation is None:
        raise SlurmError("ESLURM_JOB_PENDING" if job.state == JobState.PENDING else "ESLURM_ALREADY_DONE")
    steps = [
        step
        for step in job.allocation.steps
        if (step.id == step_id if step_id else step.numbered or (batch and step.id == "batch"))
    ]
    if step_id and not steps:
        raise SlurmError("ESLURM_INVALID_JOB_ID")
    for step in steps:
        controller.slurmds.signal(step, signal, deadly=signal not in _NON_FATAL_SIGNALS)


def update_job(
    controller: Controller,
    job: Job,
    request: JobRequest,
    user: User,
    messages: list[str],
    user_hold: bool = False,
) -> None:
    """Update a job. Priority 0 holds it (as a user hold if `user_hold` is set), and INFINITE releases it."""
    _check_owner(controller, job, user, "ESLURM_USER_ID_MISSING")
    operator = controller.is_operator(user)
    if job.finished:
        raise SlurmError("ESLURM_JOB_FINISHED")
    if request.admin_comment is not None and not operator:
        raise SlurmError("ESLURM_ACCESS_DENIED")
    request.user_id = job.user.uid
    for plugin in controller.plugins:
        plugin.review_update(request, job, user, messages)
    changes = {
        name: value
        for name, value in asdict(request).items()
        if name not in _NOT_COPIED and value is not None
    }
    less_memory = 0 < (request.min_mem_per_node or 0) < (job.requirements.memory_per_node or INFINITE)
    allowed = (*_WHILE_RUNNING, "min_mem_per_node") if less_memory else _WHILE_RUNNING
    if job.state != JobState.PENDING and any(name not in allowed for name in changes):
        raise SlurmError("ESLURM_JOB_NOT_PENDING")
    _check_privileges(controller, job, request, operator)
    if changes or request.other:
        _apply_update(controller, job, request, changes, messages)
    if request.priority is not None:
        _set_priority(controller, job, request.priority, user, user_hold)
    controller.queue.request_pass()


def _check_privileges(controller: Controller, job: Job, request: JobRequest, operator: bool) -> None:
    """Require an operator to raise a time limit or a priority, or to change a running job's licenses."""
    if operator:
        return
    partition = controller.partitions.get(job.partitions[0])
    limit = job.time_limit or (partition.conf.max_minutes if partition else INFINITE)
    if request.priority == INFINITE:
        more_priority = job.priority == 0 and job.reason != JobReason.JOB_HELD_USER
    else:
        more_priority = (request.priority or 0) > job.priority
    if job.active and request.licenses not in (None, "", job.request.licenses):
        raise SlurmError("ESLURM_JOB_NOT_PENDING")
    if more_priority or (request.time_limit or 0) > limit or (request.nice or 0) < 0:
        raise SlurmError("ESLURM_ACCESS_DENIED")


def _apply_update(
    controller: Controller, job: Job, request: JobRequest, changes: dict[str, object], messages: list[str]
) -> None:
    """Validate all changes and then apply them, so that a rejected update changes nothing."""
    new = replace(job.request, other=job.request.other | request.other)
    for name, value in changes.items():
        setattr(new, name, None if value == "" else value)
    if request.min_mem_per_node is not None:
        new.min_mem_per_cpu = None
    needs, licenses, dependency = job.requirements, job.licenses, job.dependency
    if job.state == JobState.PENDING:
        needs = checked_requirements(
            controller, new, first_usable_partition(controller, new, job.user, messages)
        )
    if request.licenses is not None and new.licenses != job.request.licenses:
        licenses = _checked_license_change(controller, job, new.licenses)
    if request.dependency is not None:
        dependency = dependencies.normalise_dependency(controller, new.dependency)
    if job.allocation and job.active and licenses is not job.licenses:
        _replace_charges(controller, job.allocation, licenses)
    job.request, job.requirements, job.licenses, job.dependency = new, needs, licenses, dependency
    if request.min_mem_per_node and job.allocation and job.active:
        _lower_memory(controller, job.allocation, request.min_mem_per_node)
    if request.begin_time is not None:
        job.begin_time = request.begin_time
    if request.time_limit is not None:
        _set_time_limit(job, request.time_limit)


def _checked_license_change(controller: Controller, job: Job, text: str | None) -> LicenseRequest:
    """Return the new license request. A running job may only change plain licenses."""
    licenses = checked_licenses(controller, text, job)
    demands = (*job.licenses.demands, *licenses.demands)
    if job.active and not all(demand.name in controller.conf.licenses for demand in demands):
        raise SlurmError("ESLURM_JOB_NOT_PENDING")
    return licenses


def _set_time_limit(job: Job, minutes: int) -> None:
    job.time_limit = minutes
    if job.allocation and job.active:
        job.end_time = job.allocation.planned_end_time = (
            job.start_time + job.suspended_s + limit_seconds(minutes)
        )


def _replace_charges(controller: Controller, alloc: Allocation, licenses: LicenseRequest) -> None:
    """Charge a running job for its new licenses. Slurm does not check whether they are free."""
    resources = controller.resources
    cause = controller.cause(f"the licenses of job {alloc.job.id} were changed")
    resources.book_charges(alloc.job.id, alloc.charges, cause, taken=False)
    alloc.charges = [
        resources.plan_charge(demand, 0) for demand in licenses.demands[: 1 if licenses.any_of else None]
    ]
    resources.book_charges(alloc.job.id, alloc.charges, cause)


def _lower_memory(controller: Controller, alloc: Allocation, memory_mb: int) -> None:
    alloc.job.requirements = replace(alloc.job.requirements, memory_per_node=memory_mb)
    for share in alloc.by_node.values():
        freed = max(0, share.memory_mb - memory_mb)
        share.memory_mb -= freed
        share.node.memory_used -= freed
    controller.slurmds.lower_memory(alloc, memory_mb)


def _set_priority(controller: Controller, job: Job, priority: int, user: User, user_hold: bool) -> None:
    operator = controller.is_operator(user)
    if priority == 0:
        if job.priority or operator:
            reason = JobReason.JOB_HELD_ADMIN if operator and not user_hold else JobReason.JOB_HELD_USER
            controller.hold(job, reason, controller.cause(f"{user.name} held the job"))
        return
    was_held = job.priority == 0
    if was_held or priority != INFINITE:
        controller.queue.set_priority(job, 1 if priority == INFINITE else priority)
    if was_held:
        job.launch_failures = 0 if job.reason == JobReason.JOB_HOLD_MAX_REQUEUE else job.launch_failures
        waiting = waiting_reason(controller, job) if job.state == JobState.PENDING else None
        cause = controller.cause(f"{user.name} released the job")
        controller.set_reason(job, waiting or JobReason.NONE, cause)


def requeue_job(controller: Controller, job: Job, user: User, hold: bool = False) -> None:
    _check_owner(controller, job, user)
    if not job.batch:
        raise SlurmError("ESLURM_BATCH_ONLY")
    if not job.requeueable:
        raise SlurmError("ESLURM_DISABLED")
    if job.state == JobState.PENDING:
        raise SlurmError("ESLURM_JOB_PENDING")
    held = (JobReason.JOB_HELD_USER, "job requeued in held state") if hold else None
    cause = controller.cause(f"{user.name} requeued the job")
    lifecycle.requeue(controller, job, cause, hold=held, by_failure=False)


def suspend_job(controller: Controller, job: Job, user: User, suspend: bool = True) -> None:
    if not controller.is_operator(user):
        raise SlurmError("ESLURM_ACCESS_DENIED")
    alloc = job.allocation
    if alloc is None or not job.active:
        raise SlurmError("ESLURM_JOB_PENDING" if job.state == JobState.PENDING else "ESLURM_ALREADY_DONE")
    if suspend and (job.state != JobState.RUNNING or job.configuring):
        raise SlurmError("ESLURM_JOB_NOT_RUNNING")
    if not suspend and job.state != JobState.SUSPENDED:
        raise SlurmError("ESLURM_JOB_NOT_SUSPENDED")
    if not suspend:
        paused_s = controller.now - job.suspend_time
        job.suspended_s += paused_s
        job.end_time = alloc.planned_end_time = job.end_time + paused_s
    job.state, job.suspend_time = JobState.SUSPENDED if suspend else JobState.RUNNING, controller.now
    lifecycle.adjust_suspended_cpus(controller, alloc, 1 if suspend else -1)
    controller.slurmds.suspend(alloc, suspend)
    action = "suspended" if suspend else "resumed"
    controller.record_job(job, controller.cause(f"{user.name} {action} the job"))
    controller.queue.request_pass()
