"""Plays trials one after the other, in a process that may die of one."""

import re
from copy import copy
from random import Random
from typing import Any

from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import Simulation
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, Heartbeat, RunReporter
from workbench.explore.fault_points import all_fault_points, sample_fault_points
from workbench.explore.injection_sites import find_sites
from workbench.explore.oracle import Oracle
from workbench.explore.trial import FaultKind, FaultPoint, Trial, TrialRequest, TrialResult
from workbench.project.scenario.scenario import Balanced
from workbench.worker.framing import Channel
from workbench.worker.process import set_cpu_limit

TRIAL_OPTIONS = RunOptions(expectations=False, coverage=True)
_MAX_PAUSES = 2


class _StallGuard(RunReporter):
    """Has the kernel end a run that stalls, and sends no events."""

    def flush(self) -> None:
        return


def serve(plan: RunPlan, channel: Channel[TrialRequest]) -> None:
    pulse = Heartbeat()
    while True:
        for request in channel.receive():
            set_cpu_limit(ENGINE_CPU_LIMIT_S)
            try:
                outcome = _run_trial(plan, request, channel, pulse)
            except Exception:
                return  # The run is repeated under a watchdog, which tells why.
            channel.send(outcome)


def _run_trial(plan: RunPlan, request: TrialRequest, channel: Channel[Any], pulse: Heartbeat) -> TrialResult:
    trial = request.trial
    seeded = copy(plan)
    seeded.setup = trial.seeded(plan.setup)
    run = Simulation(seeded, trial.journal, TRIAL_OPTIONS)
    guard = _StallGuard(run, channel, pulse)
    run.run(guard)
    guard.set_fixed_cpu_limit(ENGINE_CPU_LIMIT_S)
    evidence = Oracle(run.header, run.sim.events)
    outcome = TrialResult(
        trial, list(evidence.violations(run.findings())), evidence.order_digest(), evidence.unchecked_reason()
    )
    for file, hits in run.coverage().items():
        outcome.reached[file] = [line for line, count in hits.items() if count]
        outcome.missed[file] = [line for line, count in hits.items() if not count]
    if request.survey:
        outcome.points = _survey(run, request)
    run.close()
    return outcome


def _survey(run: Simulation, request: TrialRequest) -> list[FaultPoint]:
    trial, scenario = request.trial, run.plan.scenario
    if not (kinds := _kinds_left(trial, run.plan)):
        return []
    pairs = [rule.balanced for rule in scenario.always if isinstance(rule, Balanced)]
    watched = [re.compile(pattern) for pair in pairs for pattern in (pair.open, pair.close)]
    spots = find_sites(run.sim.events, run.sim.host_operations, watched)
    after_us = trial.points[-1].effect_us if trial.points else -1
    if request.survey == "some":
        return sample_fault_points(spots, kinds, after_us, Random(request.random_seed))
    points = all_fault_points(spots, kinds, after_us)
    if request.survey == "all":
        return points
    firsts: dict[str, FaultPoint] = {}
    for point in sorted(points, key=lambda it: it.priority):
        firsts.setdefault(point.category, point)
    return list(firsts.values())


def _kinds_left(trial: Trial, plan: RunPlan) -> list[FaultKind]:
    allowed = plan.scenario.explore
    kinds: list[FaultKind] = list(allowed.faults) if len(trial.faults) < allowed.max_faults else []
    return [*kinds, "pause"] if len(trial.points) - len(trial.faults) < _MAX_PAUSES else kinds
