"""Cancels, signals, requeues and suspends jobs. Each operation may raise SlurmError."""

import re
from collections.abc import Callable

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.node_usage import adjust_suspended_cpus
from workbench.project.settings import User
from workbench.slurm.linux import SIGKILL, SIGNAL_NUMBERS
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason, JobState

_NON_FATAL_SIGNALS = {
    SIGNAL_NUMBERS[f"SIG{name}"] for name in ("CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH")
}


def _check_owner(controller: Controller, job: Job, user: User) -> None:
    if user.uid != job.user.uid and not controller.is_operator(user):
        raise SlurmError("ESLURM_ACCESS_DENIED")


def cancel(controller: Controller, job: Job, user: User, hurry: bool = False) -> None:
    controller.log.info(f"_slurm_rpc_kill_job: REQUEST_KILL_JOB {job.label} uid {user.uid}")
    _check_owner(controller, job, user)
    if job.components and "whole_hetjob" in controller.conf.options("SchedulerParameters"):
        job = job.components[0]
    if job.het_job_offset and job.state == JobState.PENDING:
        raise SlurmError("ESLURM_NOT_WHOLE_HET_JOB")
    _apply_to_components(job, lambda component: _cancel(controller, component, user, hurry))


def cancel_pending_tasks(controller: Controller, array: Job, user: User, tasks: list[int]) -> None:
    """Remove some tasks from a pending array. They get no job id and no completion record."""
    _check_owner(controller, array, user)
    array.array_tasks = sorted(set(array.array_tasks).difference(tasks))
    array.has_cancelled_tasks = True
    controller.queue.request_pass()


def _apply_to_components(job: Job, action: Callable[[Job], None]) -> None:
    """Apply the action to a job, or to all components if it is a leader. Raise the last error."""
    errors = []
    for component in job.led_jobs:
        try:
            action(component)
        except SlurmError as error:
            errors.append(error)
    if errors:
        raise errors[-1]


def _cancel(controller: Controller, job: Job, user: User, hurry: bool) -> None:
    for plugin in controller.plugins:
        plugin.cancelling(job, hurry)
    if not job.finished:
        job.cancelled_by = user.uid
        cause = controller.cause(f"{user.name} cancelled the job")
        lifecycle.finish_job(controller, job, JobState.CANCELLED, cause, job.reason, job.description)
    elif not (hurry and job.staging_out):
        raise SlurmError("ESLURM_ALREADY_DONE")


def signal_job(
    controller: Controller, job: Job, user: User, signal: int, step_id: str | None = None, batch: bool = False
) -> None:
    """Handle `scancel --signal` or scancel of one step. The batch script is included only with `batch`."""
    _check_owner(controller, job, user)
    if step_id in (None, "batch") and job.state in (JobState.PENDING, JobState.SUSPENDED):
        raise SlurmError("ESLURM_TRANSITION_STATE_NO_UPDATE")
    if not job.active or job.allocation is None:
        raise SlurmError("ESLURM_JOB_PENDING" if job.state == JobState.PENDING else "ESLURM_ALREADY_DONE")
    if step_id == "batch" and not job.batch:
        raise SlurmError("ESLURM_JOB_SCRIPT_MISSING")
    steps = [
        step
        for component in job.led_jobs
        for step in (component.allocation.steps if component.allocation else ())
        if (step.id == step_id if step_id else step.numbered or (batch and step.id == "batch"))
    ]
    if step_id and not steps:
        raise SlurmError("ESLURM_INVALID_JOB_ID")
    deadly = signal not in _NON_FATAL_SIGNALS
    for step in steps:
        controller.slurmds.signal(step, signal, deadly)
        if deadly and step.id == "batch":
            _end_batch_script(controller, step.allocation, signal, kill_steps=step_id == "batch")


def _end_batch_script(controller: Controller, alloc: Allocation, signal: int, kill_steps: bool) -> None:
    """Handle a fatal signal to a batch script. The script dies without waiting for its srun commands."""
    if signal != SIGKILL and re.search(r"(?m)^[^#\n]*\btrap\s", alloc.job.request.script or ""):
        controller.report_not_modelled(
            f"The `trap` in the script of job {alloc.job.id} is not simulated, so the signal ends the "
            "script. The job's state, exit code and end time may be wrong."
        )
    for step in alloc.steps:
        if kill_steps and step.numbered and not step.done:
            step.outlived_script = True
            controller.slurmds.signal(step, SIGKILL, deadly=True)


def requeue_job(
    controller: Controller, job: Job, user: User, hold: bool = False, special_exit: bool = False
) -> None:
    if job.het_job_offset:
        raise SlurmError("ESLURM_NOT_HET_JOB_LEADER")
    _check_owner(controller, job, user)
    description = f"job requeued in {'held' if hold else 'special exit'} state"
    held = (JobReason.JOB_HELD_USER, description) if hold or special_exit else None
    cause = controller.cause(f"{user.name} requeued the job")

    def requeue(component: Job) -> None:
        if not component.request.requeue:
            raise SlurmError("ESLURM_DISABLED")
        if not component.batch:
            raise SlurmError("ESLURM_BATCH_ONLY")
        if component.state == JobState.PENDING:
            raise SlurmError("ESLURM_JOB_PENDING")
        component.special_exit = special_exit
        lifecycle.requeue(controller, component, cause, hold=held, by_failure=False)

    _apply_to_components(job, requeue)


def suspend_job(controller: Controller, job: Job, user: User, suspend: bool = True) -> None:
    _check_owner(controller, job, user)
    if not controller.is_operator(user) and not controller.release.has(Behaviour.OWNER_MAY_SUSPEND):
        raise SlurmError("ESLURM_ACCESS_DENIED")
    if job.het_job_offset:
        raise SlurmError("ESLURM_NOT_WHOLE_HET_JOB")
    _apply_to_components(job, lambda component: _suspend(controller, component, user, suspend))


def _suspend(controller: Controller, job: Job, user: User, suspend: bool) -> None:
    alloc = job.allocation
    if alloc is None or not job.active:
        raise SlurmError("ESLURM_JOB_PENDING" if job.state == JobState.PENDING else "ESLURM_ALREADY_DONE")
    if suspend and job.state == JobState.SUSPENDED:
        return
    if not suspend and job.state != JobState.SUSPENDED:
        raise SlurmError("ESLURM_JOB_NOT_SUSPENDED")
    if suspend and job.configuring:
        raise SlurmError("ESLURM_JOB_NOT_RUNNING")
    if not suspend:
        paused_s = controller.now - job.suspend_time
        job.suspended_s += paused_s
        job.end_time = alloc.planned_end_time = job.end_time + paused_s
    job.priority = 0 if suspend else job.priority or job.request.computed_priority
    job.state, job.suspend_time = JobState.SUSPENDED if suspend else JobState.RUNNING, controller.now
    adjust_suspended_cpus(controller, alloc, 1 if suspend else -1)
    controller.slurmds.suspend(alloc, suspend)
    action = "suspended" if suspend else "resumed"
    controller.record_job(job, controller.cause(f"{user.name} {action} the job"))
    controller.queue.request_pass()
