"""Decides whether a pending job is eligible to start, and sets its pending reason if it is not."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.partition_checks import partition_limit_reason
from workbench.cluster.slurmctld.scheduling import dependencies
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_CAUSE_BY_REASON = {
    JobReason.DEPENDENCY: "the job's dependency is not satisfied yet",
    JobReason.DEPENDENCY_NEVER_SATISFIED: "a job that this job depends on did not end in the required state",
    JobReason.BEGIN_TIME: "the job's earliest start time has not been reached",
    JobReason.JOB_ARRAY_TASK_LIMIT: "the job array has reached its limit of simultaneous tasks",
    JobReason.CLEANING: "a plugin is still working on the previous attempt to start the job",
    JobReason.JOB_HELD_ADMIN: "the job is held, because its priority is 0",
}


def usable_partitions(controller: Controller, job: Job) -> tuple[list[Partition], JobReason | None]:
    """Return the job's partitions that allow it to start. If there are none, also return the first reason."""
    minutes = job.request.time_min or job.time_limit
    usable: list[Partition] = []
    reason = None
    for name in job.partitions:
        if partition := controller.partitions.get(name):
            if limit := partition_limit_reason(controller, job.requirements, minutes, partition):
                reason = reason or limit
            else:
                usable.append(partition)
    return usable, None if usable else reason or JobReason.PARTITION_CONFIG


def waiting_reason(controller: Controller, job: Job) -> JobReason | None:
    """Return the reason why the job is not eligible yet, or None if it is eligible."""
    if job.dependency and (reason := dependencies.pending_reason(controller, job)):
        return reason
    if job.begin_time > controller.now:
        return JobReason.BEGIN_TIME
    if job.array_limit:
        running = sum(other.array_job_id == job.array_job_id for other in controller.allocated_jobs.values())
        if running >= job.array_limit:
            return JobReason.JOB_ARRAY_TASK_LIMIT
    job.eligible_time = job.eligible_time or controller.now
    return usable_partitions(controller, job)[1]


def check_eligible(controller: Controller, job: Job) -> bool:
    """Return whether the job is eligible to start, and set its pending reason if it is not."""
    job.last_sched_eval = controller.now
    reason: JobReason | None
    if job.pending_preparations:
        reason = JobReason.CLEANING
    elif job.priority == 0:
        if job.reason != JobReason.CLEANING:
            return False
        reason = JobReason.JOB_HELD_ADMIN
    else:
        reason = waiting_reason(controller, job)
    if reason:
        if reason != job.reason:
            controller.set_reason(
                job,
                reason,
                Cause(
                    _CAUSE_BY_REASON.get(
                        reason, "the state or the limits of the job's partition do not allow it to start"
                    )
                ),
            )
        return False
    for plugin in controller.plugins:
        if veto := plugin.check_eligibility(job):
            apply_veto(controller, job, veto)
            return False
    return True


def apply_veto(controller: Controller, job: Job, veto: Veto) -> None:
    job.too_few_nodes = veto.too_few_nodes
    apply = controller.hold if veto.hold else controller.set_reason
    apply(job, veto.reason, veto.cause, veto.description)
