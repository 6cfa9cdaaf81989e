"""Reads the submitted requests, their verdicts and their fields from a trace."""

from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename
from typing import Literal, NamedTuple

from workbench.reports import values
from workbench.slurm.declarations import Field
from workbench.slurm.states import JobState
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, CommandRecord
from workbench.util.text import one_line

SUBMIT_COMMANDS = ("sbatch", "salloc", "srun")
ResultTone = Literal["success", "warning", "error", "muted"]


class Submission(NamedTuple):
    """A command that submitted or changed a job, with the hook calls that reviewed it."""

    command: CommandRecord
    calls: list[CallRecord]
    job: int | None  # This is the job that the command created.
    ended: ev.CommandEnded | None
    refusal: ev.JobChanged | None = None  # Slurm gave the job an id, and then rejected it.


class SubmissionResult(NamedTuple):
    """The verdict on a submission, as the panel's headline shows it."""

    tone: ResultTone
    title: str
    detail: str = ""
    call: CallRecord | None = None  # This is the call that decided the verdict.


class FieldRow(NamedTuple):
    """One field of a request, with its value before and after the script ran."""

    name: str
    typed: str
    before: str
    after: str = ""  # This is empty if the script did not change the field.
    dropped: str = ""
    place: ev.Place | None = None
    doc: str = ""
    is_unset: bool = False  # The value in `before` stands for "not given".


def requests(index: TraceIndex, upto: int) -> list[Submission]:
    """Return the submit commands, the console commands, and any other command that a script reviewed."""
    calls: dict[int | None, list[CallRecord]] = defaultdict(list)
    for position in index.positions(ev.RequestReviewed):
        if position <= upto and isinstance(event := index.events[position], ev.RequestReviewed):
            calls[event.command] += filter(None, [index.calls.get(event.call)])
    existing = (job for job in reversed(index.jobs.values()) if job.position <= upto)
    jobs = {job.submitted.command: job.id for job in existing if job.submitted}

    def submission(number: int, command: CommandRecord) -> Submission:
        ended, job = command.ended if command.end_position <= upto else None, jobs.get(number)
        has_failed = job is not None and ended is not None and ended.status != 0 and not ended.stdout
        changes = index.jobs[job].history.until(command.end_position) if job and has_failed else []
        is_refused = changes and changes[-1].state == JobState.FAILED and not any(c.nodes for c in changes)
        return Submission(command, calls[number], job, ended, changes[-1] if is_refused else None)

    return [
        submission(number, command)
        for number, command in index.commands.items()
        if command.position <= upto and (number in calls or _is_submission(command.started))
    ]


def _is_submission(started: ev.CommandStarted) -> bool:
    return started.origin == "console" or (
        started.origin == "scenario" and basename(started.line.partition(" ")[0]) in SUBMIT_COMMANDS
    )


def verdict(request: Submission) -> SubmissionResult:
    ended, last = request.ended, request.calls[-1] if request.calls else None
    if not (ended or request.job):
        return SubmissionResult("muted", "No verdict yet", "because the command is still running")
    if last and last.review and not last.review.accepted:
        return SubmissionResult("error", "Rejected", _rejection_detail(last), last)
    if ended and ended.status and (request.refusal or not request.job):
        title = "Rejected by Slurm after the script" if last else "Rejected before any script was called"
        return SubmissionResult("error", title, _slurm_reason(ended, request.refusal))
    title = f"Accepted as job {request.job}" if request.job else "Accepted"
    for call in reversed(request.calls):
        if warning := _acceptance_warning(call):
            return SubmissionResult("warning", title, f"although {call.started.hook} {warning}", call)
    if last is None:
        return SubmissionResult("muted", title if request.job else "Done", "without calling a script")
    return SubmissionResult("success", title, f"by {last.started.hook}", last)


