"""Decides whether another script fixes the problem in a trace, and lists what improved and what got worse."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.reports import describe
from workbench.reports.diff import ComparableRun, job_outcome
from workbench.reports.replay_comparison import FindingChanges, compare_findings
from workbench.reports.run_result import RunResult, evaluate_run
from workbench.slurm.states import UNFINISHED_STATES, JobReason, JobState
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.records import JobRecord
from workbench.util.problems import Problem, RuleId
from workbench.util.text import one_line

RESOLVED = "resolved"  # The `after` of a finding that is gone.
_REJECTION = "rejected"
_UNTESTED = "tested nothing"
# These say how well a job ended, from worst to best. A held job counts as unsuccessful.
_REJECTED, _UNSUCCESSFUL, _WAITING, _STARTED, _COMPLETED = range(5)
_HELD_REASONS = (JobReason.JOB_HELD_ADMIN, JobReason.JOB_HELD_USER, JobReason.JOB_HOLD_MAX_REQUEUE)


class OutcomeChange(Struct, frozen=True):
    """Something that ended better or worse with the new script, in words."""

    kind: Literal["job", "request", "node", "expectation", "finding"]
    what: str
    before: str
    after: str


class FixComparison(NamedTuple):
    """The result of replaying a trace with another script."""

    run_result: RunResult
    findings: FindingChanges
    improved: list[OutcomeChange]
    worse: list[OutcomeChange]
    is_problem_gone: bool
    rejects_as_expected: bool  # The old script accepted a request that the scenario expects to fail.

    @property
    def works(self) -> bool:
        """Whether the problem is gone, and no job, request or node is worse off."""
        return self.is_problem_gone and all(change.kind == "finding" for change in self.worse)

    @property
    def has_untested_rule(self) -> bool:
        """Whether a `balanced` rule passes only because the new script logs no line that it matches."""
        return any(change.after == _UNTESTED for change in self.worse)


_RatedChange = tuple[bool, OutcomeChange]  # The first item is true for an improvement.


def compare_fix(recorded: Trace, replayed: Trace) -> FixComparison:
    before, after = ComparableRun(recorded), ComparableRun(replayed)
    findings = compare_findings(recorded, replayed)
    to_reject = {key for key in before.commands if _must_be_rejected(key, before, after)}
    untested = _unused_rules(replayed) - _unused_rules(recorded)
    changes = [
        *_finding_changes(findings, has_untested_rule=bool(untested)),
        *_expectation_changes(before.index, after.index, untested),
        *_job_changes(before, after, to_reject),
        *_request_changes(before, after, to_reject),
        *_node_changes(before.index, after.index),
    ]
    run_result = evaluate_run(after.index, replayed.findings)
    failed_before = not evaluate_run(before.index, recorded.findings).ok
    return FixComparison(
        run_result,
        findings,
        improved=[change for is_better, change in changes if is_better],
        worse=[change for is_better, change in changes if not is_better],
        is_problem_gone=run_result.ok and findings.is_fixed(failed_before),
        rejects_as_expected=any(is_better and change.after == _REJECTION for is_better, change in changes),
    )


def _must_be_rejected(key: Hashable, before: ComparableRun, after: ComparableRun) -> bool:
    """Return whether the scenario expects a command to fail, which it does only with the new script."""

    def result(run: ComparableRun) -> tuple[bool, bool] | None:
        """Return whether the command succeeded, and whether its exit status was the expected one."""
        record = run.index.commands[run.commands[key].command] if key in run.commands else None
        if not record or not record.ended or record.started.origin != "scenario":
            return None
        following = bisect_right(run.index.positions(ev.ExpectationChecked), record.end_position)
        checks = run.index.all(ev.ExpectationChecked)
        return (record.ended.status == 0, checks[following].ok) if following < len(checks) else None

    return result(before) == (True, False) and result(after) == (False, True)


def _unused_rules(trace: Trace) -> set[int | None]:
    """Return the line in the scenario of each rule that is reported to match no log line."""
    return {problem.line for problem in trace.findings if problem.rule == RuleId.RULE_UNUSED}


def _finding_changes(findings: FindingChanges, has_untested_rule: bool) -> Iterator[_RatedChange]:
    def title(problem: Problem) -> str:
        return " at ".join(filter(None, (problem.rule, describe.problem_place(problem))))

    for problem in findings.gone:
        if not (has_untested_rule and problem.rule == RuleId.UNBALANCED):
            yield True, OutcomeChange("finding", title(problem), problem.severity, RESOLVED)
    for problem in findings.new:
        if problem.severity != "note":
            yield False, OutcomeChange("finding", title(problem), "not found", problem.severity)


def _expectation_changes(
    before: TraceIndex, after: TraceIndex, untested: set[int | None]
) -> Iterator[_RatedChange]:
    """Both runs check the same expectations in the same order, but one of them may stop earlier."""
    words = {True: "met", False: "not met"}
    for old, new in zip(before.all(ev.ExpectationChecked), after.all(ev.ExpectationChecked), strict=False):
        if old.ok != new.ok and old.line == new.line and new.line not in untested:
            what = f"the expectation at {new.file}:{new.line}"
            yield new.ok, OutcomeChange("expectation", what, words[old.ok], words[new.ok])
    recorded = {check.line: words[check.ok] for check in before.all(ev.ExpectationChecked)}
    for line, file in {check.line: check.file for check in after.all(ev.ExpectationChecked)}.items():
        if line in untested:
            what = f"the rule at {file}:{line}"
            yield False, OutcomeChange("expectation", what, recorded.get(line, "not checked"), _UNTESTED)


def _job_changes(
    before: ComparableRun, after: ComparableRun, to_reject: set[Hashable]
) -> Iterator[_RatedChange]:
    for key, job in (after.jobs | before.jobs).items():
        old, new = before.jobs.get(key), after.jobs.get(key)
        command = (before if old else after).command_key(job.submitted.command if job.submitted else None)
        if command is not None and not (command in before.commands and command in after.commands):
            continue  # One of the runs stopped before it submitted the job.
        old_rating, new_rating = _rating(old), _rating(new)
        if old_rating == new_rating:
            continue
        last = new.history.at() if new else None
        is_unfinished = old_rating[0] in (_WAITING, _STARTED)
        if is_unfinished and last and last.time_us > before.index.end_us and new_rating < old_rating:
            continue  # The recorded run stopped too early to show how the job would have ended.
        line = f" ({one_line(before.commands[command].line, 80)})" if command else ""
        outcomes = (job_outcome(one) if one or not command else _REJECTION for one in (old, new))
        is_better = new_rating > old_rating or (new is None and command in to_reject)
        yield is_better, OutcomeChange("job", f"job {job.id}{line}", *outcomes)


def _rating(job: JobRecord | None) -> tuple[int, int]:
    """Return a value that is greater for a better end. Of two completed jobs, fewer restarts are better."""
    last = job.history.at() if job else None
    if last is None:
        return _REJECTED, 0
    if last.state == JobState.COMPLETED:
        return _COMPLETED, -last.restarts
    if last.state not in UNFINISHED_STATES or last.reason in _HELD_REASONS:
        return _UNSUCCESSFUL, 0
    return _WAITING if last.state == JobState.PENDING else _STARTED, 0


def _request_changes(
    before: ComparableRun, after: ComparableRun, to_reject: set[Hashable]
) -> Iterator[_RatedChange]:
    """Compare the requests that submit no job in either run, such as `scontrol update`."""
    old, new = _decisions(before), _decisions(after)
    submissions = {
        run.command_key(job.submitted.command)
        for run in (before, after)
        for job in run.jobs.values()
        if job.submitted
    }
    words = {True: "accepted", False: _REJECTION}
    for key, command in before.commands.items():
        if key in old and key in new and key not in submissions and old[key] != new[key]:
            line = one_line(command.line, 80)
            yield (
                new[key] or key in to_reject,
                OutcomeChange("request", line, words[old[key]], words[new[key]]),
            )


def _decisions(run: ComparableRun) -> dict[Hashable, bool]:
    """Return for each command whether every script that reviewed its request accepted it."""
    accepted: dict[Hashable, bool] = {}
    for review in run.index.all(ev.RequestReviewed):
        key = run.command_key(review.command)
        accepted[key] = accepted.get(key, True) and review.accepted
    return accepted


def _node_changes(before: TraceIndex, after: TraceIndex) -> Iterator[_RatedChange]:
    for name, history in after.nodes.items():
        old, new = before.nodes[name].at() if name in before.nodes else None, history.at()
        if not old or not new or (old.state == "up") == (new.state == "up"):
            continue
        # If a hook did not cause it, the scenario did, and the other run has merely not reached that step.
        if (old if new.state == "up" else new).cause.call is not None:
            yield new.state == "up", OutcomeChange("node", f"node {name}", old.state, new.state)
