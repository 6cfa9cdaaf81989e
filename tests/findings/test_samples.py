"""The hres samples and the template give exactly the findings that they are meant to."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.findings.scripts import lint_hres, places
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS
from workbench.trace import journal
from workbench.util.bundled import SAMPLES

TEMPLATE = next(kind.template for kind in KINDS if kind.declaration.kind == "hres")
CORRECT = [SAMPLES / "device-reservation", SAMPLES / "power-budget", TEMPLATE]
BUGGY = SAMPLES / "find-the-bugs"


@pytest.mark.parametrize("lua", ["5.1", "5.3", "5.4"])
@pytest.mark.parametrize("folder", CORRECT, ids=lambda path: path.name)
def test_lint_finds_nothing_in_a_correct_sample(folder, lua):
    assert lint_hres((folder / "hres.lua").read_text(), lua) == []


def test_the_buggy_sample_has_the_bugs_that_its_answers_list():
    rows = re.findall(r"^\| (\d+) \| `([\w-]+)`", (BUGGY / "README.md").read_text(), re.MULTILINE)
    cancel = journal.JournalEntry(0, 5_000_000, journal.RunCommand("scancel 1"))
    findings = simulate(open_path(BUGGY), journal=[cancel]).findings
    assert set(places(findings)) == {(rule, int(line)) for line, rule in rows}


FAULTS = st.one_of(
    st.builds("{} {}".format, st.sampled_from(["scancel", "scontrol requeue"]), st.integers(1, 5)).map(
        lambda line: journal.RunCommand(line, "root")
    ),
    st.builds(journal.RestartController, st.booleans()),
    st.builds(journal.FailNode, st.sampled_from(["n1", "n2", "n3", "n4"])),
    st.sampled_from([journal.InjectCommandFault(fails=True), journal.InjectCommandFault(slowdown=100)]),
)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 600), FAULTS), min_size=2, max_size=2))
def test_no_two_faults_make_the_first_sample_leak(faults):
    entries = [
        journal.JournalEntry(0, tenths * 100_000, fault)
        for tenths, fault in sorted(faults, key=lambda pair: pair[0])
    ]
    trace = simulate(open_path(CORRECT[0]), journal=entries, settle=True)
    assert {problem.rule for problem in trace.findings} <= {"timeout", "controller-stall", "payload-dropped"}
