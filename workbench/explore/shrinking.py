"""From a run that fails to the simplest one that fails in the same way."""

from collections.abc import Sequence

from workbench.explore.trial import FailureSignature, FaultPoint, Trial, TrialRequest, TrialSequence

_TRIES = 3  # Of the points that are like a given one.
_MAX_RUNS_PER_STEP = 12


def complexity(trial: Trial, plain_seed: int) -> tuple[int, int, bool]:
    return len(trial.faults), len(trial.points), trial.seed != plain_seed


def shrink(trial: Trial, cause: FailureSignature, plain_seed: int) -> TrialSequence[Trial]:
    while True:
        points = trial.points
        simpler = [(trial.seed, points[:gone] + points[gone + 1 :]) for gone in range(len(points))]
        if trial.seed != plain_seed:
            simpler.append((plain_seed, points))
        for seed, kept in simpler:
            if found := (yield from _reproduce(Trial(seed), kept, cause, [_MAX_RUNS_PER_STEP + len(kept)])):
                trial = found
                break
        else:
            return trial


def _reproduce(
    begun: Trial, wanted: Sequence[FaultPoint], cause: FailureSignature, budget: list[int]
) -> TrialSequence[Trial | None]:
    """Without an earlier fault the later ones fall elsewhere, so each is looked for again in the new run."""
    if budget[0] <= 0:
        return None
    budget[0] -= 1
    outcome = yield TrialRequest(begun, "all" if wanted else "")
    if cause in outcome.signatures:
        return begun
    if not wanted:
        return None
    goal = wanted[0]
    alike = sorted(
        (it for it in outcome.points if it.kind == goal.kind),
        key=lambda it: (
            it.category != goal.category,
            it.entry.action != goal.entry.action,
            abs(it.effect_us - goal.effect_us),
        ),
    )
    for point in alike[:_TRIES]:
        if found := (yield from _reproduce(begun.with_point(point), wanted[1:], cause, budget)):
            return found
    return None
