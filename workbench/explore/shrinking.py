"""From a run that fails to the simplest one that fails in the same way."""

from collections.abc import Sequence

from workbench.explore.trial import Cause, Point, Request, Task, Trial

_TRIES = 3  # Of the points that are like a given one.
_MOST_RUNS_A_STEP = 12


def intricacy(trial: Trial, plain_seed: int) -> tuple[int, int, bool]:
    return len(trial.faults), len(trial.points), trial.seed != plain_seed


def shrink(trial: Trial, cause: Cause, plain_seed: int) -> Task[Trial]:
    while True:
        points = trial.points
        simpler = [(trial.seed, points[:gone] + points[gone + 1 :]) for gone in range(len(points))]
        if trial.seed != plain_seed:
            simpler.append((plain_seed, points))
        for seed, kept in simpler:
            if found := (yield from _restage(Trial(seed), kept, cause, [_MOST_RUNS_A_STEP + len(kept)])):
                trial = found
                break
        else:
            return trial


def _restage(begun: Trial, wanted: Sequence[Point], cause: Cause, budget: list[int]) -> Task[Trial | None]:
    """Without an earlier fault the later ones fall elsewhere, so each is looked for again in the new run."""
    if budget[0] <= 0:
        return None
    budget[0] -= 1
    outcome = yield Request(begun, "all" if wanted else "")
    if cause in outcome.causes:
        return begun
    if not wanted:
        return None
    goal = wanted[0]
    alike = sorted(
        (it for it in outcome.points if it.kind == goal.kind),
        key=lambda it: (
            it.shape != goal.shape,
            it.entry.action != goal.entry.action,
            abs(it.strikes_us - goal.strikes_us),
        ),
    )
    for point in alike[:_TRIES]:
        if found := (yield from _restage(begun.then(point), wanted[1:], cause, budget)):
            return found
    return None
