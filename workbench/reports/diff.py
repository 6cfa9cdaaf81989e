"""What differs between two runs: submissions, calls, results, payloads and job outcomes."""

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
    kind: Kind
    what: str
    before: str
    after: str
    call_a: int | None = None
    call_b: int | None = None


def diff(a: Trace, b: Trace, logs: bool = False) -> list[RunDifference]:
    """Times and order are left out. With `logs`, what each call's script logged counts too."""
    first, second = _Side(a), _Side(b)
    found: list[RunDifference] = []
    for before, after in _paired(first.calls, second.calls):
        call = before or after
        assert call is not None
        ids = (before.id if before else None, after.id if after else None)
        title = (first if before else second).title(call)
        if before and after:
            changes = list(_of_calls(before, after))
            if logs:
                changes += _changed("log", "", first.log(before), second.log(after))
        else:
            changes = [("call", "", _whole_call(before), _whole_call(after))]
        found += (RunDifference(kind, title + part, old, new, *ids) for kind, part, old, new in changes)
    for old_job, new_job in _paired(first.jobs, second.jobs):
        numbers = dict.fromkeys(str(job.id) for job in (old_job, new_job) if job)
        for kind, what, old, new in _changed(
            "job", f"job {' → '.join(numbers)}", _fate(old_job), _fate(new_job)
        ):
            found.append(RunDifference(kind, what, old, new))
    return sorted(found, key=lambda difference: difference.kind != "submission")


class _Side:
    """One run's jobs and calls, under keys that outlast a shift of ids: one more refusal renumbers all."""

    def __init__(self, trace: Trace) -> None:
        self._index = index = TraceIndex.of(trace)
        typed = (it.started for it in index.commands.values() if it.started.origin != "script")
        commands = {
            it.command: key for key, it in _numbered(((it.user, it.line), it) for it in typed).items()
        }
        queued = (job for job in index.jobs.values() if job.submitted)
        self.jobs = _numbered(
            (commands.get(job.submitted.command or 0), job) for job in queued if job.submitted
        )
        job_keys: dict[int | None, Hashable] = {job.id: key for key, job in self.jobs.items()}

        def key(call: CallRecord) -> Hashable:
            it = call.started
            about = commands.get(it.command or 0) or job_keys.get(it.job, it.job)
            return it.hook, it.host, about, it.job_step, it.task, it.resource

        self.calls = _numbered((key(call), call) for call in index.call_list)

    def title(self, call: CallRecord) -> str:
        command = self._index.commands.get(call.review.command or 0) if call.review else None
        return f"{command.started.line} ({call.started.hook})" if command else describe.call_title(call)

    def log(self, call: CallRecord) -> str:
        return (
            "\n".join(line.text for line in self._index.effects(call, ev.Logged) if line.place) or "nothing"
        )


def _numbered(items: Iterable[tuple[Hashable, T]]) -> dict[Hashable, T]:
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


def _of_calls(a: CallRecord, b: CallRecord) -> Iterator[tuple[Kind, str, str, str]]:
    if a.review and b.review and a.review.accepted != b.review.accepted:
        yield "submission", "", _whole_call(a), _whole_call(b)
    elif _result(a, "") != _result(b, ""):
        yield "result", "", _result(a, _error(a)), _result(b, _error(b))
    if a.review and b.review:
        before, after = ({it.name: it for it in review.fields} for review in (a.review, b.review))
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
    """A field that one review does not list was left as it came."""
    got = next(field.got for field in (a, b) if field)
    before, after = (values.explain_marker(_number(field.left if field else got)) for field in (a, b))
    return before, after


def _number(text: str) -> str:
    """Lua 5.1 prints 60 where later ones print 60.0; Slurm reads them alike."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _error(call: CallRecord) -> str:
    return f": {call.ended.failure.message}" if call.ended and call.ended.failure else ""


def _result(call: CallRecord, error: str) -> str:
    """A Lua error's text is shown but not compared: it holds a line number, which any edit moves."""
    words = describe.outcome(call.outcome)
    ended = call.ended
    if ended is None or ended.failure:
        return words + error
    if ended.rc:
        return f"{words} with {values.code(ended.rc)}"
    returned = (_number(value.text) for value in ended.stack[:1] if value.type in ("boolean", "string"))
    return ", returning ".join((words, *returned))


def _whole_call(call: CallRecord | None) -> str:
    if call is None:
        return "not called"
    if call.review:
        verdict = "accepted" if call.review.accepted else "refused"
        return f"{verdict} at {values.place(call.review.place)}" if call.review.place else verdict
    return describe.call_result(call)


def _fate(job: JobRecord | None) -> str:
    last = job.history.at() if job else None
    if last is None:
        return "not queued"
    reason = "" if last.reason == JobReason.NONE else f" ({last.reason})"
    return last.state + reason + (f" after {counted(last.restarts, 'restart')}" if last.restarts else "")
