"""Minimises a failing trial to the simplest one that fails in the same way."""

from collections.abc import Sequence

from workbench.explore.trial import FailureSignature, FaultPoint, Trial, TrialRequest, TrialSequence

_MAX_SIMILAR_POINTS = 3
_MAX_RUNS_PER_STEP = 12


def complexity(trial: Trial, default_seed: int) -> tuple[int, int, bool]:
    return len(trial.faults), len(trial.points), trial.seed != default_seed


def shrink(trial: Trial, signature: FailureSignature, default_seed: int) -> TrialSequence[Trial]:
    """Remove fault points, and return to the default seed, for as long as the failure still occurs."""
    while True:
        points = trial.points
        simpler = [(trial.seed, points[:index] + points[index + 1 :]) for index in range(len(points))]
        if trial.seed != default_seed:
            simpler.append((default_seed, points))
        for seed, kept in simpler:
            if found := (
                yield from _reproduce(Trial(seed), kept, signature, [_MAX_RUNS_PER_STEP + len(kept)])
            ):
                trial = found
                break
        else:
            return trial


def _reproduce(
    prefix: Trial, wanted: Sequence[FaultPoint], signature: FailureSignature, budget: list[int]
) -> TrialSequence[Trial | None]:
    """Add points like `wanted` to a trial until it fails. Removing a fault shifts the later points."""
    if budget[0] <= 0:
        return None
    budget[0] -= 1
    result = yield TrialRequest(prefix, "all" if wanted else "")
    if signature in result.signatures:
        return prefix
    if not wanted:
        return None
    target = wanted[0]
    similar = sorted(
        (point for point in result.points if point.kind == target.kind),
        key=lambda point: (
            point.category != target.category,
            point.entry.action != target.entry.action,
            abs(point.effect_us - target.effect_us),
        ),
    )
    for point in similar[:_MAX_SIMILAR_POINTS]:
        if found := (yield from _reproduce(prefix.with_point(point), wanted[1:], signature, budget)):
            return found
    return None
