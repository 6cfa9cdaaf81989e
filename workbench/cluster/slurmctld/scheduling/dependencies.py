"""Parses the dependencies between jobs, and tests whether they are met."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from workbench.cluster.model.dependency import ALL_TASKS, NO_DEPENDENCIES, Dependency, DependencyList
from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason, JobState

# Slurm accepts its own output as input, so each condition may be followed by a state in parentheses.
_STATE = r"(?:\((?P<state>\w*)\))?"
_TARGET = re.compile(
    r"(?P<job>[0-9]{1,10})(?:_(?P<task>[0-9]{1,9}|\*))?(?:\+(?P<delay>0*[1-9][0-9]{0,8}))?" + _STATE
)
_KINDS = ("after", "afterany", "afterok", "afternotok", "aftercorr", "afterburstbuffer", "expand")


def normalise_dependency(controller: Controller, text: str | None, job: Job | None = None) -> DependencyList:
    """Parse and validate the dependencies of `job`, or of the job that is being submitted."""
    if not text or text == "0":
        return NO_DEPENDENCIES
    text = re.sub(r"([0-9]+)_\[([0-9,-]+)\]", _expand_task_range, text.lower())
    if "," in text and "?" in text:
        raise SlurmError("ESLURM_DEPENDENCY")
    parsed = [dependency for clause in re.split("[,?]", text) for dependency in _parse_clause(clause)]
    unique: dict[tuple[str, int, int | None], Dependency] = {}
    for dependency in (_resolve(controller, dependency, job) for dependency in parsed):
        unique.setdefault((dependency.kind, dependency.job_id, dependency.task), dependency)
    result = DependencyList(tuple(unique.values()), any_of="?" in text)
    if job and _leads_back_to(controller, result, job):
        raise SlurmError("ESLURM_CIRCULAR_DEPENDENCY")
    return replace(result, original_text=str(result))


def _expand_task_range(found: re.Match[str]) -> str:
    try:
        return ":".join(f"{found[1]}_{task}" for task in sorted(map(int, expand(f"[{found[2]}]"))))
    except BadHostlist:
        raise SlurmError("ESLURM_DEPENDENCY") from None


def _parse_clause(clause: str) -> Iterator[Dependency]:
    if singleton := re.fullmatch("singleton" + _STATE, clause):
        yield Dependency("singleton", failed=singleton["state"] == "failed")
        return
    kind, *targets = clause.split(":") if ":" in clause else ("afterany", clause)
    for target in map(_TARGET.fullmatch, targets):
        if kind not in _KINDS or not target or not int(target["job"]):
            raise SlurmError("ESLURM_DEPENDENCY")
        task = ALL_TASKS if target["task"] == "*" else int(target["task"]) if target["task"] else None
        delay = int(target["delay"] or 0)
        yield Dependency(kind, int(target["job"]), task, delay, failed=target["state"] == "failed")


def _resolve(controller: Controller, dependency: Dependency, job: Job | None) -> Dependency:
    """Check the job that a dependency names. The id of an array stands for all of its tasks."""
    if dependency.kind == "singleton":
        return dependency
    first = controller.jobs.get(dependency.job_id)
    if dependency.task is None and first and first.array_job_id == first.id:
        dependency = replace(dependency, task=ALL_TASKS)
    targets = _target_jobs(controller, dependency.job_id, dependency.task)
    names_itself = job in targets if job else dependency.job_id == controller.next_job_id
    is_unknown = not targets and dependency.kind in ("afterok", "afternotok")
    if names_itself or (is_unknown and controller.release.has(Behaviour.DEPENDENCY_NEEDS_KNOWN_JOB)):
        raise SlurmError("ESLURM_DEPENDENCY")
    if dependency.kind == "expand":
        if "permit_job_expansion" in controller.conf.options("SchedulerParameters"):
            controller.report_not_modelled(
                "A dependency of the type `expand` is not simulated. The request is rejected, although "
                "Slurm may accept it."
            )
        raise SlurmError("ESLURM_NOT_SUPPORTED")
    return dependency


def _leads_back_to(controller: Controller, dependencies: DependencyList, job: Job) -> bool:
    to_visit, visited = list(dependencies.unmet), set[int]()
    while to_visit:
        other = controller.jobs.get(to_visit.pop().job_id)
        if other is job:
            return True
        if other and other.id not in visited and not other.finished:
            visited.add(other.id)
            to_visit += other.dependency.unmet
    return False


def pending_reason(controller: Controller, job: Job) -> JobReason | None:
    """Return the pending reason if the job must wait, and remove the dependencies that are met."""
    before = job.dependency
    unmet = tuple(
        dependency if met is None else replace(dependency, failed=True)
        for dependency in before.unmet
        if not (met := _is_met(controller, job, dependency))
    )
    if before.any_of and len(unmet) < len(before.unmet):
        unmet = ()
    job.dependency = replace(before, unmet=unmet)
    if not unmet:
        return None
    impossible = (all if before.any_of else any)(dependency.failed for dependency in unmet)
    return JobReason.DEPENDENCY_NEVER_SATISFIED if impossible else JobReason.DEPENDENCY


def is_cancelled_when_invalid(controller: Controller, job: Job) -> bool:
    """Whether Slurm cancels the job when its dependencies can no longer be met."""
    by_default = any(
        "kill_invalid_depend" in controller.conf.options(key)
        for key in ("DependencyParameters", "SchedulerParameters")
    )
    has_flag = job.request.has_flag
    return has_flag(JobFlag.KILL_INV_DEP) or (by_default and not has_flag(JobFlag.NO_KILL_INV_DEP))


def _target_jobs(controller: Controller, job_id: int, task: int | None) -> list[Job]:
    first = controller.jobs.get(job_id)
    if first is None or task is None or first.array_job_id != job_id:
        return [first] if first and task in (None, ALL_TASKS) else []
    return [
        job
        for job in controller.jobs.values()
        if job.array_job_id == job_id and (task in (ALL_TASKS, job.array_task_id) or task in job.array_tasks)
    ]


def _blocked_by_singleton(controller: Controller, job: Job) -> bool:
    """Whether another job with the same user and name is active, or is pending and was submitted earlier."""
    return any(
        other.user.uid == job.user.uid
        and other.request.name == job.request.name
        and (other.active or (other.state == JobState.PENDING and other.id < job.id))
        for other in controller.jobs.values()
    )


def _is_met(controller: Controller, job: Job, dependency: Dependency) -> bool | None:
    """Return True if the dependency is met, False if it never can be, and None if that is still open."""
    kind = dependency.kind
    if dependency.failed:
        return False
    if kind == "singleton":
        return None if _blocked_by_singleton(controller, job) else True
    others = _target_jobs(controller, dependency.job_id, dependency.task)
    if kind == "aftercorr" and job.array_task_id is not None:
        others = _target_jobs(controller, dependency.job_id, job.array_task_id) or others
    if not others:  # Slurm treats a job that it has purged as a met dependency.
        return True
    if kind == "after":
        started_by = controller.now - dependency.delay_minutes * 60
        return all(_has_started(other) and other.start_time <= started_by for other in others) or None
    if kind == "afternotok" and others[0].special_exit:
        return True
    if any(not other.finished or other.completing for other in others):
        return None
    if kind == "afterburstbuffer" and any(
        plugin.has_buffer(other) for plugin in controller.plugins for other in others
    ):
        return None
    succeeded = all(other.state == JobState.COMPLETED for other in others)
    if dependency.task == ALL_TASKS and kind != "aftercorr":
        succeeded = succeeded and not any(other.has_cancelled_tasks for other in others)
    return {"afterok": succeeded, "aftercorr": succeeded, "afternotok": not succeeded}.get(kind, True)


def _has_started(job: Job) -> bool:
    return job.state != JobState.PENDING and not job.configuring
