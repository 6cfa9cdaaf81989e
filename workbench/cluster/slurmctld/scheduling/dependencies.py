"""Dependencies between jobs."""

import re

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.slurm.states import JobReason, JobState

_CLAUSE = re.compile(
    r"(after(?:any|ok|notok|corr|burstbuffer)?)((?::[0-9]{1,9}(?:_[0-9*]+)?(?:\+[0-9]{1,9})?)+)"
)


def normalise_dependency(controller: Controller, text: str | None) -> str:
    """Validate a dependency, and return it with one clause per job, joined by `,` (all) or `?` (any)."""
    if not text or text == "0":
        return ""
    if "," in text and "?" in text:
        raise SlurmError("ESLURM_DEPENDENCY")
    clauses = []
    for clause in re.split(r"[,?]", text.lower()):
        if clause == "singleton":
            clauses.append(clause)
            continue
        match = _CLAUSE.fullmatch(f"afterany:{clause}" if clause[:1].isdigit() else clause)
        if not match:
            raise SlurmError("ESLURM_DEPENDENCY")
        for target in match[2][1:].split(":"):
            if _target_jobs(controller, target):
                clauses.append(f"{match[1]}:{target}")
            elif match[1] in ("afterok", "afternotok"):
                raise SlurmError("ESLURM_DEPENDENCY")
    return ("?" if "?" in text else ",").join(clauses)


def pending_reason(controller: Controller, job: Job) -> JobReason | None:
    """Return the pending reason if the job must wait, and remove its satisfied dependencies."""
    any_of = "?" in job.dependency
    results = {clause: _is_satisfied(controller, job, clause) for clause in re.split(r"[,?]", job.dependency)}
    if any(results.values()) if any_of else all(results.values()):
        job.dependency = ""
        return None
    job.dependency = ("?" if any_of else ",").join(clause for clause, met in results.items() if not met)
    failed = [met is False for met in results.values()]
    return (
        JobReason.DEPENDENCY_NEVER_SATISFIED
        if (all(failed) if any_of else any(failed))
        else JobReason.DEPENDENCY
    )


def _target_jobs(controller: Controller, target: str) -> list[Job]:
    job_id, _, task = target.partition("+")[0].partition("_")
    first = controller.jobs.get(int(job_id))
    if first is None or first.array_job_id != first.id:
        return [first] if first else []
    array_jobs = [job for job in controller.jobs.values() if job.array_job_id == first.id]
    if not task.isdecimal():
        return array_jobs
    return [job for job in array_jobs if job.array_task_id == int(task) or int(task) in job.array_tasks]


def _blocked_by_singleton(controller: Controller, job: Job) -> bool:
    """Whether another job with the same user and name is active, or is pending and was submitted earlier."""
    return any(
        other.user.uid == job.user.uid
        and other.request.name == job.request.name
        and (other.active or (other.state == JobState.PENDING and other.id < job.id))
        for other in controller.jobs.values()
    )


def _is_satisfied(controller: Controller, job: Job, clause: str) -> bool | None:
    """Return True if the clause is satisfied, False if it never can be, and None if that is still open."""
    if clause == "singleton":
        return None if _blocked_by_singleton(controller, job) else True
    kind, _, target = clause.partition(":")
    others = _target_jobs(controller, target)
    if kind == "after":
        delay_s = int(target.partition("+")[2] or 0) * 60
        return (
            all(
                other.state != JobState.PENDING and controller.now >= other.start_time + delay_s
                for other in others
            )
            or None
        )
    if any(not other.finished or other.completing for other in others):
        return None
    if kind == "afterburstbuffer" and any(
        plugin.has_buffer(other) for plugin in controller.plugins for other in others
    ):
        return None
    succeeded = all(other.state == JobState.COMPLETED for other in others)
    return {"afterok": succeeded, "aftercorr": succeeded, "afternotok": not succeeded}.get(kind, True)
