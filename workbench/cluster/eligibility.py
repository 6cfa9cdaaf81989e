"""Whether a pending job may be tried at all, and the reason that it shows if not."""

from workbench.cluster import dependencies
from workbench.cluster.controller import Controller
from workbench.cluster.job import Job
from workbench.cluster.node import Partition
from workbench.cluster.plugin import Veto
from workbench.cluster.request_checks import partition_limit
from workbench.trace.events import Cause

_WHY_WAITING = {
    "Dependency": "a job that it depends on has not got far enough",
    "DependencyNeverSatisfied": "a job that it depends on ended the wrong way",
    "BeginTime": "its earliest start has not come",
    "JobArrayTaskLimit": "as many tasks of its array run as it allows",
    "Cleaning": "a plugin's thread of its last attempt still runs",
    "JobHeldAdmin": "its priority is 0",
}


def open_partitions(controller: Controller, job: Job) -> tuple[list[Partition], str]:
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
    return open_partitions(controller, job)[1]


def eligible(controller: Controller, job: Job) -> bool:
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
            obey(controller, job, veto)
            return False
    return True


def obey(controller: Controller, job: Job, veto: Veto) -> None:
    job.lacks_nodes = veto.lacks_nodes
    (controller.hold if veto.hold else controller.set_reason)(job, veto.reason, veto.cause, veto.description)
