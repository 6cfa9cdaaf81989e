"""Replays a redacted trace to check that hiding its secrets did not change the run."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence

from workbench.engine.replay import replay
from workbench.reports import describe, values
from workbench.reports.replay_comparison import compare_replay
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.redaction.redactor import Redaction
from workbench.trace.redaction.secrets import Secret
from workbench.util.problems import BadInput, RuleId
from workbench.util.text import counted
from workbench.worker.redaction_protocol import RedactionVerdict

_MAX_CAUSES = 5
OnProgress = Callable[[int, str], object]  # Takes the percentage of the current replay, and its purpose.


def check_redaction(redaction: Redaction, on_progress: OnProgress = lambda *_: None) -> RedactionVerdict:
    """Replay the redacted trace in a worker process. If it differs, find the values that cause that."""
    replayer = _Replayer(redaction, on_progress)
    if not (difference := replayer.difference(redaction, "Replaying the redacted trace")):
        return RedactionVerdict()
    # A trace from another version, for example, may differ from its replay for other reasons.
    if unrelated := replayer.difference(None, "Replaying the original trace"):
        return RedactionVerdict(
            [
                f"The redaction could not be checked, because the trace does not replay even if "
                f"nothing is hidden: {unrelated}."
            ]
        )
    problems = [f"The redacted trace does not replay like the original run: {difference}."]
    if redaction.emptied_files and replayer.differs_with([]):
        return RedactionVerdict([*problems, "The cause is that the project's compressed files were emptied."])
    causes = replayer.find_causes()
    problems += (f"It is caused by hiding {redaction.describe(secret)}." for secret in causes)
    return RedactionVerdict(problems, [secret.value for secret in causes])


class _Replayer:
    """Replays one trace with different sets of hidden values."""

    def __init__(self, redaction: Redaction, on_progress: OnProgress) -> None:
        self._redaction = redaction
        self._on_progress = on_progress

    def find_causes(self) -> list[Secret]:
        """Find each value that changes the run by bisection, so that many values need only a few replays."""
        harmless: list[Secret] = []
        causes: list[Secret] = []
        suspects = list(self._redaction.hidden)
        while suspects and len(causes) < _MAX_CAUSES:
            position = bisect_left(
                range(1, len(suspects)),
                True,
                key=lambda count: self.differs_with(harmless + suspects[:count]),
            )
            causes.append(suspects[position])
            harmless += suspects[:position]
            del suspects[: position + 1]
            if not (suspects and self.differs_with(harmless + suspects)):
                break
        return causes

    def differs_with(self, hidden: Sequence[Secret]) -> bool:
        redaction = Redaction(self._redaction.search, hidden)
        return bool(self.difference(redaction, "Looking for the value that changes the run"))

    def difference(self, redaction: Redaction | None, purpose: str) -> str:
        """Describe how the redacted trace, or else the original, differs from its replay, or return ""."""
        recorded = redaction.trace if redaction else self._redaction.original
        total = max(len(recorded.events), 1)
        self._on_progress(0, purpose)
        try:
            replayed = replay(
                recorded,
                on_events=lambda trace, _: self._on_progress(
                    min(100 * len(trace.events) // total, 100), purpose
                ),
            )
        except BadInput:  # Its message may quote a secret.
            return "the project cannot be loaded"
        before, after = _outcomes(recorded), _outcomes(replayed)
        for subject in before | after:
            if before.get(subject) != after.get(subject):
                old, new = (outcomes.get(subject, "absent") for outcomes in (before, after))
                return self._redaction.hide_in_text(f"{subject} was {old} and is {new} in the replay")
        if mismatch := compare_replay(recorded, replayed).first_difference:
            return f"the outcomes and findings are the same, but event {mismatch.position + 1:,} differs"
        return ""


def _outcomes(trace: Trace) -> dict[str, str]:
    """Return the result of each call, job, expectation and finding, without a script's own text."""
    index, outcomes = TraceIndex.of(trace), {}
    for call in index.call_list:
        code = f" with {values.code(call.ended.rc)}" if call.ended and call.outcome == "failed" else ""
        outcomes[f"the result of call {call.id} ({call.started.hook})"] = (
            f'"{describe.outcome(call.outcome)}{code}"'
        )
    for job in index.jobs.values():
        if last := job.history.at():
            outcomes[f"job {job.id}"] = last.state
    for check in index.all(ev.ExpectationChecked):
        if not check.ok:
            outcomes[f"the expectation at {check.file}:{check.line}"] = "failed"
    findings = Counter(
        f"the finding {found.rule} at {describe.problem_place(found)}"
        for found in trace.findings
        if found.rule != RuleId.SECRET_EXPOSED  # Hiding a secret is expected to remove this finding.
    )
    return outcomes | {finding: f"reported {counted(count, 'time')}" for finding, count in findings.items()}
