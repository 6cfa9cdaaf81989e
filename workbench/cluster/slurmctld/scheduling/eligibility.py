"""Whether a pending job may be tried at all, and the reason that it shows if not."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.request_checks import partition_limit_reason
from workbench.cluster.slurmctld.scheduling import dependencies
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_WHY_WAITING = {
    JobReason.DEPENDENCY: "a job that it depends on has not got far enough",
    JobReason.DEPENDENCY_NEVER_SATISFIED: "a job that it depends on ended the wrong way",
    JobReason.BEGIN_TIME: "its earliest start has not come",
    JobReason.JOB_ARRAY_TASK_LIMIT: "as many tasks of its array run as it allows",
    JobReason.CLEANING: "a plugin's thread of its last attempt still runs",
    JobReason.JOB_HELD_ADMIN: "its priority is 0",
}


def usable_partitions(controller: Controller, job: Job) -> tuple[list[Partition], JobReason | None]:
    """The job's partitions whose limits it keeps, or else the first one's reason."""
    minutes = job.request.time_min or job.time_limit
    within: list[Partition] = []
    reason = None
    for name in job.partitions:
        if partition := controller.partitions.get(name):
            if limit := partition_limit_reason(controller, job.requirements, minutes, partition):
                reason = reason or limit
            else:
                within.append(partition)
    return within, None if within else reason or JobReason.PARTITION_CONFIG


def waiting_reason(controller: Controller, job: Job) -> JobReason | None:
    """Why the job is not yet eligible; None if it is."""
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
    """Sets the reason of a job that is not."""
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
                job, reason, Cause(_WHY_WAITING.get(reason, "its partition does not allow it now"))
            )
        return False
    for plugin in controller.plugins:
        if veto := plugin.check_eligibility(job):
            apply_veto(controller, job, veto)
            return False
    return True


def apply_veto(controller: Controller, job: Job, veto: Veto) -> None:
    job.too_few_nodes = veto.too_few_nodes
    (controller.hold if veto.hold else controller.set_reason)(job, veto.reason, veto.cause, veto.description)
