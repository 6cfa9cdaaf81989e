"""Compares the expectations of a scenario with what happened, and describes both."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from workbench.engine.scenario.history import RunHistory
from workbench.host.process import CommandResult
from workbench.project.scenario.scenario import (
    CallPattern,
    CommandStep,
    FindingPattern,
    JobCondition,
    LogCount,
    LogHas,
    LogLacks,
)
from workbench.reports.describe import problem_place
from workbench.slurm.states import JobReason
from workbench.trace.events import JobChanged
from workbench.util.problems import Problem
from workbench.util.text import counted, one_line

_MAX_OUTPUT = 4000
_MAX_LISTED = 6


class CheckResult(NamedTuple):
    """The result of checking one expectation. `expected` completes a sentence that starts with "Expected"."""

    ok: bool
    expected: str
    actual: str = ""


def check_command(step: CommandStep, result: CommandResult, reasons: Sequence[str]) -> Iterator[CheckResult]:
    stdout, stderr = (
        _strip_line_ends(data.decode(errors="backslashreplace")) for data in (result.stdout, result.stderr)
    )
    if step.exit != "any":
        actual = f"exit status {result.status}" + (f"\n{stderr[:_MAX_OUTPUT]}" if stderr else "")
        actual += "".join(f"\nreason: {reason}" for reason in reasons[-1:])
        if " | " in step.run:
            actual += "\nA `run` step does not support pipes. Use `stdout_has` to test the output."
        yield CheckResult(result.status == step.exit, f"`{step.run}` to exit with status {step.exit}", actual)
    if step.stdout is not None:
        wanted = _strip_line_ends(step.stdout)
        yield CheckResult(stdout == wanted, _output_text(wanted), _output_text(stdout))
    for stream, data, required, forbidden in (
        ("output", result.stdout, step.stdout_has, step.stdout_lacks),
        ("error output", result.stderr, step.stderr_has, step.stderr_lacks),
    ):
        output = data.decode(errors="backslashreplace")
        for text in required:
            yield CheckResult(text in output, f'the {stream} to contain "{text}"', _output_text(output))
        for text in forbidden:
            yield CheckResult(
                text not in output, f'the {stream} not to contain "{text}"', _output_text(output)
            )


def _strip_line_ends(output: str) -> str:
    return "\n".join(line.rstrip() for line in output.rstrip().split("\n"))


def _output_text(output: str) -> str:
    return output.rstrip()[:_MAX_OUTPUT] or "(no output)"


def job_matches(condition: JobCondition, job: JobChanged | None) -> bool:
    return job is not None and job.state == condition.state and condition.reason in (None, job.reason)


def check_job(condition: JobCondition, job: JobChanged | None) -> CheckResult:
    reason = f" ({condition.reason})" if condition.reason else ""
    expected = f"job {condition.job} to be {condition.state}{reason} within {condition.within:g} s"
    if job is None:
        return CheckResult(False, expected, "there is no such job")
    reason = f" ({job.reason})" if job.reason != JobReason.NONE or condition.reason else ""
    actual = f"job {job.job} is {job.state}{reason}: {job.cause.text}"
    return CheckResult(job_matches(condition, job), expected, actual)


def check_log(step: LogHas | LogLacks | LogCount, lines: Sequence[str]) -> Iterator[CheckResult]:
    match step:
        case LogHas():
            return _check_log_order(step.log_has, lines)
        case LogLacks():
            return _check_log_counts(((text, 0) for text in step.log_lacks), lines)
        case LogCount():
            return _check_log_counts(step.log_count.items(), lines)


def _check_log_order(texts: Iterable[str], lines: Sequence[str]) -> Iterator[CheckResult]:
    position = 0
    for text in texts:
        found = next((i for i in range(position, len(lines)) if text in lines[i]), None)
        if found is not None:
            position, actual = found + 1, ""
        elif any(text in line for line in lines):
            actual = f'it was logged, but not after "{lines[position - 1]}"'
        else:
            actual = _describe_missing_text(text, lines)
        yield CheckResult(found is not None, f'the log to contain "{text}"', actual)


def _describe_missing_text(text: str, lines: Sequence[str]) -> str:
    for length in range(min(len(text), 200) - 1, max(len(text) // 3, 4), -1):
        if near := next((line for line in lines[-2000:] if text[:length] in line), None):
            return f'no log line contains it; the most similar line is "{near}"'
    return "no log line contains it"


def _check_log_counts(counts: Iterable[tuple[str, int]], lines: Sequence[str]) -> Iterator[CheckResult]:
    for text, wanted in counts:
        found = [line for line in lines if text in line]
        expected = f'the log not to contain "{text}"'
        if wanted:
            expected = f'the log to contain "{text}" in {counted(wanted, "line")}'
        actual = _list_text(counted(len(found), "matching line"), found)
        yield CheckResult(len(found) == wanted, expected, actual)


def check_calls(pattern: CallPattern, history: RunHistory) -> CheckResult:
    wanted = {key: value for key, value in structs.asdict(pattern).items() if value is not None}
    wanted.pop("count", None)
    calls = [
        call | {"payload": call["payload"] or ""}
        for call in history.ended_calls()
        if call["hook"] == pattern.hook
    ]
    found = sum(wanted.items() <= call.items() for call in calls)
    expected = f"{_count_text(pattern.count, 'call')} of {pattern.hook}{_with_clause(wanted)}"
    if not calls:
        actual = "no call of this hook has ended; this step does not wait, so put `until_idle` before it"
        return CheckResult(pattern.count == 0, expected, actual)
    seen = (pattern.hook + _with_clause({key: call[key] for key in wanted}) for call in calls)
    actual = _list_text(f"{counted(found, 'matching call')} among these", seen)
    return CheckResult(_count_matches(found, pattern.count), expected, actual)


def _with_clause(fields: dict[str, object]) -> str:
    parts = [
        f"{key} {'none' if value in ('', None) else value}" for key, value in fields.items() if key != "hook"
    ]
    return f" with {', '.join(parts)}" if parts else ""


def check_findings(pattern: FindingPattern, findings: Sequence[Problem]) -> CheckResult:
    found = sum(
        finding.rule == pattern.rule
        and pattern.file in (None, finding.file)
        and pattern.line in (None, finding.line)
        for finding in findings
    )
    place = _with_clause({key: value for key in ("file", "line") if (value := getattr(pattern, key))})
    expected = f"{_count_text(pattern.count, f'{pattern.rule} finding')}{place}"
    return CheckResult(_count_matches(found, pattern.count), expected, _list_findings(findings))


def check_no_findings(findings: Sequence[Problem]) -> CheckResult:
    """Check that there is no error or warning. Notes are allowed, since any real slurm.conf causes some."""
    serious = [finding for finding in findings if finding.severity != "note"]
    return CheckResult(not serious, "no findings", _list_findings(serious))


def _list_findings(findings: Sequence[Problem]) -> str:
    return _list_text(counted(len(findings), "finding"), (_finding_label(finding) for finding in findings))


def _finding_label(problem: Problem) -> str:
    """Return only the rule and the location, because the full finding is shown next to the failure."""
    return " at ".join(filter(None, (problem.rule, problem_place(problem))))


def _count_matches(found: int, wanted: int | None) -> bool:
    return found > 0 if wanted is None else found == wanted


def _count_text(count: int | None, noun: str) -> str:
    return f"at least one {noun}" if count is None else counted(count, noun)


def _list_text(heading: str, items: Iterable[str]) -> str:
    distinct = Counter(items)
    rows = [
        one_line(item, 200) + (f" ({times} times)" if times > 1 else "") for item, times in distinct.items()
    ]
    if len(rows) > _MAX_LISTED:
        rows[_MAX_LISTED:] = [f"and {len(rows) - _MAX_LISTED} more"]
    return "\n".join([f"{heading}:", *rows]) if rows else heading
