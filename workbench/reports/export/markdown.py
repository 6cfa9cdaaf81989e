"""Exports a summary to paste into a ticket. Text from the run is shown as code, so it adds no markup."""

import re
from collections.abc import Iterator, Mapping

from workbench.reports import describe, values
from workbench.reports.problem_order import Rank, causes_first, rank
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.util.problems import Problem
from workbench.util.text import escape_controls, one_line

_MAX_ITEMS = 20
_MAX_LINES = 120
_MAX_WIDTH = 400


def render(trace: Trace) -> str:
    return "\n\n".join(_paragraphs(trace, TraceIndex.of(trace))) + "\n"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _inline_code(text: object) -> str:
    line = one_line(str(text), _MAX_WIDTH)
    gap = " " if "`" in line or not line else ""
    return f"{_fence(line, 1)}{gap}{line}{gap}{_fence(line, 1)}"


def _code_block(*lines: str) -> str:
    text = escape_controls("\n".join(line for line in lines if line))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _paragraphs(trace: Trace, index: TraceIndex) -> Iterator[str]:
    header, setup = trace.header, trace.header.setup
    run_result = evaluate_run(index, trace.findings)
    yield f"## Slurm Lua Workbench report: {_inline_code(setup.name)}"
    if header.note:
        yield _code_block(header.note)
    facts = {
        "Result": run_result,
        "Scenario": setup.scenario,
        "Plugins": ", ".join(declaration.title for declaration in header.declarations) or "none",
        "Versions": f"workbench {header.workbench}, Slurm {setup.slurm}, {header.lua_release}, "
        f"seed {setup.seed}",
        "Run": describe.run_size(index),
    }
    hidden = ["- Hidden values appear as `REDACTED1`, `REDACTED2`, …"] if header.redacted else []
    yield "\n".join([*(f"- **{name}:** {_inline_code(fact)}" for name, fact in facts.items()), *hidden])

    findings = causes_first(trace.findings)
    causes = [
        problem for problem in findings if run_result.failures and rank(problem) < Rank.FAILED_EXPECTATION
    ]
    yield from _findings("Likely causes", causes, setup.files)
    if run_result.failures:
        yield "### Failed expectations"
    for check in run_result.failures[:_MAX_ITEMS]:
        yield _code_block(
            f"{check.file}:{check.line}", f"expected: {check.expected}", f"actual:   {check.actual}"
        )
    yield from _findings("Other findings" if causes else "Findings", findings[len(causes) :], setup.files)

    failed = [call for call in index.call_list if call.outcome != "ok"]
    calls = [
        f"{values.clock(call.started.time_us)} {describe.call_title(call)}: {describe.call_result(call)}"
        for call in failed
    ]
    yield from _listing("Calls that did not succeed", calls, _MAX_ITEMS)
    yield from _listing(
        "Jobs", [describe.job_explanation(job, index) for job in index.jobs.values()], _MAX_ITEMS
    )
    transcript = [
        f"{values.clock(line.time_us)} {line.host:<4} {line.mark} {line.text} {line.aside}".rstrip()
        for line in Transcript(index).next_lines(complete=True)
    ]
    yield from _listing("What happened", transcript, _MAX_LINES)


def _findings(title: str, problems: list[Problem], files: Mapping[str, bytes]) -> Iterator[str]:
    if problems:
        yield f"### {title} ({len(problems)})"
    for problem in problems[:_MAX_ITEMS]:
        place = describe.problem_place(problem)
        code = values.source_line(files.get(problem.file or "", b""), problem.line)
        yield f"**{problem.severity.capitalize()}** {_inline_code(problem.rule)}" + (
            f" at {_inline_code(place)}" if place else ""
        )
        yield _code_block(
            code and f"{problem.line} | {code[:_MAX_WIDTH]}",
            problem.message,
            problem.fix and f"Fix: {problem.fix}",
        )


def _listing(title: str, lines: list[str], limit: int) -> Iterator[str]:
    if lines:
        rest = f"… and {len(lines) - limit:,} more in the trace" if len(lines) > limit else ""
        yield f"### {title}"
        yield _code_block(*(one_line(line, _MAX_WIDTH) for line in lines[:limit]), rest)