def _slurm_reason(ended: ev.CommandEnded, refusal: ev.JobChanged | None) -> str:
    """Return the command's last error message without its prefixes, and the cause if the trace has one."""
    lines = ended.stderr.splitlines()
    errors = [line.partition("error: ")[2] for line in lines if "error: " in line] or lines[:1]
    message = errors[-1].removeprefix("Batch job submission failed: ") if errors else ""
    return f"{message} ({refusal.cause.text})" if refusal and refusal.cause.text != message else message


def _rejection_detail(call: CallRecord) -> str:
    hook, ended = call.started.hook, call.ended
    if ended and ended.failure:
        return f"because {hook} raised an error"
    return f"by {hook} with {values.code(ended.rc)}" if ended and ended.outcome == "failed" else f"in {hook}"


def _acceptance_warning(call: CallRecord) -> str:
    ended = call.ended
    if ended and ended.failure:
        return "raised an error"
    if ended and ended.stack and ended.stack[0].type != "number":
        return f"returned {one_line(ended.stack[0].text, 30) if ended.returned else 'nothing'}"
    was_dropped = call.review and any(field.dropped for field in call.review.fields)
    return "set a value that Slurm ignored" if was_dropped else ""


def deciding_place(call: CallRecord) -> ev.Place | None:
    """Return the line that raised an error, set a value that Slurm ignored, or returned the result."""
    if call.ended and call.ended.failure:
        return call.ended.failure.place
    review = call.review
    dropped = (
        (field.place for field in review.fields if field.dropped) if review and review.accepted else iter(())
    )
    return next(dropped, review.place if review else None)


def shown_calls(request: Submission) -> list[CallRecord]:
    """Return one call for each hook.

    That is the last call if it rejected the request, or else the latest call that changed the most fields.
    """

    def rank(call: CallRecord) -> tuple[bool, int, int]:
        review = call.review
        changes = sum(field.got != field.left for field in review.fields) if review else 0
        return call is request.calls[-1] and not (review and review.accepted), changes, call.id

    hooks = dict.fromkeys(call.started.hook for call in request.calls)
    return [max((call for call in request.calls if call.started.hook == hook), key=rank) for hook in hooks]


def _declared_fields(index: TraceIndex, call: CallRecord) -> dict[str, Field]:
    hook = index.hook(call)
    return {field.name: field for field in hook.params[0].fields} if hook and hook.params else {}


def touched_fields(index: TraceIndex, call: CallRecord) -> Iterator[FieldRow]:
    """Yield the fields that the user or the script set, with the script's changes first."""
    declared = _declared_fields(index, call)
    fields = call.review.fields if call.review else ()
    for field in sorted(fields, key=lambda field: field.got == field.left and not field.dropped):
        declaration = declared.get(field.name)
        before, is_unset = _explain_value(declaration, field.got, is_given=bool(field.typed))
        after = values.explain_special_value(field.left) if field.left != field.got else ""
        yield FieldRow(
            field.name,
            typed=field.typed,
            before=before,
            after=after,
            dropped=field.dropped,
            place=field.place,
            doc=declaration.doc if declaration else "",
            is_unset=is_unset,
        )


def other_fields(index: TraceIndex, call: CallRecord) -> Iterator[FieldRow]:
    """Yield the remaining fields. Their names come from the declaration, since a snapshot omits nil."""
    touched = {field.name for field in call.review.fields} if call.review else ()
    record = call.started.stack[1].fields if call.started.stack[1:] else ()
    texts = {field.name.strip('["]'): field.text for field in record}
    for name, field in _declared_fields(index, call).items():
        if name not in touched:
            before, is_unset = _explain_value(field, texts.get(name, "nil"), is_given=False)
            yield FieldRow(name, typed="", before=before, doc=field.doc, is_unset=is_unset)


def _explain_value(field: Field | None, text: str, is_given: bool) -> tuple[str, bool]:
    """Return the value with its meaning, and whether it stands for "not given"."""
    if field and not is_given and text.removesuffix(".0") in ("nil", field.unset):
        return f"{text} (not given)", True
    return values.explain_special_value(text), values.is_unset_value(text)
