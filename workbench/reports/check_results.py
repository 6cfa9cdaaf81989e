"""The result of checking one scenario, as data and as a JUnit report."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from workbench.reports import json_data
from workbench.reports.run_result import RunResult
from workbench.util.problems import Problem
from workbench.util.text import escape_controls, one_line


@dataclass
class ScenarioResult:
    path: Path  # The scenario, or the folder or script for which one was made up.
    verdict: RunResult
    lua: str | None = None  # None if it could not be opened.
    seed: int | None = None
    findings: list[Problem] = field(default_factory=list)
    real_seconds: float = 0
    trace: Path | None = None

    def as_data(self) -> json_data.JsonData:
        refusal = self.verdict.input_error
        return {
            "path": self.path,
            "ok": self.verdict.ok,
            "lua": self.lua,
            "seed": self.seed,
            "expectations": self.verdict.checked,
            "failures": [json_data.expectation_to_json(check) for check in self.verdict.failures],
            "error": refusal and json_data.problem_to_json(refusal),
            "findings": [json_data.problem_to_json(problem) for problem in self.findings],
            "trace": self.trace,
        }


def junit_report(results: Iterable[ScenarioResult]) -> bytes:
    """A suite for each folder, and a case for each scenario and Lua."""
    from junitparser import Error, Failure, JUnitXml, TestCase, TestSuite

    suites: dict[Path, TestSuite] = {}
    for result in results:
        folder, verdict = one_line(os.fspath(result.path.parent)), result.verdict
        name = one_line(result.path.name) + (f" [Lua {result.lua}]" if result.lua else "")
        case = TestCase(name, folder, round(result.real_seconds, 3))
        if not verdict.ok:
            outcome = (Error if verdict.input_error else Failure)(
                one_line(str(verdict.input_error or verdict))
            )
            outcome.text = escape_controls(
                "\n".join(
                    f"{it.file}:{it.line}\nexpected: {it.expected}\nactual: {it.actual}\n"
                    for it in verdict.failures
                )
            )
            case.result = [outcome]
        notes = [f"{problem.rule}: {problem}" for problem in result.findings]
        if result.trace:
            notes.append(f"[[ATTACHMENT|{result.trace}]]")
        if notes:
            case.system_out = "\n".join(map(one_line, notes))
        suites.setdefault(result.path.parent, TestSuite(folder)).add_testcase(case)
    report = JUnitXml("slurm-workbench")
    for suite in suites.values():
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    stream = BytesIO()
    report.write(stream)
    return stream.getvalue()
