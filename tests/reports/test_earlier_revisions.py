"""A replay of an earlier release's trace compares what the script did, and not the tables it was given."""

import pytest

from tests.reports.test_replay_comparison import PROBLEM, ended, trace_of
from workbench.reports.replay_comparison import compare_replay
from workbench.trace import events as ev

NOTE = ev.ProblemFound(PROBLEM)


def call_with(kind, text):
    return ev.CallStarted(1, "job_submit", "hook", "head", "rpc", "slurm", 1, (ev.Value(kind, text),))


def failed_with_local(kind, text):
    frame = ev.Frame("hook", None, (ev.Value(kind, text, "job"),))
    return ev.CallEnded(1, "error", -1, failure=ev.LuaFailure("boom", frames=(frame,)))


def shown(origin, line, output):
    return [ev.CommandStarted(1, line, "head", "alice", origin), ev.CommandEnded(1, 0, output)]


def changed(state, reason):
    return ev.JobChanged(1, state, ev.Cause("why"), reason)


def reviewed(got, left):
    return ev.RequestReviewed(1, None, True, (ev.FieldReview("min_cpus", "", got, left),))


@pytest.mark.parametrize("revision", [0, 1])
@pytest.mark.parametrize(
    ("recorded", "replayed", "is_correction"),
    [
        ([call_with("table", "{a = 1}")], [call_with("table", "{a = 2}")], True),
        ([call_with("number", "1")], [call_with("number", "2")], False),
        ([failed_with_local("table", "{a = 1}")], [failed_with_local("table", "{}")], True),
        ([failed_with_local("string", "a")], [failed_with_local("string", "b")], False),
        ([reviewed("1", "1")], [reviewed("2", "2")], True),
        ([reviewed("1", "4")], [reviewed("2", "4")], True),
        ([reviewed("1", "4")], [reviewed("1", "8")], False),
        ([reviewed("1", "4")], [reviewed("1", "1")], False),
        (shown("console", "scontrol show job 1", "a"), shown("console", "scontrol show job 1", "b"), True),
        (shown("script", "scontrol show job 1", "a"), shown("script", "scontrol show job 1", "b"), False),
        (shown("console", "sbatch job.sh", "a"), shown("console", "sbatch job.sh", "b"), False),
        ([changed("CANCELLED", "None")], [changed("CANCELLED", "Licenses")], True),
        ([changed("PENDING", "None")], [changed("PENDING", "Licenses")], False),
        ([NOTE, NOTE, ended("a")], [ended("a"), NOTE], True),
        ([ev.StateClosed(1), ended("a")], [ended("a"), ev.StateClosed(1)], True),
        ([NOTE, ended("a")], [NOTE], False),
    ],
)
def test_only_an_earlier_release_may_have_other_inputs_and_findings(
    recorded, replayed, is_correction, revision
):
    comparison = compare_replay(trace_of(*recorded, revision=revision), trace_of(*replayed))
    assert (comparison.first_difference is None) == (is_correction and revision == 0)


def test_a_difference_has_its_position_in_the_whole_trace():
    recorded = trace_of(NOTE, NOTE, ended("a"), revision=0)
    assert compare_replay(recorded, trace_of(NOTE, ended("b"))).first_difference.position == 2


def test_calls_with_corrected_arguments_are_counted():
    recorded = trace_of(call_with("table", "{a = 1}"), revision=0)
    assert compare_replay(recorded, trace_of(call_with("table", "{a = 2}"))).corrected_calls == 1
    assert compare_replay(recorded, trace_of(*recorded.events)).corrected_calls == 0
