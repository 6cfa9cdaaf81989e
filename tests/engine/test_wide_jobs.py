"""Wide jobs and long waits run to their end, and need few Lua states."""

from itertools import accumulate

import pytest

from tests.engine.projects import project
from tests.support import events_of, failures, log_of, simulate_project
from workbench.engine import run_limits
from workbench.lua.scripts import untimed_states
from workbench.trace.events import CallEnded, StateClosed, StateOpened, StepChanged

CONF = "SelectTypeParameters=CR_CPU\nNodeName=n[1-40] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n"
RESOURCES = """\
- resource: q
  mode: MODE_2
  plugin: {type: hres/lua, maintenance_cycle: %d, config: [{name: path, value: /etc/slurm/hres.lua}]}
  layers: [{layer_name: all, nodes: ["n[1-40]"], count: 1}]
"""
SUBMIT = "steps:\n  - run: sbatch -N40 --ntasks-per-node=2 -L q:1 --wrap 'srun sleep 50'\n"


def run(scenario, lua="", maintenance_s=0):
    files = {"slurm.conf": CONF, "resources.yaml": RESOURCES % maintenance_s}
    return simulate_project(project(lua, scenario) | files)


def test_few_states_are_open_while_all_tasks_call_their_hooks(monkeypatch):
    expected_calls = len(events_of(run(SUBMIT), CallEnded))
    monkeypatch.setattr(untimed_states, "MAX_OVERLAPPING_STATES", 8)
    trace = run(SUBMIT)
    changes = [
        1 if type(event) is StateOpened else -1 for event in events_of(trace, StateOpened | StateClosed)
    ]
    assert (max(accumulate(changes)), len(events_of(trace, CallEnded))) == (9, expected_calls)


def test_hooks_that_wait_still_overlap_when_many_states_are_open(monkeypatch):
    monkeypatch.setattr(untimed_states, "MAX_OVERLAPPING_STATES", 8)
    trace = run(SUBMIT, "function hres_node_user_task_prolog() os.execute('sleep 100') return 0 end")
    assert 250 <= trace.events[-1].time_us / 1e6 < 260  # The batch script's prolog also waits.


def test_cancelling_a_wide_step_ends_its_sleeping_tasks_at_once():
    trace = run(SUBMIT + "  - sleep: 10\n  - run: scancel 1\n")
    ended = [event for event in events_of(trace, StepChanged) if event.job_step == "0"][-1]
    assert (ended.state, ended.time_us < 12e6) == ("CANCELLED", True)


@pytest.mark.parametrize(("seconds", "maintenance_s"), [(20_000, 60), (5 * 86_400, 0)])
def test_maintenance_and_new_days_count_as_progress(monkeypatch, seconds, maintenance_s):
    monkeypatch.setattr(run_limits, "MAX_WORK", 4_000)
    assert failures(run(f"steps:\n  - sleep: {seconds}\n", maintenance_s=maintenance_s)) == []


def test_nodes_see_all_of_many_layers_and_the_payload_of_the_prerun():
    layers = ", ".join(f"{{layer_name: l{n}, nodes: [n{n}], count: 1}}" for n in range(1, 41))
    resources = f"{(RESOURCES % 0).partition('  layers')[0]}  layers: [{layers}]\n"
    lua = """
        function hres_controller_job_prerun(_, _, prep) return 0, "r-" .. #prep.layers end
        function hres_node_job_prolog(prep)
            slurm.log_info("%s %s", prep.payload, prep.layers[40].nodes)
            return 0
        end
    """
    trace = simulate_project(project(lua, SUBMIT) | {"slurm.conf": CONF, "resources.yaml": resources})
    assert log_of(trace).count("lua: r-40 n40") == 40
