"""The main loop of an explorer's worker process, which runs one trial after another."""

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
    """Renews the CPU limit while the run progresses, but sends no events."""

    def flush(self) -> None:
        return


def serve(plan: RunPlan, channel: Channel[TrialRequest]) -> None:
    heartbeat = Heartbeat()
    for request in channel:
        set_cpu_limit(ENGINE_CPU_LIMIT_S)
        try:
            result = _run_trial(plan, request, channel, heartbeat)
        except Exception:
            return  # The parent repeats the trial with crash diagnosis, which reports the error.
        channel.send(result)


def _run_trial(
    plan: RunPlan, request: TrialRequest, channel: Channel[Any], heartbeat: Heartbeat
) -> TrialResult:
    trial = request.trial
    seeded = copy(plan)
    seeded.setup = trial.seeded(plan.setup)
    simulation = Simulation(seeded, trial.journal, TRIAL_OPTIONS)
    guard = _StallGuard(simulation, channel, heartbeat)
    simulation.run(guard)
    guard.set_fixed_cpu_limit(ENGINE_CPU_LIMIT_S)
    result = Oracle(simulation.header, simulation.sim.events).trial_result(trial, simulation.findings())
    for file, hits in simulation.coverage().items():
        result.reached[file] = [line for line, count in hits.items() if count]
        result.missed[file] = [line for line, count in hits.items() if not count]
    if request.find_points:
        result.points = _find_points(simulation, request)
    simulation.close()
    return result


def _find_points(simulation: Simulation, request: TrialRequest) -> list[FaultPoint]:
    trial, scenario = request.trial, simulation.plan.scenario
    if not (kinds := _kinds_left(trial, simulation.plan)):
        return []
    pairs = [rule.balanced for rule in scenario.always if isinstance(rule, Balanced)]
    watched = [re.compile(pattern) for pair in pairs for pattern in (pair.open, pair.close)]
    sites = find_sites(simulation.sim.events, simulation.sim.host_operations, watched)
    after_us = trial.points[-1].effect_us if trial.points else -1
    if request.find_points == "sample":
        return sample_fault_points(sites, kinds, after_us, Random(request.random_seed))
    points = all_fault_points(sites, kinds, after_us)
    if request.find_points == "all":
        return points
    by_category: dict[str, FaultPoint] = {}
    for point in sorted(points, key=lambda point: point.priority):
        by_category.setdefault(point.category, point)
    return list(by_category.values())


def _kinds_left(trial: Trial, plan: RunPlan) -> list[FaultKind]:
    allowed = plan.scenario.explore
    kinds: list[FaultKind] = list(allowed.faults) if len(trial.faults) < allowed.max_faults else []
    return [*kinds, "pause"] if len(trial.points) - len(trial.faults) < _MAX_PAUSES else kinds
