"""Job ids as people write them: `7`, `7_2`, `7_[1-3]`, `7.0`, `7.batch`."""

import re
from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_arrays import split_array
from workbench.commands.invocation import CommandInvocation
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.states import JobState

_ID = re.compile(
    r"([0-9]{1,10})(?:_(\*|[0-9]{1,9}|\[[0-9,-]+\]|[0-9]+-[0-9]+))?(?:\.([0-9]{1,9}|batch|extern))?"
)


class JobSelector(Struct, frozen=True):
    text: str
    job: int
    tasks: frozenset[int] | None  # None: the job, or all of its array.
    step: str | None

    def matches(self, job: Job, task: int | None = None) -> bool:
        if self.tasks is None:
            return self.job in (job.id, job.array_job_id)
        own = [task] if task is not None else [*job.array_tasks, job.array_task_id]
        return job.array_job_id == self.job and not self.tasks.isdisjoint(own)

    def find(self, controller: Controller) -> list[Job]:
        """Raises Refused if it names none."""
        first = controller.jobs.get(self.job)
        family = controller.jobs.values() if first and first.array_job_id == self.job else [first]
        jobs = [job for job in family if job and self.matches(job)]
        if not jobs:
            raise SlurmError("ESLURM_INVALID_JOB_ID")
        return jobs

    def find_and_split(self, command: CommandInvocation) -> list[Job]:
        """As `find`, but a pending task that is named gets a record of its own."""
        controller, jobs = command.controller, []
        for job in self.find(controller):
            named = sorted(self.tasks.intersection(job.array_tasks)) if self.tasks else []
            if (
                0 < len(named) < len(job.array_tasks)
                and job.state == JobState.PENDING
                and command.may_access(job)
            ):
                jobs += [split_array(controller, job, task) for task in named]
            else:
                jobs.append(job)
        return jobs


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
    return JobSelector(text, int(found[1]), tasks, found[3])


def change_jobs(command: CommandInvocation, wanted: JobSelector, change: Callable[[Job], object]) -> None:
    """Ask the controller to change each job. Ended tasks of an array do not count as refusals."""

    def handle() -> None:
        jobs = wanted.find_and_split(command)
        refusals = []
        for job in [job for job in jobs if not job.finished] or jobs:
            try:
                change(job)
            except SlurmError as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]

    command.controller.rpc(handle)
