import pytest

from tests.engine.debugged_run import SCENARIO, SCRIPT, by_hand
from tests.engine.projects import hres_setup, project
from tests.support import events_of, failures, log_of, simulate_project
from workbench.authoring.scenario_from_run import scenario_from_run
from workbench.project.scenario.scenario import read_scenario
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.worker import protocol


@pytest.mark.parametrize("seed", [0, 5])
def test_a_saved_session_passes_and_detects_a_change_of_the_script(engine, seed):
    setup = hres_setup(SCRIPT, SCENARIO + "  - log_count: {attached: 2}\n", seed=seed)
    trace = by_hand(engine, setup)
    assert failures(trace)
    text = engine.ask(protocol.WriteScenario, setup, tuple(trace.journal()), "By hand").text
    saved = simulate_project(project(SCRIPT, text), settle=False)
    assert not failures(saved)
    assert log_of(saved) == log_of(trace)
    scenario = read_scenario("saved", text.encode())
    assert (scenario.title, len(scenario.actions)) == ("By hand", 3)
    assert "Submitted batch job 3" in text
    assert len(events_of(saved, ev.ExpectationChecked)) > 10
    assert failures(simulate_project(project(SCRIPT.replace("== 2", "== 3"), text), settle=False))


def test_a_saved_scenario_says_that_it_uses_an_edited_script_from_the_start():
    setup = hres_setup(SCRIPT, SCENARIO)
    edited = setup.files["hres.lua"].replace(b"job.job_id == 2", b"false")
    text = scenario_from_run(
        setup, [journal.JournalEntry(0, 5_000_000, journal.SaveFile("hres.lua", edited))], "Edited"
    )
    assert text.startswith("# hres.lua was edited during the run.")
    assert "currently fails" not in text
    assert not failures(
        simulate_project(setup.files | {"hres.lua": edited, setup.scenario: text}, settle=False)
    )


def test_a_saved_scenario_says_which_rule_makes_it_fail():
    rule = "always:\n  - balanced: {open: 'attached (.+)', close: 'detached (.+)'}\n"
    text = scenario_from_run(hres_setup(SCRIPT, rule + SCENARIO), [], "Leaky")
    assert text.startswith(
        '# This scenario currently fails. Expected each log line that matches "attached (.+)" to be followed'
    )
    assert len(failures(simulate_project(project(SCRIPT, text)))) == 1
