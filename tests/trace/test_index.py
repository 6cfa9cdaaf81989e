import pytest

from tests.cli.support import PRERUN, project, script
from tests.support import simulate_project
from tests.trace.sample import sample_path
from workbench.trace import events as ev
from workbench.trace.file import read_trace
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW


@pytest.fixture(scope="module")
def trace():
    return read_trace(sample_path(1))


def state_at(index, upto):
    return (
        [call.id for call in index.running(upto)],
        [call.outcome_at(upto) for call in index.call_list[: index.calls_started(upto)]],
        [job.history.at(upto) for job in index.jobs.values() if job.position <= upto],
        {key: dict(layer.holders(upto)) for key, layer in index.layers.items() if layer.history.at(upto)},
    )


def test_an_earlier_position_gives_the_state_at_that_time(trace, monkeypatch):
    monkeypatch.setattr("workbench.trace.index._CHECKPOINT_EVERY", 4)
    whole, growing = TraceIndex.of(trace), TraceIndex(trace.header)
    for position, event in enumerate(trace.events):
        growing.extend([event])
        assert state_at(whole, position) == state_at(growing, NOW)


def test_a_late_result_is_dropped_only_from_then_on(trace):
    [call] = [call for call in TraceIndex.of(trace).call_list if call.dropped]
    moments = (call.position, call.end_position, call.drop_position)
    assert [call.outcome_at(moment) for moment in moments] == [None, "ok", "dropped"]


def test_a_call_has_its_own_log_commands_and_source():
    job = "  - run: sbatch --resources=qpu:1 job.sh\n  - sleep: 10\n"
    files = project(f"steps:\n{job}  - copy: {{from: new.lua, to: hres.lua}}\n{job}")
    files["new.lua"] = script(**{PRERUN: 'slurm.log_info("new") os.execute("true") return 0'})
    index = TraceIndex.of(simulate_project(files))
    old, new = (call for call in index.call_list if call.started.hook == PRERUN)
    assert [index.source_of(call, "hres.lua").decode() for call in (old, new)] == [script(), files["new.lua"]]
    assert [line.text for line in index.effects(new, ev.Logged)] == ["lua: new"]
    (started,) = index.effects(new, ev.CommandStarted)
    assert (started.line, index.commands[started.command].ended.status) == ("true", 0)
    assert index.effects(old, ev.CommandStarted) == []
