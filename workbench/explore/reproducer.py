"""Turns a failing trial into a trace and a regression scenario that fails until the script is fixed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from workbench.authoring.scenario_from_run import timed_actions
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.oracle import ALWAYS_RULES, Oracle
from workbench.explore.trial import FailureSignature, Trial
from workbench.project.project_settings import read_project_settings
from workbench.project.scenario import scenario as steps
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.scenario import Scenario, ScenarioStep
from workbench.project.scenario.writer import write_scenario
from workbench.trace.events import ExpectationChecked
from workbench.trace.model import Setup, Trace
from workbench.util.problems import Problem


class Reproducer(NamedTuple):
    """The trace of a failure, its finding, and the scenario that reproduces it."""

    trace: Trace
    problem: Problem
    scenario: Scenario


def build_reproducer(setup: Setup, trial: Trial, signature: FailureSignature, name: str) -> Reproducer | None:
    """Run the trial again. Return None if it passes, for example because a real shell command differs."""
    setup = trial.seeded(setup)
    scenario = pinned_scenario(RunPlan(setup))
    with SupervisedRunner() as runner:
        trace = runner.run(setup, trial.journal)
        oracle = Oracle.of(trace)
        problem = oracle.violations(trace.findings).get(signature)
        if problem is None:
            return None
        failed_lines = {check.line for check in oracle.all(ExpectationChecked) if not check.ok}
        scenario = structs.replace(scenario, steps=tuple(action_steps(scenario.steps, failed_lines)))
        # Without the expectations that the fault breaks anyway, a replay shows whether a fix works.
        file = name + SCENARIO_SUFFIX
        unchecked = structs.replace(setup, files=setup.files | {file: write_scenario(scenario).encode()})
        rerun = runner.run(structs.replace(unchecked, scenario=file), trial.journal)
    if any((finding.rule, finding.message) == (problem.rule, problem.message) for finding in rerun.findings):
        trace = rerun
    if signature.rule not in ALWAYS_RULES:
        expectation = steps.ExpectFinding(steps.FindingPattern(signature.rule, count=0))
        scenario = structs.replace(scenario, steps=(*scenario.steps, steps.UntilIdleStep(True), expectation))
    actions = (structs.replace(action, step=action.step or None) for action in timed_actions(trial.journal))
    timed = tuple(sorted((*scenario.actions, *actions), key=lambda action: action.at))
    return Reproducer(trace, problem, structs.replace(scenario, actions=timed))


def pinned_scenario(plan: RunPlan) -> Scenario:
    """Return the plan's scenario with the seed and the versions that the plan runs with."""
    setup = plan.setup
    return structs.replace(
        plan.scenario,
        seed=setup.seed or None,
        slurm=setup.slurm if setup.slurm_chosen else None,
        lua=None if setup.lua == "5.4" and not read_project_settings(setup.files).lua else setup.lua,
    )


def action_steps(old_steps: Sequence[ScenarioStep], failed_lines: set[int]) -> Iterator[ScenarioStep]:
    """Yield the steps that act or wait, without their expectations."""
    for step in old_steps:
        if isinstance(step, steps.CommandStep):
            yield steps.CommandStep(step.run, step.user, "any", background=step.background)
        elif isinstance(step, steps.UntilStep) and step.line in failed_lines:
            yield steps.SleepStep(step.until.within)
        elif isinstance(step, steps.ActionStep):
            yield step
