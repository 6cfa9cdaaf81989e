"""Summarises the result of a command, so that it can be compared between two runs."""

import re
from typing import NamedTuple

from workbench.reports import submissions, values
from workbench.reports.diff import job_outcome, normalise_number
from workbench.trace.index import TraceIndex
from workbench.util.text import one_line

_MAX_OUTPUT_LENGTH = 20_000
_POSSIBLE_JOB_ID = re.compile(r"(^|\bjob |\ballocation )([0-9]+)\b", re.M)


class CommandSummary(NamedTuple):
    """The result of a command. It omits the id of a new job, which shifts if an earlier one is rejected."""

    tone: submissions.ResultTone
    verdict: str
    fields: dict[str, tuple[str, str]]  # The value before and after the script, for each field that it set.
    output: str
    job_state: str  # The final state of the new job, or "" if there is no job or the run has not ended.
    is_request: bool = True  # The command submitted a job, or a script reviewed it.


class ResultChange(NamedTuple):
    """One part of a command's result that differs between two runs."""

    what: str
    before: str
    after: str


def summarise(index: TraceIndex, request: submissions.Submission, run_has_ended: bool) -> CommandSummary:
    ended, verdict = request.ended, submissions.verdict(request)
    output = (ended.stderr + ended.stdout)[:_MAX_OUTPUT_LENGTH].rstrip() if ended else ""
    if request.job:
        output = _POSSIBLE_JOB_ID.sub(
            lambda match: f"{match[1]}N" if match[2] == str(request.job) else match[0], output
        )
    if not (request.calls or request.job):
        status = ended.status if ended else 0
        return CommandSummary(
            "error" if status else "muted", f"Exit status {status}", {}, output, "", is_request=False
        )
    fields: dict[str, tuple[str, str]] = {}
    for field in (field for call in request.calls if call.review for field in call.review.fields):
        if field.left != field.got:
            fields[field.name] = fields.get(field.name, (_shown(field.got),))[0], _shown(field.left)
    if verdict.tone == "error":
        separator = ": " if verdict.call is None else " "
        return CommandSummary("error", verdict.title + separator + verdict.detail, {}, output, "")
    text = f"Accepted, {verdict.detail}" if verdict.tone == "warning" else "Accepted"
    state = job_outcome(index.jobs[request.job]) if request.job and run_has_ended else ""
    return CommandSummary(verdict.tone, text, fields, output, state)


def _shown(text: str) -> str:
    return "not given" if text == "nil" or values.is_unset_value(text) else normalise_number(text)


def one_line_result(summary: CommandSummary) -> str:
    if summary.is_request:
        return ", ".join([summary.verdict, *(f"{name} = {new}" for name, (_, new) in summary.fields.items())])
    return one_line(summary.output, 200) or summary.verdict


def result_changes(before: CommandSummary, after: CommandSummary) -> list[ResultChange]:
    """Return the differences, the most important first."""
    changes = [ResultChange("result", before.verdict, after.verdict)]
    if "error" not in (before.tone, after.tone):  # The fields of a rejected request have no effect.
        for name, (given, _) in (before.fields | after.fields).items():
            old, new = (summary.fields.get(name, (given, given))[1] for summary in (before, after))
            changes.append(ResultChange(name, old, new))
    if before.job_state and after.job_state:
        changes.append(ResultChange("job state", before.job_state, after.job_state))
    changes.append(ResultChange("output", before.output or "none", after.output or "none"))
    return [change for change in changes if change.before != change.after]
