"""Groups the changed jobs by kind of change and deciding line, and converts the result to JSON and CSV."""

import csv
import io
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from workbench.impact.job_file import SUBMIT_SCRIPT
from workbench.impact.results import Change, JobImpact
from workbench.util.text import counted, one_line

_EXAMPLES = 5
_MAX_MESSAGES_FOR_LINE = 10
_OUTCOME_FIELDS = ("accepted", "partition", "qos", "time_limit", "account", "error")
_SINGULAR_VERBS = {"are": "is", "get": "gets", "now cause": "now causes", "now stop": "now stops"}
_SINGULAR_VERBS |= {"no longer exceed": "no longer exceeds"}
_FORMULA_START = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-+=@])""")


class ChangeGroup(Struct):
    """The jobs that have the same kinds of change, decided by the same lines."""

    jobs: list[JobImpact]

    @property
    def changes(self) -> tuple[Change, ...]:
        """The changes that most jobs of the group have. The values in them can differ from job to job."""
        return Counter(job.changes for job in self.jobs).most_common(1)[0][0]

    @property
    def kind(self) -> str:
        return "+".join(change.kind for change in self.jobs[0].changes)

    @property
    def users(self) -> list[str]:
        """The owners of the jobs, those with the most jobs first."""
        return [user for user, _ in Counter(job.user for job in self.jobs).most_common()]

    @property
    def uncertain(self) -> int:
        return sum(not job.certain for job in self.jobs)

    @property
    def examples(self) -> list[int]:
        """The ids of a few jobs. Certain results come first."""
        return [job.job_id for job in sorted(self.jobs, key=lambda job: not job.certain)[:_EXAMPLES]]

    @property
    def summary(self) -> str:
        changes = self.changes
        text = f"{counted(len(self.jobs), 'job')} of {counted(len(self.users), 'user')} "
        text += describe_changes(changes, plural=len(self.jobs) > 1)
        others = sum(job.changes != changes for job in self.jobs)
        return f"{text} (the values differ for {others:,} of them)" if others else text


def describe_changes(changes: tuple[Change, ...], plural: bool = False) -> str:
    """Return the end of a sentence that starts with "This job" or "These jobs"."""

    def describe(change: Change) -> str:
        text = change.text
        for verb, singular in () if plural else _SINGULAR_VERBS.items():
            text = singular + text.removeprefix(verb) if text.startswith(f"{verb} ") else text
        if not (place := change.place):
            return text
        line = f"line {place.line}" + ("" if place.file == SUBMIT_SCRIPT else f" of {place.file}")
        if change.in_old_script:
            return f"{text}, because the old script's {line} no longer applies"
        return f"{text}, at {line}" if change.is_at_line else f"{text}, set at {line}"

    return ", and ".join(map(describe, changes))


class ImpactReport:
    """The results for all imported jobs, in the order of their ids."""

    def __init__(self, jobs: list[JobImpact]) -> None:
        self.jobs = sorted(jobs, key=lambda job: job.job_id)
        self.changed = sum(job.changed for job in jobs)
        self.uncertain = sum(not job.certain for job in jobs)

    @cached_property
    def groups(self) -> list[ChangeGroup]:
        """The groups of changed jobs: failures first, and then by size."""
        by_key: dict[object, list[JobImpact]] = {}
        for job in self.jobs:
            if job.changed:
                key = tuple((each.kind, each.place, each.in_old_script, each.error) for each in job.changes)
                by_key.setdefault(key, []).append(job)
        parts = (part for jobs in by_key.values() for part in _split_by_message(jobs))
        ordered = sorted(parts, key=lambda jobs: (jobs[0].after.accepted, -len(jobs)))
        return [ChangeGroup(jobs) for jobs in ordered]

    @property
    def headline(self) -> str:
        total = counted(len(self.jobs), "job")
        return f"The new script changes {self.changed:,} of {total}."

    def doubts(self) -> list[tuple[str, list[int]]]:
        """Return each reason for uncertainty with the ids of its jobs, the most frequent first."""
        ids: dict[str, list[int]] = {}
        for job in self.jobs:
            for doubt in job.doubts:
                ids.setdefault(doubt, []).append(job.job_id)
        return sorted(ids.items(), key=lambda item: -len(item[1]))

    def json_data(self) -> dict[str, object]:
        """Return the data for --json. The jobs are an iterator, so that they can be written one at a time."""
        return {
            "ok": not self.changed,
            "groups": list(map(_group_data, self.groups)),
            "jobs": self._job_data(),
        }

    def _job_data(self) -> Iterator[dict[str, object]]:
        group_of = {job.job_id: number for number, group in enumerate(self.groups) for job in group.jobs}
        for job in self.jobs:
            yield {
                "job_id": job.job_id,
                "user": job.user,
                "changed": job.changed,
                "certain": job.certain,
                "before": job.before,
                "after": job.after,
                "group": group_of.get(job.job_id),
                "change": describe_changes(job.changes),
                "uncertain_because": job.doubts,
                "recorded": job.recorded,
                "command": shlex.join(job.command),
            }

    def to_csv(self) -> bytes:
        """Return one row for each job. The byte order mark makes Excel read the file as UTF-8."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        outcomes = [(side, name) for side in ("before", "after") for name in _OUTCOME_FIELDS]
        headings = [f"{side}_{name}" for side, name in outcomes]
        writer.writerow(
            ["job_id", "user", "changed", "certain", *headings, "change", "uncertain_because", "command"]
        )
        for job in self.jobs:
            values = [getattr(getattr(job, side), name) for side, name in outcomes]
            texts = [describe_changes(job.changes), " ".join(job.doubts), shlex.join(job.command)]
            writer.writerow(map(_cell, [job.job_id, job.user, job.changed, job.certain, *values, *texts]))
        return text.getvalue().encode("utf-8-sig")


def _split_by_message(jobs: list[JobImpact]) -> list[list[JobImpact]]:
    """Separate the rules that reject jobs at one line, as they do if the script has a `reject` function.

    Numbers and the job's own names are ignored. Many messages mean that they have other text from the job.
    """
    by_message: dict[tuple[str, ...], list[JobImpact]] = {}
    for job in jobs:
        names = {job.user, job.before.partition, job.before.account, job.before.qos}
        message = job.after.error or "" if job.changes[0].is_at_line else ""
        words = (word for word in re.findall(r"\w+(?:[.@-]\w+)*", message) if word not in names)
        by_message.setdefault(tuple(word for word in words if not word[0].isdigit()), []).append(job)
    return list(by_message.values()) if len(by_message) <= _MAX_MESSAGES_FOR_LINE else [jobs]


def _group_data(group: ChangeGroup) -> dict[str, object]:
    deciding = next((change for change in group.changes if change.place), None)
    place = deciding.place if deciding else None
    return {
        "kind": group.kind,
        "summary": group.summary,
        "count": len(group.jobs),
        "uncertain": group.uncertain,
        "users": group.users,
        "examples": group.examples,
        "script": deciding and ("old" if deciding.in_old_script else "new"),
        "file": place and place.file,
        "line": place and place.line,
    }


def _cell(value: object) -> object:
    """Put an apostrophe before anything that a spreadsheet could take for a formula.

    That includes text after a semicolon, which is the column separator in many languages.
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _FORMULA_START.sub("'", one_line(value)) if isinstance(value, str) else value
