"""The result of checking one scenario, as data and as a JUnit report."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.reports import json_data
from workbench.reports.run_result import RunResult
from workbench.util.problems import Problem, RuleId
from workbench.util.text import escape_controls, one_line


@dataclass
class ScenarioResult:
    """The result of running one scenario with one Slurm release and one Lua version."""

    path: Path  # The scenario file, or the folder or script for which a scenario was generated.
    run_result: RunResult
    lua: str | None = None  # None if the project could not be opened.
    seed: int | None = None
    findings: list[Problem] = field(default_factory=list)
    real_seconds: float = 0
    trace: Path | None = None
    slurm: str | None = None
    slurm_chosen: bool = False

    def problems(self) -> list[Problem]:
        """Return the input error, the failed expectations and the findings as one list."""
        input_error = self.run_result.input_error
        failures = [
            Problem(
                RuleId.EXPECTATION,
                f"Expected: {check.expected}\nActual: {check.actual}",
                check.file,
                check.line,
            )
            for check in self.run_result.failures
        ]
        return [*([input_error] if input_error else []), *failures, *self.findings]

    def as_data(self) -> json_data.JsonData:
        input_error = self.run_result.input_error
        return {
            "path": self.path,
            "ok": self.run_result.ok,
            "slurm": self.slurm,
            "lua": self.lua,
            "seed": self.seed,
            "expectations": self.run_result.checked,
            "failures": [json_data.expectation_to_json(check) for check in self.run_result.failures],
            "error": input_error and json_data.problem_to_json(input_error),
            "findings": [json_data.problem_to_json(problem) for problem in self.findings],
            "trace": self.trace,
        }


def junit_report(results: Iterable[ScenarioResult]) -> bytes:
    """Return JUnit XML with a test suite for each folder, and a test case for each result."""
    from xml.etree import ElementTree

    from junitparser import Error, Failure, JUnitXml, TestCase, TestSuite

    suites: dict[Path, TestSuite] = {}
    for result in results:
        folder, run_result = one_line(os.fspath(result.path.parent)), result.run_result
        release = f"Slurm {result.slurm}, " if result.slurm_chosen else ""
        name = one_line(result.path.name) + (f" [{release}Lua {result.lua}]" if result.lua else "")
        case = TestCase(name, folder, round(result.real_seconds, 3))
        if not run_result.ok:
            outcome_class = Error if run_result.input_error else Failure
            outcome = outcome_class(one_line(str(run_result.input_error or run_result)))
            outcome.text = escape_controls(
                "\n".join(
                    f"{check.file}:{check.line}\nexpected: {check.expected}\nactual: {check.actual}\n"
                    for check in run_result.failures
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
    root = ElementTree.fromstring(report.tostring())  # type: ignore[no-untyped-call]
    del root.attrib["skipped"]  # Jenkins's schema allows this attribute only on a test suite.
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
