"""The states of the run loop, and what a run still knows once it has freed its events."""

from itertools import groupby

import pytest

from tests.engine.projects import CONF, ONE_JOB, hres_setup, project
from tests.support import events_of, failures, simulate_project
from workbench.engine import run_limits
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import RunState, Simulation, simulate
from workbench.trace import events as ev
from workbench.trace import journal

LUA_ERROR = "function hres_node_job_epilog() return undefined.field end"


class StateRecorder:
    """Records the state of a run at each visit. `actions` maps states to an action to perform there."""

    alarm_step = 0

    def __init__(self, simulation, actions):
        self.simulation, self.actions, self.seen = simulation, dict(actions), []

    def visit(self):
        state, sim = self.simulation.state, self.simulation.sim
        self.seen.append(state)
        action = self.actions.pop(state, None)
        return action and journal.JournalEntry(sim.step, sim.now_us, action)


def states_of(actions=(), **options):
    simulation = Simulation(RunPlan(hres_setup()), options=RunOptions(**options))
    recorder = StateRecorder(simulation, actions)
    simulation.run(recorder)
    states = [state.name for state, _ in groupby([*recorder.seen, simulation.state])]
    simulation.close()
    return states


def test_a_plain_run_finishes():
    assert states_of() == ["RUNNING", "FINISHED"]


def test_an_action_continues_a_finished_run():
    states = states_of({RunState.FINISHED: journal.RunCommand("squeue")})
    assert states == ["RUNNING", "FINISHED", "AFTER_ACTION", "RUNNING", "FINISHED"]


def test_a_held_thread_blocks_the_run_which_finishes_if_nothing_releases_it():
    states = states_of({RunState.RUNNING: journal.HoldThread("scenario", held=True)})
    assert states == ["RUNNING", "AFTER_ACTION", "BLOCKED", "FINISHED"]


def test_a_run_stops_after_its_last_step():
    assert states_of(last_step=5) == ["RUNNING", "STOPPED"]


def test_no_action_continues_a_run_that_exceeded_a_limit(monkeypatch):
    monkeypatch.setattr(run_limits, "MAX_EVENTS", 10)
    assert states_of({RunState.STOPPED: journal.RunCommand("squeue")}) == ["RUNNING", "STOPPED"]


class EventReleaser:
    """Frees all events at each visit, after it has copied them as a reader would."""

    alarm_step = 0

    def __init__(self, simulation):
        self.simulation, self.events = simulation, []

    def visit(self):
        self.events += self.simulation.sim.events[len(self.events) :]
        self.simulation.release_events(len(self.events))


def test_expectations_and_findings_do_not_need_the_freed_events():
    steps = "  - until_idle: true\n  - expect_call: {hook: hres_node_job_epilog, outcome: error, count: 1}\n"
    setup = hres_setup(LUA_ERROR, ONE_JOB + steps + "  - expect_finding: {rule: lua-error}\n")
    simulation, direct = Simulation(RunPlan(setup)), simulate(setup)
    reader = EventReleaser(simulation)
    simulation.run(reader)
    assert failures(direct) == []
    assert (reader.events, simulation.findings()) == (direct.events, direct.findings)
    assert {type(event) for event in simulation.sim.events} == {ev.Event}
    with_arguments = {call.id for call in simulation.history.calls.values() if call.arguments}
    assert len(with_arguments) < len(simulation.history.calls) / 2
    simulation.close()


@pytest.mark.parametrize(("outcome", "passes"), [("failed", True), ("ok", False)])
def test_a_call_can_be_expected_of_a_plugin_that_an_edit_enables(outcome, passes):
    scenario = (
        "steps:\n  - sleep: 5\n  - restart: slurmctld\n  - run: sbatch job.sh\n    exit: 1\n"
        f"  - expect_call: {{hook: slurm_job_submit, outcome: {outcome}}}\n"
    )
    script = "function slurm_job_submit() return slurm.ERROR end function slurm_job_modify() return 0 end"
    edit = journal.SaveFile("slurm.conf", f"{CONF}JobSubmitPlugins=lua\n".encode())
    files = project(scenario=scenario, **{"job_submit.lua": script})
    trace = simulate_project(files, journal=[journal.JournalEntry(0, 1_000_000, edit)])
    assert [declaration.kind for declaration in trace.header.declarations] == ["hres"]
    assert "slurm_job_submit" in {call.hook for call in events_of(trace, ev.CallStarted)}
    assert (not failures(trace)) == passes


@pytest.mark.parametrize(("node", "skipped"), [("n1", False), ("n99", True)])
def test_a_node_can_be_told_to_fail_before_the_cluster_has_started(node, skipped):
    failure = journal.JournalEntry(step=0, time_us=0, action=journal.FailNode(node))
    trace = simulate(hres_setup(scenario="steps:\n  - sleep: 1\n"), journal=[failure])
    down = [event.node for event in events_of(trace, ev.NodeChanged) if event.state == "down"]
    assert down == ([] if skipped else [node])
    assert [problem.rule for problem in trace.findings] == (["action-skipped"] if skipped else [])
