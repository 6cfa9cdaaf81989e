"""The traces in `released/` were recorded by the first release. They must never be recorded again."""

from pathlib import Path

import pytest
from msgspec import structs

from tests.support import events_of
from workbench.engine.loading.plan import analyse_trace
from workbench.reports.run_result import evaluate_run
from workbench.trace import events as ev
from workbench.trace.file import read_trace, write_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import REVISION, Setup, Trace, TraceHeader
from workbench.util.problems import Problem, RuleId

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def failures():
    return read_trace(RELEASED / "failures.slwtrace")


def test_failures_and_hangs_get_their_kind(failures):
    kinds = [ended.failure.kind for ended in events_of(failures, ev.CallEnded) if ended.failure]
    assert kinds == ["exit", "limit", "error"]
    assert [event.line_limit for event in events_of(failures, ev.Observed) if event.what == "hang"] == [True]


def test_the_workbenchs_log_lines_get_their_note(failures):
    notes = [line.note for line in events_of(failures, ev.Logged) if line.note]
    assert notes == ["there is no license or resource missing"]


def test_a_missing_command_becomes_the_subject_of_its_finding(failures):
    assert [problem.subject for problem in failures.findings if problem.subject] == ["quota-check"]


def test_hooks_get_their_flags(failures):
    hooks = {(kind.kind, hook.client_side) for kind in failures.header.declarations for hook in kind.hooks}
    assert hooks == {("cli_filter", True), ("job_submit", False)}
    (hres,) = read_trace(RELEASED.parent / "version-1.slwtrace").header.declarations
    assert [hook.name for hook in hres.hooks if hook.periodic] == ["hres_maintenance"]


def test_a_released_trace_gives_the_findings_that_it_recorded(failures):
    def places(problems):
        return [(problem.rule, problem.file, problem.line) for problem in problems]

    findings = [problem for problem in analyse_trace(failures) if problem.rule != "release-dependent"]
    assert places(findings) == places(failures.findings)


def test_a_rejected_configuration_still_gives_exit_status_2():
    trace = read_trace(RELEASED / "bad-conf.slwtrace")
    result = evaluate_run(TraceIndex.of(trace), trace.findings)
    assert (result.status, result.input_error.file, result.input_error.line) == (2, "slurm.conf", 2)


def test_a_released_trace_keeps_its_revision_when_it_is_saved_again(failures, tmp_path):
    write_trace(tmp_path / "copy", failures)
    assert failures.header.revision == 0
    assert read_trace(tmp_path / "copy") == failures


def test_a_current_trace_is_not_upgraded(tmp_path):
    line = ev.Logged("head", "slurmctld", "info", "(workbench) written by a script")
    write_trace(tmp_path / "trace", Trace(TraceHeader(Setup("", {}, ""), (), "", ""), [line]))
    trace = read_trace(tmp_path / "trace")
    assert (trace.header.revision, trace.events) == (REVISION, [line])


def test_a_trace_with_an_unknown_rule_opens(failures, tmp_path):
    problem = Problem("from-a-later-release", "Something is wrong.")
    assert problem.rule not in list(RuleId)
    write_trace(
        tmp_path / "trace", structs.replace(failures, events=[ev.ProblemFound(problem)], findings=[problem])
    )
    assert read_trace(tmp_path / "trace").findings == [problem]
