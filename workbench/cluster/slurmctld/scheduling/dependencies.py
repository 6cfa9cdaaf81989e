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
    """One clause for each job, joined by `,` (all of them) or `?` (any)."""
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
            if _targets(controller, target):
                clauses.append(f"{match[1]}:{target}")
            elif match[1] in ("afterok", "afternotok"):
                raise SlurmError("ESLURM_DEPENDENCY")
    return ("?" if "?" in text else ",").join(clauses)


def pending_reason(controller: Controller, job: Job) -> JobReason | None:
    """The pending reason, if the job must wait. Clauses that are met are dropped from it."""
    any_of = "?" in job.dependency
    verdicts = {clause: _met(controller, job, clause) for clause in re.split(r"[,?]", job.dependency)}
    if any(verdicts.values()) if any_of else all(verdicts.values()):
        job.dependency = ""
        return None
    job.dependency = ("?" if any_of else ",").join(clause for clause, met in verdicts.items() if not met)
    failed = [met is False for met in verdicts.values()]
    return (
        JobReason.DEPENDENCY_NEVER_SATISFIED
        if (all(failed) if any_of else any(failed))
        else JobReason.DEPENDENCY
    )


def _targets(controller: Controller, target: str) -> list[Job]:
    job_id, _, task = target.partition("+")[0].partition("_")
    first = controller.jobs.get(int(job_id))
    if first is None or first.array_job_id != first.id:
        return [first] if first else []
    family = [job for job in controller.jobs.values() if job.array_job_id == first.id]
    if not task.isdecimal():
        return family
    return [job for job in family if job.array_task_id == int(task) or int(task) in job.array_tasks]


def _has_earlier_namesake(controller: Controller, job: Job) -> bool:
    """Whether a job of the same user and name runs, or waits ahead of this one."""
    return any(
        other.user.uid == job.user.uid
        and other.request.name == job.request.name
        and (other.active or (other.state == JobState.PENDING and other.id < job.id))
        for other in controller.jobs.values()
    )


def _met(controller: Controller, job: Job, clause: str) -> bool | None:
    """None: not yet."""
    if clause == "singleton":
        return None if _has_earlier_namesake(controller, job) else True
    kind, _, target = clause.partition(":")
    others = _targets(controller, target)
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
