"""The order of an exploration's runs. It follows from the project and the seed alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from workbench.explore.trial import FaultPoint, Trial, TrialRequest, TrialResult, TrialSequence
from workbench.project.scenario.scenario import ExploreSettings

_OPENING_SINGLES = 100  # Or one of each telling shape. Further ones take turns with other runs.
_OPENING_ORDERS = 8
_MAX_PAIR_SEEDS = 200
_FAMILY_RUNS = 8
_SINGLES_PER_ROUND, _PAIRS_PER_ROUND = 16, 32
_MAX_PAIRS = 20_000
_LARGEST_SEED = 999_999_999


class WorkItem(NamedTuple):
    """Runs that are dealt to a shard together."""

    kind: Literal["plain", "single", "pair", "order", "family"]
    trial: Trial
    seeds_pairs: bool = False  # Pairs are planned from its run, so every shard needs to see it.

    @property
    def runs(self) -> int:
        return _FAMILY_RUNS if self.kind == "family" else 1


class TrialSchedule:
    def __init__(self, plain: TrialResult, allowed: ExploreSettings) -> None:
        self._plain = plain
        self._allowed = allowed
        self._seeds = Random(plain.trial.seed)
        turns: Counter[str] = Counter()
        ranks = {}
        for point in sorted(plain.points, key=lambda it: it.priority):
            ranks[point] = turns[point.category] + point.priority // 2, point.priority
            turns[point.category] += 1
        singles = [plain.trial.with_point(point) for point in sorted(ranks, key=ranks.__getitem__)]
        opening = max(sum(turn == 0 for turn, _ in ranks.values()), _OPENING_SINGLES)
        self._first, self._rest = singles[:opening], singles[opening:]

    def first_phase(self) -> list[WorkItem]:
        singles = [
            WorkItem(
                "single", trial, number < _MAX_PAIR_SEEDS and len(trial.faults) < self._allowed.max_faults
            )
            for number, trial in enumerate(self._first)
        ]
        orders = [WorkItem("order", self._reordered()) for _ in range(_OPENING_ORDERS)]
        place = min(len(singles), _OPENING_SINGLES)
        return [*singles[:place], *orders, *singles[place:]]

    def second_phase(self, scouts: Sequence[TrialResult]) -> Iterator[WorkItem]:
        """Endless."""
        singles = (WorkItem("single", trial) for trial in self._rest)
        pairs = (WorkItem("pair", trial) for trial in self._pairs(scouts))
        while True:
            yield from islice(singles, _SINGLES_PER_ROUND)
            yield from islice(pairs, _PAIRS_PER_ROUND)
            yield WorkItem("family", self._reordered())

    def _reordered(self) -> Trial:
        return Trial(self._seeds.randint(1, _LARGEST_SEED))

    def _pairs(self, scouts: Sequence[TrialResult]) -> list[Trial]:
        """First the second faults that strike where only the first could lead, as in a recovery."""
        usual = {point.category for point in self._plain.points}
        orders: Counter[object] = Counter()
        meetings: Counter[object] = Counter()
        ranked: list[tuple[float, Trial, FaultPoint]] = []
        for scout in scouts:
            if set(scout.signatures) - set(self._plain.signatures):
                continue
            (first,) = scout.trial.points
            course = (
                first.kind,
                scout.order_digest,
                first.category if first.kind.startswith("command") else "",
            )
            for second in scout.points:
                meeting = first.kind, second.category
                rank = first.priority + second.priority + 2 * orders[course] + min(meetings[meeting], 8) / 2
                familiar = second.category in usual and second.category != first.category
                ranked.append((rank + familiar / 2, scout.trial, second))
                meetings[meeting] += 1
            orders[course] += 1
        ranked.sort(key=lambda it: it[0])
        return [trial.with_point(second) for _, trial, second in ranked[:_MAX_PAIRS]]


def trials_for(errand: WorkItem, runs: int, scouting: bool) -> TrialSequence[list[TrialResult]]:
    if errand.kind == "family":
        return (yield from _family(errand.trial, runs))
    return [(yield TrialRequest(errand.trial, "shapes" if scouting else ""))]


def _family(root: Trial, runs: int) -> TrialSequence[list[TrialResult]]:
    """Each run adds a point to an earlier one of the family, mostly to the last."""
    chance = Random(root.seed)
    outcomes: list[TrialResult] = []
    trial = root
    for _ in range(runs):
        outcomes.append((yield TrialRequest(trial, "some", chance.getrandbits(32))))
        parents = [it for it in outcomes if it.points]
        if not parents:
            trial = Trial(chance.randint(1, _LARGEST_SEED))
            continue
        faulty = [it for it in parents if any(point.kind != "pause" for point in it.points)]
        parent = (faulty or parents)[-1] if chance.random() < 0.6 else chance.choice(parents)
        trial = parent.trial.with_point(parent.points.pop(chance.randrange(len(parent.points))))
    return outcomes
