"""A replay ignores the workbench's own wording, and nothing that Slurm or the script did."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.cli.support import PRERUN, project, workbench
from tests.support import simulate_project
from workbench.reports.replay_comparison import compare_findings, compare_replay
from workbench.trace import events as ev
from workbench.trace.file import read_trace, write_trace
from workbench.trace.journal import FileEffect
from workbench.trace.model import REVISION, Setup, Trace, TraceHeader
from workbench.trace.redaction.text_fields import rewrite_texts
from workbench.util.problems import Problem, RuleId

TRACES = Path(__file__).parents[1] / "trace"
FAILURES = TRACES / "released" / "failures.slwtrace"
PROBLEM = Problem(RuleId.NOT_MODELLED, "It is not simulated.", "slurm.conf", 3)


def trace_of(*events, revision=REVISION, script="", findings=()):
    header = TraceHeader(Setup("", {"hres.lua": script.encode()}, ""), (), "", "", revision=revision)
    return Trace(header, list(events), list(findings))


def ended(message, kind="error"):
    return ev.CallEnded(1, "error", -1, failure=ev.LuaFailure(message, kind=kind))


def observed(what, detail):
    return ev.Observed(what, "name", state=1, detail=detail)


@pytest.mark.parametrize(
    "path", sorted(set(TRACES.rglob("*.slwtrace")) - {FAILURES}), ids=lambda path: path.name
)
def test_a_released_trace_replays(path):
    done = workbench("trace", "replay", path, "--json")
    assert (done.returncode, json.loads(done.stdout)["difference"]) == (0, None)


def test_a_released_trace_with_os_exit_replays_until_slurmctld_exits():
    """The release that wrote this trace let slurmctld survive `os.exit`, which a real one does not."""
    difference = json.loads(workbench("trace", "replay", FAILURES, "--json").stdout)["difference"]
    assert "os.exit(3)" in difference["recorded"]
    assert difference["replayed"].endswith("slurm_job_submit on head: killed")


@pytest.mark.parametrize(
    ("old", "is_ignored"),
    [
        ("the workbench allows a Lua state", True),  # Also quoted in the log and by sbatch.
        ("which ends the process that runs it", True),
        ("there is no license or resource", True),
        ("The workbench has no command", True),
        ("the run began", True),
        ("exits with", True),
        ("the script's own error", False),
        ("Invalid license specification", False),
        ("Batch job submission failed", False),
    ],
)
def test_only_the_workbenchs_wording_may_change_in_a_released_trace(old, is_ignored):
    recorded = read_trace(FAILURES)
    reworded = rewrite_texts(
        recorded, lambda text: text.replace(old, "other words") if type(text) is str else text
    )
    assert reworded.events != recorded.events
    assert (compare_replay(recorded, reworded).first_difference is None) == is_ignored


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        (ended("a"), ended("b"), ("failure", "message")),
        (ended("a", "limit"), ended("a", "exit"), ("failure", "kind")),
        (observed("global-read", "1"), observed("global-read", "2"), ("detail",)),
        (ev.ProblemFound(PROBLEM), ev.ProblemFound(replace(PROBLEM, line=4)), ("problem", "line")),
        (ev.ExpectationChecked("s", 1, True, "a"), ev.ExpectationChecked("s", 1, False, "b"), ("ok",)),
        (
            ev.JobRequeued(1, ev.Cause("a", call=1), True),
            ev.JobRequeued(1, ev.Cause("b", call=2), True),
            ("cause", "call"),
        ),
    ],
)
def test_a_fact_next_to_explanatory_text_is_compared(before, after, path):
    mismatch = compare_replay(trace_of(before), trace_of(after)).first_difference
    assert [field.path for field in mismatch.fields] == [path]


def test_output_is_compared_even_if_an_expectation_repeats_it():
    def run(output):
        return trace_of(ev.CommandEnded(1, 0, output), ev.ExpectationChecked("s", 1, False, "c", output))

    assert compare_replay(run("a"), run("b")).first_difference.position == 0


def test_a_missing_or_extra_event_is_a_difference():
    assert compare_replay(trace_of(ended("a")), trace_of()).first_difference.replayed is None
    assert compare_replay(trace_of(), trace_of(ended("a"))).first_difference.recorded is None


@pytest.mark.parametrize(("revision", "is_ignored"), [(0, True), (1, False)])
def test_a_newer_field_is_ignored_only_if_the_trace_could_not_have_it(revision, is_ignored):
    recorded = trace_of(ev.FileChanged("head", FileEffect("/a", "file")), revision=revision)
    replayed = trace_of(ev.FileChanged("head", FileEffect("/a", "file", group="slurm")))
    assert (compare_replay(recorded, replayed).first_difference is None) == is_ignored


@pytest.fixture
def trace_with_changed_stack(tmp_path):
    trace = read_trace(FAILURES)
    position, call = next(pair for pair in enumerate(trace.events) if isinstance(pair[1], ev.CallEnded))
    stack = (replace(call.stack[0], text="7"), ev.Value("number", "12", "extra"))
    trace.events[position] = replace(call, stack=stack)
    write_trace(tmp_path / "trace", trace)
    return tmp_path / "trace"


def test_json_lists_a_difference_under_the_events_top_level_field(trace_with_changed_stack):
    difference = json.loads(workbench("trace", "replay", trace_with_changed_stack, "--json").stdout)[
        "difference"
    ]
    assert list(difference) == ["event", "recorded", "replayed", "fields"]
    assert difference["fields"] == {"stack": ["code = 7, extra = 12", "code = 0.0"]}


def test_json_shows_a_difference_in_line_coverage_without_python_syntax(tmp_path):
    trace = read_trace(TRACES / "version-1.slwtrace")
    assert isinstance(trace.events[-1], ev.LinesCovered)
    trace.events[-1] = replace(trace.events[-1], hits={1: 2, 3: 0})
    write_trace(tmp_path / "trace", trace)
    difference = json.loads(workbench("trace", "replay", tmp_path / "trace", "--json").stdout)["difference"]
    assert difference["fields"]["hits"][0] == "1: 2, 3: 0"


def test_a_difference_is_shown_by_field_and_without_python_syntax(trace_with_changed_stack):
    output = workbench("trace", "replay", trace_with_changed_stack).stdout
    assert 'The field stack[1].text was "7" in the trace and is "0.0" in the replay.' in output
    assert "The field stack[2] was extra = 12 in the trace and is none in the replay." in output
    assert "Value(" not in output


def test_a_difference_at_the_end_of_a_long_value_is_visible(tmp_path):
    trace = simulate_project(project(**{PRERUN: 'return 0, ("x"):rep(1000) .. "new"'}))
    trace.events = rewrite_texts(
        trace.events, lambda text: text.replace(b"xnew", b"xold") if type(text) is bytes else text
    )
    write_trace(tmp_path / "trace", trace)
    output = workbench("trace", "replay", tmp_path / "trace").stdout
    assert re.search(r'was "x+…x+old" in the trace and is "x+…x+new" in the replay', output)


def test_reworded_findings_are_paired_by_the_text_of_their_line():
    fixed, kept = (Problem(RuleId.UNKNOWN_NAME, f"Old text {line}.", "hres.lua", line) for line in (1, 2))
    again = replace(kept, message="New text.", line=1)
    change = compare_findings(
        trace_of(script="a()\nb()", findings=[fixed, kept]), trace_of(script="b()", findings=[again])
    )
    assert (change.gone, change.remaining, change.new) == ([fixed], [again], [])
