"""Plays trials one after the other, in a process that may die of one."""

import re
from copy import copy
from random import Random
from typing import Any

from workbench.engine.options import Options
from workbench.engine.plan import Plan
from workbench.engine.reporter import OWN_WORK_S, Pulse, Reporter
from workbench.engine.run import Run
from workbench.explore.judging import Evidence
from workbench.explore.points import every_point, some_points
from workbench.explore.spots import spots_of
from workbench.explore.trial import Kind, Outcome, Point, Request, Trial
from workbench.project.scenario import Balanced
from workbench.worker.framing import Channel
from workbench.worker.process import allow_processor

OPTIONS = Options(expectations=False, coverage=True)
_MOST_PAUSES = 2


class _Guard(Reporter):
    """Has the kernel end a run that stalls, and sends no events."""

    def flush(self) -> None:
        return


def serve(plan: Plan, channel: Channel[Request]) -> None:
    pulse = Pulse()
    while True:
        for request in channel.receive():
            allow_processor(OWN_WORK_S)
            try:
                outcome = _play(plan, request, channel, pulse)
            except Exception:
                return  # The run is repeated under a watchdog, which tells why.
            channel.send(outcome)


def _play(plan: Plan, request: Request, channel: Channel[Any], pulse: Pulse) -> Outcome:
    trial = request.trial
    seeded = copy(plan)
    seeded.setup = trial.seeded(plan.setup)
    run = Run(seeded, trial.journal, OPTIONS)
    guard = _Guard(run, channel, pulse)
    run.play(guard)
    guard.allow(OWN_WORK_S)
    evidence = Evidence(run.header, run.sim.events)
    outcome = Outcome(trial, list(evidence.breaches(run.findings())), evidence.order(), evidence.unjudged())
    for file, hits in run.coverage().items():
        outcome.reached[file] = [line for line, count in hits.items() if count]
        outcome.missed[file] = [line for line, count in hits.items() if not count]
    if request.survey:
        outcome.points = _survey(run, request)
    run.close()
    return outcome


def _survey(run: Run, request: Request) -> list[Point]:
    trial, scenario = request.trial, run.plan.scenario
    if not (kinds := _kinds_left(trial, run.plan)):
        return []
    pairs = [rule.balanced for rule in scenario.always if isinstance(rule, Balanced)]
    watched = [re.compile(pattern) for pair in pairs for pattern in (pair.open, pair.close)]
    spots = spots_of(run.sim.events, run.sim.moments, watched)
    after_us = trial.points[-1].strikes_us if trial.points else -1
    if request.survey == "some":
        return some_points(spots, kinds, after_us, Random(request.chance))
    points = every_point(spots, kinds, after_us)
    if request.survey == "all":
        return points
    firsts: dict[str, Point] = {}
    for point in sorted(points, key=lambda it: it.dullness):
        firsts.setdefault(point.shape, point)
    return list(firsts.values())


def _kinds_left(trial: Trial, plan: Plan) -> list[Kind]:
    allowed = plan.scenario.explore
    kinds: list[Kind] = list(allowed.faults) if len(trial.faults) < allowed.max_faults else []
    return [*kinds, "pause"] if len(trial.points) - len(trial.faults) < _MOST_PAUSES else kinds
