"""A scenario's expectations, each put beside what really happened."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from workbench.engine.scenario.history import RunHistory
from workbench.host.process import CommandResult
from workbench.project.scenario.scenario import CallPattern, CommandStep, FindingPattern, JobCondition
from workbench.reports.describe import problem_place
from workbench.slurm.states import JobReason
from workbench.trace.events import JobChanged
from workbench.util.problems import Problem
from workbench.util.text import counted, one_line

_MAX_OUTPUT = 4000
_MAX_LISTED = 6


class CheckResult(NamedTuple):
    ok: bool
    expected: str
    actual: str = ""


def check_command(step: CommandStep, done: CommandResult, reasons: Sequence[str]) -> Iterator[CheckResult]:
    stdout, stderr = (_trimmed(data.decode(errors="backslashreplace")) for data in (done.stdout, done.stderr))
    if step.exit != "any":
        actual = f"exit status {done.status}" + (f"\n{stderr[:_MAX_OUTPUT]}" if stderr else "")
        actual += "".join(f"\nwhy: {reason}" for reason in reasons[-1:])
        if " | " in step.run:
            actual += "\nA step has no pipes: test the output with `stdout_has`."
        yield CheckResult(done.status == step.exit, f"`{step.run}` exits with {step.exit}", actual)
    if step.stdout is not None:
        wanted = _trimmed(step.stdout)
        yield CheckResult(stdout == wanted, _shown(wanted), _shown(stdout))
    for stream, data, has, lacks in (
        ("output", done.stdout, step.stdout_has, step.stdout_lacks),
        ("error output", done.stderr, step.stderr_has, step.stderr_lacks),
    ):
        output = data.decode(errors="backslashreplace")
        for text in has:
            yield CheckResult(text in output, f'the {stream} has "{text}"', _shown(output))
        for text in lacks:
            yield CheckResult(text not in output, f'the {stream} lacks "{text}"', _shown(output))


def _trimmed(output: str) -> str:
    return "\n".join(line.rstrip() for line in output.rstrip().split("\n"))


def _shown(output: str) -> str:
    return output.rstrip()[:_MAX_OUTPUT] or "(no output)"


def job_matches(goal: JobCondition, job: JobChanged | None) -> bool:
    return job is not None and job.state == goal.state and goal.reason in (None, job.reason)


def check_job(goal: JobCondition, job: JobChanged | None) -> CheckResult:
    reason = f" ({goal.reason})" if goal.reason else ""
    expected = f"job {goal.job} is {goal.state}{reason} within {goal.within:g} s"
    if job is None:
        return CheckResult(False, expected, "there is no such job")
    reason = f" ({job.reason})" if job.reason != JobReason.NONE or goal.reason else ""
    return CheckResult(job_matches(goal, job), expected, f"it is {job.state}{reason}: {job.cause.text}")


def check_log_order(texts: Iterable[str], history: RunHistory) -> Iterator[CheckResult]:
    lines = history.log_lines()
    position = 0
    for text in texts:
        found = next((i for i in range(position, len(lines)) if text in lines[i]), None)
        if found is not None:
            position, actual = found + 1, ""
        elif any(text in line for line in lines):
            actual = f'no line after "{lines[position - 1]}" has it, only an earlier one'
        else:
            actual = _nearest_line(text, lines)
        yield CheckResult(found is not None, f'the log has "{text}"', actual)


def _nearest_line(text: str, lines: Sequence[str]) -> str:
    for length in range(min(len(text), 200) - 1, max(len(text) // 3, 4), -1):
        if near := next((line for line in lines[-2000:] if text[:length] in line), None):
            return f'no line has it; the nearest is "{near}"'
    return "no line has it"


def check_log_counts(counts: Iterable[tuple[str, int]], history: RunHistory) -> Iterator[CheckResult]:
    lines = history.log_lines()
    for text, wanted in counts:
        found = [line for line in lines if text in line]
        expected = (
            f'the log has "{text}" in {counted(wanted, "line")}' if wanted else f'the log lacks "{text}"'
        )
        yield CheckResult(len(found) == wanted, expected, _listed(counted(len(found), "line"), found))


def check_calls(pattern: CallPattern, history: RunHistory) -> CheckResult:
    wanted = {key: value for key, value in structs.asdict(pattern).items() if value is not None}
    wanted.pop("count", None)
    calls = [
        call | {"payload": call["payload"] or ""}
        for call in history.ended_calls()
        if call["hook"] == pattern.hook
    ]
    found = sum(wanted.items() <= call.items() for call in calls)
    expected = f"{_how_many(pattern.count, 'call')} of {pattern.hook}{_with(wanted)}"
    if not calls:
        actual = "no call of it has ended yet; this step does not wait, as `until` and `until_idle` do"
        return CheckResult(pattern.count == 0, expected, actual)
    seen = (pattern.hook + _with({key: call[key] for key in wanted}) for call in calls)
    return CheckResult(_enough(found, pattern.count), expected, _listed(f"{found} such, among", seen))


def _with(facts: dict[str, object]) -> str:
    parts = [
        f"{key} {'none' if value in ('', None) else value}" for key, value in facts.items() if key != "hook"
    ]
    return f" with {', '.join(parts)}" if parts else ""


def check_findings(pattern: FindingPattern, findings: Sequence[Problem]) -> CheckResult:
    found = sum(
        it.rule == pattern.rule and pattern.file in (None, it.file) and pattern.line in (None, it.line)
        for it in findings
    )
    place = _with({key: value for key in ("file", "line") if (value := getattr(pattern, key))})
    expected = f"{_how_many(pattern.count, f'{pattern.rule} finding')}{place}"
    return CheckResult(_enough(found, pattern.count), expected, _findings(findings))


def check_no_findings(findings: Sequence[Problem]) -> CheckResult:
    """Notes do not count: any real slurm.conf has keys that are not simulated."""
    mistakes = [it for it in findings if it.severity != "note"]
    return CheckResult(not mistakes, "no findings", _findings(mistakes))


def _findings(findings: Sequence[Problem]) -> str:
    return _listed(counted(len(findings), "finding"), (_named(it) for it in findings))


def _named(problem: Problem) -> str:
    """In short: the finding itself is shown beside the failure."""
    return " at ".join(filter(None, (problem.rule, problem_place(problem))))


def _enough(found: int, wanted: int | None) -> bool:
    return found > 0 if wanted is None else found == wanted


def _how_many(count: int | None, noun: str) -> str:
    return f"at least one {noun}" if count is None else counted(count, noun)


def _listed(heading: str, items: Iterable[str]) -> str:
    distinct = Counter(items)
    rows = [
        one_line(item, 200) + (f" ({times} times)" if times > 1 else "") for item, times in distinct.items()
    ]
    if len(rows) > _MAX_LISTED:
        rows[_MAX_LISTED:] = [f"and {len(rows) - _MAX_LISTED} more"]
    return "\n".join([f"{heading}:", *rows]) if rows else heading
