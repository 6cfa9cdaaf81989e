"""Parses and resolves job ids such as `7`, `7_2`, `7_[1-3]`, `7+1`, `7.0` and `7.batch`."""

import re

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.states import JobState

_ID = re.compile(
    r"([0-9]{1,10})(?:_(\*|[0-9]{1,9}|\[[0-9,-]+\]|[0-9]+-[0-9]+)|\+([0-9]{1,9}))?"
    r"(?:\.([0-9]{1,9}|batch|extern))?"
)


class JobSelector(Struct, frozen=True):
    """A parsed job id, which selects a job, some tasks of an array, a component or a step."""

    text: str
    job: int
    tasks: frozenset[int] | None  # None selects the job, or every task if it is an array.
    step: str | None
    component: int | None = None  # An offset in a heterogeneous job. None selects all of its components.

    def matches(self, job: Job, task: int | None = None) -> bool:
        if self.component is not None:
            return self.job == (job.het_job_id or job.id) and self.component == job.het_job_offset
        if self.tasks is None:
            return self.job in (job.id, job.array_job_id, job.het_job_id)
        job_tasks = [task] if task is not None else [*job.array_tasks, job.array_task_id]
        return job.array_job_id == self.job and not self.tasks.isdisjoint(job_tasks)

    def find(self, controller: Controller) -> list[Job]:
        """Return the selected jobs. Raises SlurmError if there are none."""
        first = controller.jobs.get(self.job)
        candidates = (
            controller.jobs.values()
            if first and first.array_job_id == self.job
            else first.led_jobs
            if first
            else []
        )
        jobs = [job for job in candidates if self.matches(job)]
        if not jobs:
            raise SlurmError("ESLURM_INVALID_JOB_ID")
        return jobs

    def some_pending_tasks(self, job: Job) -> list[int]:
        """Return the selected tasks that a pending array's record represents, unless that is all of them."""
        tasks = sorted(self.tasks.intersection(job.array_tasks)) if self.tasks else []
        return tasks if job.state == JobState.PENDING and len(tasks) < len(job.array_tasks) else []


def split_ids(words: list[str]) -> list[str]:
    return [text for word in words for text in re.findall(r"(?:\[[^\]]*\]|[^,\s])+", word)]


def parse_job_id(text: str) -> JobSelector | None:
    found = _ID.fullmatch(text)
    if not found or not int(found[1]):
        return None
    try:
        tasks = None if found[2] in (None, "*") else frozenset(map(int, expand(f"[{found[2].strip('[]')}]")))
    except BadHostlist:
        return None
    return JobSelector(text, int(found[1]), tasks, found[4], int(found[3]) if found[3] else None)
