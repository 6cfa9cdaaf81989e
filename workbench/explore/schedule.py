"""The order of an exploration's runs. It follows from the project and the seed alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from workbench.explore.trial import Outcome, Point, Request, Task, Trial
from workbench.project.scenario import Explore

_OPENING_SINGLES = 100  # Or one of each telling shape. Further ones take turns with other runs.
_OPENING_ORDERS = 8
_MOST_SCOUTS = 200
_FAMILY_RUNS = 8
_SINGLES_A_TURN, _PAIRS_A_TURN = 16, 32
_MOST_PAIRS = 20_000
_LARGEST_SEED = 999_999_999


class Errand(NamedTuple):
    """Runs that are dealt to a shard together."""

    what: Literal["plain", "single", "pair", "order", "family"]
    trial: Trial
    scout: bool = False  # Pairs are planned from its run, so every shard needs to see it.

    @property
    def runs(self) -> int:
        return _FAMILY_RUNS if self.what == "family" else 1


class Schedule:
    def __init__(self, plain: Outcome, allowed: Explore) -> None:
        self._plain = plain
        self._allowed = allowed
        self._seeds = Random(plain.trial.seed)
        turns: Counter[str] = Counter()
        ranks = {}
        for point in sorted(plain.points, key=lambda it: it.dullness):
            ranks[point] = turns[point.shape] + point.dullness // 2, point.dullness
            turns[point.shape] += 1
        singles = [plain.trial.then(point) for point in sorted(ranks, key=ranks.__getitem__)]
        opening = max(sum(turn == 0 for turn, _ in ranks.values()), _OPENING_SINGLES)
        self._first, self._rest = singles[:opening], singles[opening:]

    def opening(self) -> list[Errand]:
        singles = [
            Errand("single", trial, number < _MOST_SCOUTS and len(trial.faults) < self._allowed.max_faults)
            for number, trial in enumerate(self._first)
        ]
        orders = [Errand("order", self._reordered()) for _ in range(_OPENING_ORDERS)]
        place = min(len(singles), _OPENING_SINGLES)
        return [*singles[:place], *orders, *singles[place:]]

    def sequel(self, scouts: Sequence[Outcome]) -> Iterator[Errand]:
        """Endless."""
        singles = (Errand("single", trial) for trial in self._rest)
        pairs = (Errand("pair", trial) for trial in self._pairs(scouts))
        while True:
            yield from islice(singles, _SINGLES_A_TURN)
            yield from islice(pairs, _PAIRS_A_TURN)
            yield Errand("family", self._reordered())

    def _reordered(self) -> Trial:
        return Trial(self._seeds.randint(1, _LARGEST_SEED))

    def _pairs(self, scouts: Sequence[Outcome]) -> list[Trial]:
        """First the second faults that strike where only the first could lead, as in a recovery."""
        usual = {point.shape for point in self._plain.points}
        orders: Counter[object] = Counter()
        meetings: Counter[object] = Counter()
        ranked: list[tuple[float, Trial, Point]] = []
        for scout in scouts:
            if set(scout.causes) - set(self._plain.causes):
                continue
            (first,) = scout.trial.points
            course = first.kind, scout.order, first.shape if first.kind.startswith("command") else ""
            for second in scout.points:
                meeting = first.kind, second.shape
                rank = first.dullness + second.dullness + 2 * orders[course] + min(meetings[meeting], 8) / 2
                familiar = second.shape in usual and second.shape != first.shape
                ranked.append((rank + familiar / 2, scout.trial, second))
                meetings[meeting] += 1
            orders[course] += 1
        ranked.sort(key=lambda it: it[0])
        return [trial.then(second) for _, trial, second in ranked[:_MOST_PAIRS]]


def task_of(errand: Errand, runs: int, scouting: bool) -> Task[list[Outcome]]:
    if errand.what == "family":
        return (yield from _family(errand.trial, runs))
    return [(yield Request(errand.trial, "shapes" if scouting else ""))]


def _family(root: Trial, runs: int) -> Task[list[Outcome]]:
    """Each run adds a point to an earlier one of the family, mostly to the last."""
    chance = Random(root.seed)
    outcomes: list[Outcome] = []
    trial = root
    for _ in range(runs):
        outcomes.append((yield Request(trial, "some", chance.getrandbits(32))))
        parents = [it for it in outcomes if it.points]
        if not parents:
            trial = Trial(chance.randint(1, _LARGEST_SEED))
            continue
        faulty = [it for it in parents if any(point.kind != "pause" for point in it.points)]
        parent = (faulty or parents)[-1] if chance.random() < 0.6 else chance.choice(parents)
        trial = parent.trial.then(parent.points.pop(chance.randrange(len(parent.points))))
    return outcomes
