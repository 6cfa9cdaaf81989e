"""A summary to paste into a ticket. Whatever comes from the run stands in code, where no markup counts."""

import re
from collections.abc import Iterator

from workbench.reports import describe, values
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.util.text import escape_controls, one_line

_MOST_ITEMS = 20
_MOST_LINES = 120
_WIDEST = 400


def render(trace: Trace) -> str:
    return "\n\n".join(_blocks(trace, TraceIndex.of(trace))) + "\n"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: object) -> str:
    line = one_line(str(text), _WIDEST)
    gap = " " if "`" in line or not line else ""
    return f"{_fence(line, 1)}{gap}{line}{gap}{_fence(line, 1)}"


def _block(*lines: str) -> str:
    text = escape_controls("\n".join(line for line in lines if line))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _blocks(trace: Trace, index: TraceIndex) -> Iterator[str]:
    header, setup = trace.header, trace.header.setup
    verdict = evaluate_run(index, trace.findings)
    yield f"## Slurm Lua Workbench report: {_code(setup.name)}"
    if header.note:
        yield _block(header.note)
    facts = {
        "Result": verdict,
        "Scenario": setup.scenario,
        "Plugins": ", ".join(declaration.title for declaration in header.declarations) or "none",
        "Versions": f"workbench {header.workbench}, {header.lua_release}, seed {setup.seed}",
        "Run": describe.run_size(index),
    }
    hidden = ["- Secrets stand as `REDACTED1`, `REDACTED2`, …"] if header.redacted else []
    yield "\n".join([*(f"- **{name}:** {_code(fact)}" for name, fact in facts.items()), *hidden])

    if verdict.failures:
        yield "### Failed expectations"
    for check in verdict.failures[:_MOST_ITEMS]:
        yield _block(f"{check.file}:{check.line}", f"expected: {check.expected}", f"actual:   {check.actual}")
    if trace.findings:
        yield f"### Findings ({len(trace.findings)})"
    for problem in trace.findings[:_MOST_ITEMS]:
        place = describe.problem_place(problem)
        code = values.source_line(setup.files.get(problem.file or "", b""), problem.line)
        yield f"**{problem.severity.capitalize()}** {_code(problem.rule)}" + (
            f" at {_code(place)}" if place else ""
        )
        yield _block(
            code and f"{problem.line} | {code[:_WIDEST]}",
            problem.message,
            problem.fix and f"Fix: {problem.fix}",
        )

    failed = [call for call in index.call_list if call.outcome != "ok"]
    calls = [
        f"{values.clock(it.started.time_us)} {describe.call_title(it)}: {describe.call_result(it)}"
        for it in failed
    ]
    yield from _listing("Calls that did not succeed", calls, _MOST_ITEMS)
    yield from _listing(
        "Jobs", [describe.job_explanation(job, index) for job in index.jobs.values()], _MOST_ITEMS
    )
    story = [
        f"{values.clock(line.time_us)} {line.host:<4} {line.mark} {line.text} {line.aside}".rstrip()
        for line in Transcript(index).next_lines(complete=True)
    ]
    yield from _listing("What happened", story, _MOST_LINES)


def _listing(title: str, lines: list[str], most: int) -> Iterator[str]:
    if lines:
        rest = f"… and {len(lines) - most:,} more, in the trace" if len(lines) > most else ""
        yield f"### {title}"
        yield _block(*(one_line(line, _WIDEST) for line in lines[:most]), rest)
