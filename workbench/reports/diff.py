"""Compares two runs by their submissions, calls, results, payloads and job outcomes."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, TypeVar

from msgspec import Struct

from workbench.reports import describe, values
from workbench.slurm.states import JobReason
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.records import CallRecord, JobRecord
from workbench.util.text import counted

T = TypeVar("T")
Kind = Literal["submission", "call", "result", "payload", "log", "job"]


class RunDifference(Struct, frozen=True):
    """One difference between run A and run B, in words."""

    kind: Kind
    what: str
    before: str
    after: str
    call_a: int | None = None
    call_b: int | None = None


def diff(a: Trace, b: Trace, logs: bool = False) -> list[RunDifference]:
    """List the differences, ignoring times and order. With `logs`, compare the scripts' log lines too."""
    first, second = ComparableRun(a), ComparableRun(b)
    differences: list[RunDifference] = []
    for before, after in _paired(first.calls, second.calls):
        call = before or after
        assert call is not None
        ids = (before.id if before else None, after.id if after else None)
        title = (first if before else second).title(call)
        if before and after:
            changes = list(_call_differences(before, after))
            if logs:
                changes += _changed("log", "", first.log(before), second.log(after))
        else:
            changes = [("call", "", _call_summary(before), _call_summary(after))]
        differences += (RunDifference(kind, title + part, old, new, *ids) for kind, part, old, new in changes)
    for old_job, new_job in _paired(first.jobs, second.jobs):
        numbers = dict.fromkeys(str(job.id) for job in (old_job, new_job) if job)
        for kind, what, old, new in _changed(
            "job", f"job {' → '.join(numbers)}", job_outcome(old_job), job_outcome(new_job)
        ):
            differences.append(RunDifference(kind, what, old, new))
    return sorted(differences, key=lambda difference: difference.kind != "submission")


class ComparableRun:
    """The jobs and calls of one run, under keys that do not depend on ids, since ids shift between runs."""

    def __init__(self, trace: Trace) -> None:
        self.index = index = TraceIndex.of(trace)
        started = (command.started for command in index.commands.values())
        typed = (((command.user, command.line), command) for command in started if command.origin != "script")
        self.commands = _numbered(typed)  # The commands of the scenario and the console.
        self._command_keys = {command.command: key for key, command in self.commands.items()}
        queued = (job for job in index.jobs.values() if job.submitted)
        self.jobs = _numbered(
            (self.command_key(job.submitted.command), job) for job in queued if job.submitted
        )
        job_keys: dict[int | None, Hashable] = {job.id: key for key, job in self.jobs.items()}

        def key(call: CallRecord) -> Hashable:
            start = call.started
            subject = self.command_key(start.command) or job_keys.get(start.job, start.job)
            return start.hook, start.host, subject, start.job_step, start.task, start.resource

        self.calls = _numbered((key(call), call) for call in index.call_list)

    def command_key(self, command: int | None) -> Hashable:
        """Return the key in `commands` for a command's id, or None if a script ran the command."""
        return self._command_keys.get(command or 0)

    def title(self, call: CallRecord) -> str:
        command = self.index.commands.get(call.review.command or 0) if call.review else None
        return f"{command.started.line} ({call.started.hook})" if command else describe.call_title(call)

    def log(self, call: CallRecord) -> str:
        return "\n".join(line.text for line in self.index.effects(call, ev.Logged) if line.place) or "nothing"


def _numbered(items: Iterable[tuple[Hashable, T]]) -> dict[Hashable, T]:
    """Make the keys unique by numbering the repetitions of each."""
    seen: Counter[Hashable] = Counter()
    numbered: dict[Hashable, T] = {}
    for key, item in items:
        seen[key] += 1
        numbered[key, seen[key]] = item
    return numbered


def _paired(a: dict[Hashable, T], b: dict[Hashable, T]) -> Iterator[tuple[T | None, T | None]]:
    return ((a.get(key), b.get(key)) for key in a | b)


def _changed(kind: Kind, part: str, before: str, after: str) -> list[tuple[Kind, str, str, str]]:
    return [] if before == after else [(kind, part, before, after)]


def _call_differences(a: CallRecord, b: CallRecord) -> Iterator[tuple[Kind, str, str, str]]:
    if a.review and b.review and a.review.accepted != b.review.accepted:
        yield "submission", "", _call_summary(a), _call_summary(b)
    elif _result_text(a, "") != _result_text(b, ""):
        yield "result", "", _result_text(a, _error_suffix(a)), _result_text(b, _error_suffix(b))
    if a.review and b.review:
        before, after = ({field.name: field for field in review.fields} for review in (a.review, b.review))
        for name in before | after:
            yield from _changed("submission", f": {name}", *_field_values(before.get(name), after.get(name)))
    if a.payload != b.payload:
        width = max(len(a.payload or b""), len(b.payload or b"")) * 4 + 1
        yield (
            "payload",
            "",
            values.payload_summary(a.payload, width),
            values.payload_summary(b.payload, width),
        )


def _field_values(a: ev.FieldReview | None, b: ev.FieldReview | None) -> tuple[str, str]:
    """Return the field's final value in both runs. A review does not list a field that it left unchanged."""
    got = next(field.got for field in (a, b) if field)
    before, after = (
        values.explain_special_value(normalise_number(field.left if field else got)) for field in (a, b)
    )
    return before, after


def normalise_number(text: str) -> str:
    """Drop a trailing ".0". Lua 5.1 prints 60 where later versions print 60.0, and Slurm accepts both."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _error_suffix(call: CallRecord) -> str:
    return f": {call.ended.failure.message}" if call.ended and call.ended.failure else ""


def _result_text(call: CallRecord, error: str) -> str:
    """Describe a call's result. Callers compare it without `error`, whose line number any edit changes."""
    words = describe.outcome(call.outcome)
    ended = call.ended
    if ended is None or ended.failure:
        return words + error
    if ended.rc:
        return f"{words} with {values.code(ended.rc)}"
    returned = (
        normalise_number(value.text) for value in ended.stack[:1] if value.type in ("boolean", "string")
    )
    return ", returning ".join((words, *returned))


def _call_summary(call: CallRecord | None) -> str:
    if call is None:
        return "not called"
    if call.review:
        decision = "accepted" if call.review.accepted else "refused"  # `--json` prints these words.
        return f"{decision} at {values.place(call.review.place)}" if call.review.place else decision
    return describe.call_result(call)


def job_outcome(job: JobRecord | None) -> str:
    last = job.history.at() if job else None
    if last is None:
        return "not queued"
    reason = "" if last.reason == JobReason.NONE else f" ({last.reason})"
    return last.state + reason + (f" after {counted(last.restarts, 'restart')}" if last.restarts else "")
