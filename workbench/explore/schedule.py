"""Decides the order of the explorer's runs (trials). It depends only on the project and the seed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from workbench.explore.trial import FaultPoint, Trial, TrialRequest, TrialResult, TrialSequence
from workbench.project.scenario.scenario import ExploreSettings

# The runs with one fault in the first phase. There are more if that is needed to try one fault point of each
# high-priority category.
_FIRST_PHASE_SINGLES = 100
_FIRST_PHASE_ORDERS = 8  # The runs without faults that only vary the order of threads.
_MAX_FIRST_FAULTS = 200
# A family is a series of runs with one random seed. Each adds a random fault or pause to an earlier run.
_FAMILY_RUNS = 8
_SINGLES_PER_ROUND, _PAIRS_PER_ROUND = 16, 32
_MAX_PAIRS = 20_000
_LARGEST_SEED = 999_999_999


class WorkItem(NamedTuple):
    """One or more runs that are assigned together to a shard, which is one part of a split search."""

    kind: Literal["baseline", "single", "pair", "order", "family"]
    trial: Trial
    seeds_pairs: bool = False  # Pairs of faults are planned from this run, so every shard must perform it.

    @property
    def runs(self) -> int:
        return _FAMILY_RUNS if self.kind == "family" else 1


class TrialSchedule:
    """Plans the trials: first single faults and thread orders, then also pairs and random families."""

    def __init__(self, baseline: TrialResult, settings: ExploreSettings) -> None:
        self._baseline = baseline
        self._settings = settings
        self._seeds = Random(baseline.trial.seed)
        uses: Counter[str] = Counter()
        ranks = {}
        for point in sorted(baseline.points, key=lambda point: point.priority):
            ranks[point] = uses[point.category] + point.priority // 2, point.priority
            uses[point.category] += 1
        singles = [baseline.trial.with_point(point) for point in sorted(ranks, key=ranks.__getitem__)]
        first_count = max(sum(use == 0 for use, _ in ranks.values()), _FIRST_PHASE_SINGLES)
        self._first, self._rest = singles[:first_count], singles[first_count:]

    def first_phase(self) -> list[WorkItem]:
        singles = [
            WorkItem(
                "single", trial, number < _MAX_FIRST_FAULTS and len(trial.faults) < self._settings.max_faults
            )
            for number, trial in enumerate(self._first)
        ]
        orders = [WorkItem("order", self._random_order_trial()) for _ in range(_FIRST_PHASE_ORDERS)]
        position = min(len(singles), _FIRST_PHASE_SINGLES)
        return [*singles[:position], *orders, *singles[position:]]

    def second_phase(self, first_fault_results: Sequence[TrialResult]) -> Iterator[WorkItem]:
        """Yield an endless mix of the remaining single faults, pairs of faults and random families."""
        singles = (WorkItem("single", trial) for trial in self._rest)
        pairs = (WorkItem("pair", trial) for trial in self._pairs(first_fault_results))
        while True:
            yield from islice(singles, _SINGLES_PER_ROUND)
            yield from islice(pairs, _PAIRS_PER_ROUND)
            yield WorkItem("family", self._random_order_trial())

    def _random_order_trial(self) -> Trial:
        return Trial(self._seeds.randint(1, _LARGEST_SEED))

    def _pairs(self, first_fault_results: Sequence[TrialResult]) -> list[Trial]:
        """Return trials with two faults. Prefer a second fault in code that only the first leads to."""
        baseline_categories = {point.category for point in self._baseline.points}
        behaviour_counts: Counter[object] = Counter()
        pairing_counts: Counter[object] = Counter()
        ranked: list[tuple[float, Trial, FaultPoint]] = []
        for first_result in first_fault_results:
            if set(first_result.signatures) - set(self._baseline.signatures):
                continue
            (first,) = first_result.trial.points
            behaviour = (
                first.kind,
                first_result.order_digest,
                first.category if first.kind.startswith("command") else "",
            )
            for second in first_result.points:
                pairing = first.kind, second.category
                rank = (
                    first.priority
                    + second.priority
                    + 2 * behaviour_counts[behaviour]
                    + min(pairing_counts[pairing], 8) / 2
                )
                reached_without_first = (
                    second.category in baseline_categories and second.category != first.category
                )
                ranked.append((rank + reached_without_first / 2, first_result.trial, second))
                pairing_counts[pairing] += 1
            behaviour_counts[behaviour] += 1
        ranked.sort(key=lambda candidate: candidate[0])
        return [trial.with_point(second) for _, trial, second in ranked[:_MAX_PAIRS]]


def trials_for(item: WorkItem, runs: int, find_points: bool) -> TrialSequence[list[TrialResult]]:
    if item.kind == "family":
        return (yield from _family_trials(item.trial, runs))
    return [(yield TrialRequest(item.trial, "categories" if find_points else ""))]


def _family_trials(root: Trial, runs: int) -> TrialSequence[list[TrialResult]]:
    """Run a family of trials. Each adds a random point to an earlier one, usually to the latest."""
    rng = Random(root.seed)
    results: list[TrialResult] = []
    trial = root
    for _ in range(runs):
        results.append((yield TrialRequest(trial, "sample", rng.getrandbits(32))))
        parents = [result for result in results if result.points]
        if not parents:
            trial = Trial(rng.randint(1, _LARGEST_SEED))
            continue
        with_fault_points = [
            result for result in parents if any(point.kind != "pause" for point in result.points)
        ]
        parent = (with_fault_points or parents)[-1] if rng.random() < 0.6 else rng.choice(parents)
        trial = parent.trial.with_point(parent.points.pop(rng.randrange(len(parent.points))))
    return results
