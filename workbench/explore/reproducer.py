"""A failing trial as a trace that replays, and as a scenario that fails until the script is fixed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from workbench.authoring.scenario_from_run import timed_actions
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.oracle import ALWAYS_RULES, Oracle
from workbench.explore.trial import FailureSignature, Trial
from workbench.project.scenario import scenario as steps
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.scenario import Scenario, ScenarioStep
from workbench.project.scenario.writer import write_scenario
from workbench.trace.events import ExpectationChecked
from workbench.trace.model import Setup, Trace
from workbench.util.problems import Problem


class Reproducer(NamedTuple):
    trace: Trace
    problem: Problem
    scenario: Scenario


def build_reproducer(setup: Setup, trial: Trial, cause: FailureSignature, name: str) -> Reproducer | None:
    """None if the run does not fail again, as when a real shell command answers otherwise."""
    setup = trial.seeded(setup)
    scenario = RunPlan(setup).scenario
    with SupervisedRunner() as watchdog:
        trace = watchdog.run(setup, trial.journal)
        evidence = Oracle.of(trace)
        problem = evidence.violations(trace.findings).get(cause)
        if problem is None:
            return None
        unmet = {it.line for it in evidence.all(ExpectationChecked) if not it.ok}
        scenario = structs.replace(
            scenario,
            seed=setup.seed or None,
            lua=None if setup.lua == "5.4" else setup.lua,
            steps=tuple(_action_steps(scenario.steps, unmet)),
        )
        # With no expectation that the fault was bound to break, a replay can tell whether a fix works.
        file = name + SCENARIO_SUFFIX
        bare = structs.replace(setup, files=setup.files | {file: write_scenario(scenario).encode()})
        again = watchdog.run(structs.replace(bare, scenario=file), trial.journal)
    if any((it.rule, it.message) == (problem.rule, problem.message) for it in again.findings):
        trace = again
    if cause.rule not in ALWAYS_RULES:
        demand = steps.ExpectFinding(steps.FindingPattern(cause.rule, count=0))
        scenario = structs.replace(scenario, steps=(*scenario.steps, steps.UntilIdleStep(True), demand))
    actions = (structs.replace(it, step=it.step or None) for it in timed_actions(trial.journal))
    timed = tuple(sorted((*scenario.actions, *actions), key=lambda it: it.at))
    return Reproducer(trace, problem, structs.replace(scenario, actions=timed))


def _action_steps(old: Sequence[ScenarioStep], unmet: set[int]) -> Iterator[ScenarioStep]:
    """The steps that act or wait, without their expectations."""
    for step in old:
        if isinstance(step, steps.CommandStep):
            yield steps.CommandStep(step.run, step.user, "any", background=step.background)
        elif isinstance(step, steps.UntilStep) and step.line in unmet:
            yield steps.SleepStep(step.until.within)
        elif isinstance(step, steps.ActionStep):
            yield step
