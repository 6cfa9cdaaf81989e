"""One command's verdict and fields, read from the trace."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from workbench.reports import values
from workbench.slurm.declarations import Field
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, CommandRecord
from workbench.util.text import one_line

SUBMIT_COMMANDS = ("sbatch", "salloc", "srun")
ResultTone = Literal["success", "warning", "error", "muted"]


class Submission(NamedTuple):
    command: CommandRecord
    calls: list[CallRecord]  # Those that gave a verdict.
    job: int | None  # The one that it made.
    ended: ev.CommandEnded | None


class SubmissionResult(NamedTuple):
    tone: ResultTone
    title: str
    detail: str = ""
    call: CallRecord | None = None  # The one that decided.


class FieldRow(NamedTuple):
    name: str
    typed: str
    before: str
    after: str = ""  # Empty if it is as it came.
    dropped: str = ""
    place: ev.Place | None = None
    doc: str = ""
    is_unset: bool = False  # The value in `got` stands for "not given".


def requests(index: TraceIndex, upto: int) -> list[Submission]:
    """What people submitted, and the other commands that a script reviewed."""
    calls: dict[int | None, list[CallRecord]] = defaultdict(list)
    for position in index.positions(ev.RequestReviewed):
        if position <= upto and isinstance(event := index.events[position], ev.RequestReviewed):
            calls[event.command] += filter(None, [index.calls.get(event.call)])
    made = (job for job in reversed(index.jobs.values()) if job.position <= upto)
    jobs = {job.submitted.command: job.id for job in made if job.submitted}
    return [
        Submission(it, calls[number], jobs.get(number), it.ended if it.end_position <= upto else None)
        for number, it in index.commands.items()
        if it.position <= upto and (number in calls or _is_submission(it.started))
    ]


def _is_submission(started: ev.CommandStarted) -> bool:
    return started.origin == "console" or (
        started.origin == "scenario" and started.line.partition(" ")[0] in SUBMIT_COMMANDS
    )


def verdict(request: Submission) -> SubmissionResult:
    ended, last = request.ended, request.calls[-1] if request.calls else None
    if not (ended or request.job):
        return SubmissionResult("muted", "No verdict yet", "on a command that is still running")
    if last and last.review and not last.review.accepted:
        return SubmissionResult("error", "Refused", _why_refused(last), last)
    if ended and ended.status and not request.job:
        when = "by Slurm, after the script had let it pass" if last else "before any script saw it"
        return SubmissionResult("error", "Refused", when)
    title = f"Accepted as job {request.job}" if request.job else "Accepted"
    for call in reversed(request.calls):
        if doubt := _acceptance_warning(call):
            return SubmissionResult("warning", title, f"though {call.started.hook} {doubt}", call)
    if last is None:
        return SubmissionResult("muted", title if request.job else "Done", "with no script asked")
    return SubmissionResult("success", title, f"by {last.started.hook}", last)


def _why_refused(call: CallRecord) -> str:
    hook, ended = call.started.hook, call.ended
    if ended and ended.failure:
        return f"as {hook} raised an error"
    return f"by {hook} with {values.code(ended.rc)}" if ended and ended.outcome == "failed" else f"in {hook}"


def _acceptance_warning(call: CallRecord) -> str:
    ended = call.ended
    if ended and ended.failure:
        return "raised an error"
    if ended and ended.stack and ended.stack[0].type != "number":
        return f"returned {one_line(ended.stack[0].text, 30) if ended.returned else 'nothing'}"
    was_dropped = call.review and any(field.dropped for field in call.review.fields)
    return "made a write that was dropped" if was_dropped else ""


def deciding_place(call: CallRecord) -> ev.Place | None:
    """Where it raised, made a write that was dropped, or returned."""
    if call.ended and call.ended.failure:
        return call.ended.failure.place
    review = call.review
    dropped = (it.place for it in review.fields if it.dropped) if review and review.accepted else iter(())
    return next(dropped, review.place if review else None)


def shown_calls(request: Submission) -> list[CallRecord]:
    """Of a hook's several calls: the last if it refused, else the latest of those that changed most."""

    def weight(call: CallRecord) -> tuple[bool, int, int]:
        review = call.review
        changes = sum(it.got != it.left for it in review.fields) if review else 0
        return call is request.calls[-1] and not (review and review.accepted), changes, call.id

    hooks = dict.fromkeys(call.started.hook for call in request.calls)
    return [max((call for call in request.calls if call.started.hook == hook), key=weight) for hook in hooks]


def _declared(index: TraceIndex, call: CallRecord) -> dict[str, Field]:
    hook = index.hook(call)
    return {field.name: field for field in hook.params[0].fields} if hook and hook.params else {}


def touched_fields(index: TraceIndex, call: CallRecord) -> Iterator[FieldRow]:
    """Those that the user gave or the script set, the script's first."""
    declared = _declared(index, call)
    for it in sorted(
        call.review.fields if call.review else (), key=lambda it: it.got == it.left and not it.dropped
    ):
        field = declared.get(it.name)
        got, is_unset = _explained(field, it.got, is_given=bool(it.typed))
        left = values.explain_marker(it.left) if it.left != it.got else ""
        yield FieldRow(
            it.name, it.typed, got, left, it.dropped, it.place, field.doc if field else "", is_unset
        )


def other_fields(index: TraceIndex, call: CallRecord) -> Iterator[FieldRow]:
    """A snapshot leaves out what is nil, so the names come from the declaration."""
    touched = {it.name for it in call.review.fields} if call.review else ()
    record = call.started.stack[1].fields if call.started.stack[1:] else ()
    texts = {it.name.strip('["]'): it.text for it in record}
    for name, field in _declared(index, call).items():
        if name not in touched:
            got, is_unset = _explained(field, texts.get(name, "nil"), is_given=False)
            yield FieldRow(name, typed="", before=got, doc=field.doc, is_unset=is_unset)


def _explained(field: Field | None, text: str, is_given: bool) -> tuple[str, bool]:
    """Return the value with its meaning, and whether it stands for "not given"."""
    if field and not is_given and text.removesuffix(".0") in ("nil", field.unset):
        return f"{text} (not given)", True
    return values.explain_marker(text), values.is_unset_marker(text)
