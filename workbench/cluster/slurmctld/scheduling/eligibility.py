"""Decides whether a pending job is eligible to start, and sets its pending reason if it is not."""

from workbench.cluster.model.job import Job
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.scheduling import dependencies
from workbench.cluster.slurmctld.scheduling.partition_fit import (
    PartitionFit,
    exceeded_limit,
    fit_to_partition,
)
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import Cause

_CAUSE_BY_REASON = {
    JobReason.DEPENDENCY: "the job's dependency is not satisfied yet",
    JobReason.DEPENDENCY_NEVER_SATISFIED: "a job that this job depends on did not end in the required state",
    JobReason.BEGIN_TIME: "the job's earliest start time has not been reached",
    JobReason.JOB_ARRAY_TASK_LIMIT: "the job array has reached its limit of simultaneous tasks",
    JobReason.CLEANING: "a plugin is still working on the previous attempt to start the job",
    JobReason.JOB_HELD_ADMIN: "the job is held, because its priority is 0",
}


def usable_partitions(controller: Controller, job: Job) -> tuple[list[PartitionFit], JobReason | None]:
    """Return the job's partitions that allow it to start. If there are none, also return the first reason."""
    minutes = None if job.time_limit_set_by_operator else job.request.time_min or job.time_limit
    usable: list[PartitionFit] = []
    reason = None
    for name in job.partitions:
        if partition := controller.partitions.get(name):
            fit = fit_to_partition(controller, job, partition)
            if limit := exceeded_limit(controller, job, fit, minutes):
                reason = reason or limit
            else:
                usable.append(fit)
    return usable, None if usable else reason or JobReason.PARTITION_CONFIG


def waiting_reason(controller: Controller, job: Job) -> JobReason | None:
    """Return the reason why the job is not eligible yet, or None if it is eligible."""
    return _reason_in_any_partition(controller, job) or usable_partitions(controller, job)[1]


def _reason_in_any_partition(controller: Controller, job: Job) -> JobReason | None:
    """Check the job's dependency, begin time and array limit. If they allow it, it starts to accrue time."""
    if job.dependency and (reason := dependencies.pending_reason(controller, job)):
        job.forget_past_begin_time(controller.now)
        return reason
    if job.begin_time > controller.now:
        return JobReason.BEGIN_TIME
    if job.array_limit:
        running = sum(other.array_job_id == job.array_job_id for other in controller.allocated_jobs.values())
        if running >= job.array_limit:
            return JobReason.JOB_ARRAY_TASK_LIMIT
    job.begin_time = job.begin_time or controller.now
    job.accrue_time = job.accrue_time or job.begin_time
    return None


def eligible_partitions(controller: Controller, job: Job) -> list[PartitionFit]:
    """Return the partitions in which the job is eligible to start. If there are none, set its reason."""
    job.last_sched_eval = controller.now
    job.accrue_time = job.accrue_time or job.begin_time
    if end_if_past_deadline(controller, job):
        return []
    usable: list[PartitionFit] = []
    reason: JobReason | None
    if job.pending_preparations:
        reason = JobReason.CLEANING
    elif job.priority == 0:
        if job.reason != JobReason.CLEANING:
            return []
        reason = JobReason.JOB_HELD_ADMIN
    elif job.reason == JobReason.BURST_BUFFER_OPERATION:
        return []  # This reason acts as a hold, until any update of the job clears it.
    elif not (reason := _reason_in_any_partition(controller, job)):
        usable, reason = usable_partitions(controller, job)
    if reason:
        set_waiting_reason(controller, job, reason)
        return []
    for plugin in controller.plugins:
        if veto := plugin.check_eligibility(job):
            apply_veto(controller, job, veto)
            return []
    return usable


def end_if_past_deadline(controller: Controller, job: Job) -> bool:
    """End a pending job that can no longer finish before its deadline, and return whether it was ended."""
    deadline, minutes = job.request.number("deadline"), job.request.time_min or job.time_limit
    if not deadline or minutes in (None, INFINITE) or controller.now + (minutes or 0) * 60 <= deadline:
        return False
    cause = Cause("the job can no longer finish before its deadline")
    lifecycle.finish_job(controller, job, JobState.DEADLINE, cause, JobReason.DEADLINE, exit_status=1)
    return True


def set_waiting_reason(controller: Controller, job: Job, reason: JobReason) -> None:
    """Set the pending reason. If the job's dependency has failed, cancel it where that is configured."""
    if reason != job.reason:
        default = "the state or the limits of the job's partition do not allow it to start"
        controller.set_reason(job, reason, Cause(_CAUSE_BY_REASON.get(reason, default)))
    if reason == JobReason.DEPENDENCY_NEVER_SATISFIED and dependencies.is_cancelled_when_invalid(
        controller, job
    ):
        controller.log.info(f"_kill_dependent: Job dependency can't be satisfied, cancelling {job.label}")
        cause = Cause("the job's dependency can never be satisfied")
        lifecycle.finish_job(controller, job, JobState.CANCELLED, cause, job.reason)


def apply_veto(controller: Controller, job: Job, veto: Veto) -> None:
    job.too_few_nodes = veto.too_few_nodes
    apply = controller.hold if veto.hold else controller.set_reason
    apply(job, veto.reason, veto.cause, veto.description)
