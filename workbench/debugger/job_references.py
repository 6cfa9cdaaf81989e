"""Follows the jobs that a kept command names into a new run, in which they may have other ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from workbench.engine.scenario.history import RunHistory
from workbench.worker.kept_action_types import JobReference

# A shell word, which can have spaces in quotes or after a backslash.
_WORD = r"""(?:\\.|[^\s"'\\]|"(?:\\.|[^"\\])*"|'[^']*')+"""
# Each pattern matches a part of a command line in which a number at the start of an item is a job id.
_IDS = r"(?P<ids>\d[\d,:_.+\[\]-]*)"
_ID_PATTERNS = (
    re.compile(r"(?:\s--job(?:s|id)?[=\s]+|(?i:\sjob(?:id)?=)|\bafter[a-z]*:|(?i:dependency=))" + _IDS),
    # A job's program can have the options -j and -d too, so these count only before any operand.
    re.compile(r"^(?:squeue|sacct)(?:\s.*?)?\s-j\s*" + _IDS),
    re.compile(
        rf"^(?:sbatch|srun|salloc)(?:\s+-{_WORD}(?:\s+(?!-){_WORD})?)*?\s+(?:-d|--dependency)\s*{_IDS}"
    ),
    re.compile(r"(?i)^scontrol\s+(?:-\S+\s+)*(?:notify|show\s+job(?:id)?)\s+(?P<ids>\d\S*)"),
    re.compile(
        r"(?i)^scontrol\s+(?:-\S+\s+)*(?:u?hold|release|requeue(?:hold)?|suspend|resume|top)"
        r"(?P<ids>(?:\s+\d\S*)+)"
    ),
)
# In the options of scancel that take a value, such as `-s 9`, a number is not a job.
_SCANCEL_WORD = re.compile(
    r"\s(?:-[AMnpqRstuw]|--(?:account|name|jobname|partition|qos|signal|state|user))\s+\S+|\s(?P<ids>\d\S*)"
)
_ID = re.compile(r"\[[^\]]*\]|(?:^|(?<=[,:\s]))(?P<id>\d{1,10})")  # Brackets hold the indices of an array.


def _id_matches(line: str) -> list[tuple[int, int]]:
    """Return the start and end of each job id in a command line."""
    patterns = (_SCANCEL_WORD,) if line.startswith("scancel") else _ID_PATTERNS
    lists = [found for pattern in patterns for found in pattern.finditer(line) if found["ids"]]
    return sorted(
        (ids.start("ids") + item.start(), ids.start("ids") + item.end())
        for ids in lists
        for item in _ID.finditer(ids["ids"])
        if item["id"]
    )


def job_ids_in(line: str) -> set[int]:
    return {int(line[start:end]) for start, end in _id_matches(line)}


def with_job_ids(line: str, new_ids: Mapping[int, int]) -> str:
    for start, end in reversed(_id_matches(line)):
        old = int(line[start:end])
        line = f"{line[:start]}{new_ids.get(old, old)}{line[end:]}"
    return line


class SubmittedJobs:
    """The jobs of a run so far, by the command that submitted each."""

    def __init__(self, history: RunHistory) -> None:
        jobs_by_id: dict[int, list[int]] = defaultdict(list)
        for job, command in history.update().submitted_by.items():
            jobs_by_id[command].append(job)
        seen: Counter[tuple[str, str]] = Counter()
        self._jobs: dict[tuple[str, str, int], list[int]] = {}
        for command, (user, typed) in history.user_commands.items():
            # The ids in a command, such as those of a dependency, can differ between the runs too.
            line = with_job_ids(typed, dict.fromkeys(job_ids_in(typed), 0))
            seen[user, line] += 1
            self._jobs[user, line, seen[user, line]] = jobs_by_id[command]

    def references(self, ids: set[int]) -> tuple[JobReference, ...]:
        return tuple(
            JobReference(job, *command, position)
            for command, jobs in self._jobs.items()
            for position, job in enumerate(jobs)
            if job in ids
        )

    def current_id(self, reference: JobReference) -> int | None:
        """Return the job's id in this run, or None if its command submitted no such job.

        If the command has not run, for example because the user edited it, the id stays the same.
        """
        jobs = self._jobs.get((reference.user, reference.line, reference.occurrence))
        if jobs is None:
            return reference.job
        return jobs[reference.position] if reference.position < len(jobs) else None
