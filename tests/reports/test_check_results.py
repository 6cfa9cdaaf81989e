"""The JUnit report uses only what Jenkins's xUnit plugin accepts."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from workbench.reports.check_results import ScenarioResult, junit_report
from workbench.reports.run_result import RunResult
from workbench.trace.events import ExpectationChecked, RunEnded
from workbench.util.problems import Problem, RuleId

COUNTS = {"name", "tests", "failures", "errors"}
# For each element, these are its required attributes, its optional attributes and its possible children.
ACCEPTED = {
    "testsuites": (set(), COUNTS | {"time"}, {"testsuite"}),
    "testsuite": (COUNTS, {"time", "skipped"}, {"testcase"}),
    "testcase": ({"name"}, {"classname", "time"}, {"failure", "error", "system-out"}),
    "failure": (set(), {"message", "type"}, set()),
    "error": (set(), {"message", "type"}, set()),
    "system-out": (set(), set(), set()),
}
PROBLEM = Problem(RuleId.BAD_INPUT, "A <bad> \x1b value.", "slurm.conf", 1)
FAILURE = ExpectationChecked("s", 1, False, "a", "\0")
RESULTS = [
    ScenarioResult(Path("a/passes"), RunResult(1, [], None, RunEnded("idle")), "5.4", real_seconds=0.1),
    ScenarioResult(Path("a/fails"), RunResult(1, [FAILURE], None, None), "5.4", 0, [PROBLEM], 0.2, Path("t")),
    ScenarioResult(Path("b/invalid"), RunResult(0, [], PROBLEM, None), real_seconds=1234.56789),
]


@pytest.mark.parametrize("results", [RESULTS, []], ids=["every result", "empty"])
def test_jenkins_accepts_every_element_and_attribute(results):
    root = ElementTree.fromstring(junit_report(results))
    assert (root.tag, root.get("tests")) == ("testsuites", str(len(results)))
    for element in root.iter():
        required, optional, children = ACCEPTED[element.tag]
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+(\.\d{1,3})?", element.get("time", "0"))
