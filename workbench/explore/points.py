"""Which faults can strike at a spot, and which of them a script could tell apart."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from workbench.cluster.controller import MESSAGE_US
from workbench.explore.spots import PAUSE_US, Doing, JobNow, Spot
from workbench.explore.trial import Kind, Point
from workbench.project.hostlist import expand
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import MILLISECOND, SECOND
from workbench.slurm.states import UNFINISHED_STATES, JobState
from workbench.trace import journal
from workbench.trace.journal import Entry

SLOWDOWNS = (100, 10, 3)
_LONG_US = 50 * MILLISECOND
_SHORTEST_FOR_A_DEATH_US = 200  # A shorter gap is only the time that a few Lua lines are charged.
_MOST_NODES = 4  # Of one job.
_SPOTS_DRAWN = 24


class _Chance(NamedTuple):
    """A point, before its exact time is chosen."""

    kind: Kind
    action: journal.Action
    spot: Spot
    shape: tuple[object, ...]
    detail: tuple[object, ...]  # What tells it from the others of its shape.
    dullness: int


def every_point(spots: Iterable[Spot], kinds: Collection[Kind], after_us: int) -> list[Point]:
    """One for each class of moments: in the middle of the longest."""
    best: dict[object, _Chance] = {}
    for spot in _later(spots, after_us):
        for it in _chances(spot, kinds):
            rival = best.setdefault((it.action, it.shape, it.detail), it)
            if spot.kind == "gap" and _length(spot) > _length(rival.spot):
                best[it.action, it.shape, it.detail] = it
    return [_placed(it, 0.5, after_us) for it in best.values()]


def some_points(spots: Iterable[Spot], kinds: Collection[Kind], after_us: int, chance: Random) -> list[Point]:
    """At any moment, and with any slowdown. Each kind that the drawn spots allow is there once."""
    later = _later(spots, after_us)
    drawn: dict[Kind, list[_Chance]] = {}
    for spot in chance.sample(later, min(len(later), _SPOTS_DRAWN)):
        for it in _chances(spot, kinds):
            drawn.setdefault(it.kind, []).append(it)
    points = []
    for rivals in drawn.values():
        (it,) = chance.choices(rivals, [3.0**-rival.dullness for rival in rivals])
        if it.kind == "command-slow":
            it = it._replace(action=journal.SpoilCommand(slowdown=round(2 * 50 ** chance.random())))
        points.append(_placed(it, chance.random(), after_us))
    return points


def _length(spot: Spot) -> int:
    return spot.end_us - spot.start_us


def _later(spots: Iterable[Spot], after_us: int) -> list[Spot]:
    return [
        spot._replace(start_us=after_us) if spot.start_us < after_us else spot
        for spot in spots
        if spot.end_us > after_us + (spot.kind == "gap")
    ]


def _placed(it: _Chance, fraction: float, after_us: int) -> Point:
    """By time alone (step 0) where that is exact, since such an entry outlives an edit of the script."""
    spot = it.spot
    step, time_us, strikes_us = spot.step, spot.end_us, spot.end_us
    if spot.kind == "gap":
        time_us = strikes_us = spot.start_us + 1 + int((_length(spot) - 1) * fraction)
        if isinstance(it.action, journal.RunCommand) and _length(spot) < _LONG_US:
            time_us = max(after_us, 0, time_us - MESSAGE_US)
    elif spot.kind == "stub" and _length(spot) > 1:
        step, time_us = 0, spot.end_us - min(_length(spot) // 2, SECOND // 2)
    return Point(it.kind, Entry(step, time_us, it.action), strikes_us, repr((it.kind, it.shape)), it.dullness)


def _chances(spot: Spot, kinds: Collection[Kind]) -> Iterator[_Chance]:
    found = {"gap": _in_gap, "file": _at_file, "stub": _at_stub}[spot.kind](spot)
    return (it for it in found if it.kind in kinds)


def _at_stub(spot: Spot) -> Iterator[_Chance]:
    call = spot.own.started if spot.own else None
    again = any(job.again for job in spot.jobs if call and job.id == call.job)
    shape = (call and call.hook, _gist(spot.line), again)
    detail = (spot.progress, spot.line, call and (call.job, call.host, call.task))
    yield _Chance("command-fails", journal.SpoilCommand(fails=True), spot, shape, detail, 0)
    for dullness, times in enumerate(SLOWDOWNS if spot.takes_time else ()):
        action = journal.SpoilCommand(slowdown=times)
        yield _Chance("command-slow", action, spot, (*shape, times), detail, min(dullness, 1))


def _in_gap(spot: Spot) -> Iterator[_Chance]:
    dullness = int(_length(spot) < _LONG_US)
    # What waits for the controller's locks cannot tell where in a locked hook it came.
    unlocked = [it._replace(waits_in="") if it.started.locked else it for it in spot.calls]
    waits = tuple((it.started.hook, it.started.job, it.waits_in) for it in unlocked if it.waits_in)
    for job in spot.jobs:
        own = _doings(it for it in unlocked if it.started.job in (job.id, None))
        idle = job.state == JobState.PENDING and not own
        yield from _on_job(spot, job, (_phase(job), own), (job.progress, waits), 1 if idle else dullness)
    started = [job for job in spot.jobs if job.state != JobState.PENDING]
    phases = tuple(sorted(set(map(_phase, started or spot.jobs))))
    dullness = dullness if started or spot.calls else 1
    shape = (phases, _doings(unlocked))
    yield _Chance("restart", journal.RestartController(), spot, shape, (spot.progress, waits), dullness)
    if _length(spot) < _SHORTEST_FOR_A_DEATH_US:
        return
    if _may_die(spot, CONTROLLER_HOST):
        own = _doings(it for it in spot.calls if it.started.host == CONTROLLER_HOST)
        lines = tuple(it.waits_in for it in spot.calls if it.started.host == CONTROLLER_HOST)
        action = journal.RestartController(crash=True)
        yield _Chance("crash", action, spot, (phases, own), (spot.progress, lines), dullness)
    for job in started:
        for rank, node in enumerate(_nodes(job.nodes) if job.state in UNFINISHED_STATES else ()):
            if _may_die(spot, node):
                calls = [it for it in spot.calls if it.started.job == job.id]
                where = (_phase(job), _doings(calls), rank > 0)
                detail = (job.id, job.progress, tuple(it.waits_in for it in calls))
                yield _Chance("node-down", journal.FailNode(node), spot, where, detail, dullness)


def _at_file(spot: Spot) -> Iterator[_Chance]:
    assert spot.own
    call = spot.own.started
    shape, detail = (call.hook, spot.own.operations), (spot.progress, call.job, call.host, call.task)
    if spot.contested:
        yield _Chance("pause", journal.SlowCall(call.call, PAUSE_US), spot, shape, detail, 1)
    for job in spot.jobs:
        if not call.locked and call.job in (job.id, None):
            yield from _on_job(spot, job, (job.state, *shape), (job.progress,), 2 - spot.by_log_line)
    # A death before the call's first change is like one before the call.
    if spot.own.changes and not spot.by_log_line and _may_die(spot, call.host):
        shape = (call.hook, spot.own.changes)
        if call.host == CONTROLLER_HOST:
            yield _Chance("crash", journal.RestartController(crash=True), spot, shape, detail, 2)
        else:
            yield _Chance("node-down", journal.FailNode(call.host), spot, shape, detail, 2)


def _on_job(
    spot: Spot, job: JobNow, shape: tuple[object, ...], detail: tuple[object, ...], dullness: int
) -> Iterator[_Chance]:
    if job.state in UNFINISHED_STATES:
        yield _Chance(
            "cancel", journal.RunCommand(f"scancel {job.id}", "root"), spot, shape, detail, dullness
        )
    if job.state != JobState.PENDING or any(
        it.started.job == job.id and it.started.locked for it in spot.calls
    ):
        action = journal.RunCommand(f"scontrol requeue {job.id}", "root")
        yield _Chance("requeue", action, spot, shape, detail, dullness)


def _may_die(spot: Spot, host: str) -> bool:
    """No script can guard the instant between two plain lines, such as a log line and its `return`."""
    return all(it.waits_in or it is spot.own for it in spot.calls if it.started.host == host)


def _phase(job: JobNow) -> tuple[str, str, bool]:
    return job.state, job.last, job.again


def _doings(calls: Iterable[Doing]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted({(it.started.hook, _gist(it.waits_in)) for it in calls}))


@lru_cache(maxsize=1024)
def _gist(line: str) -> str:
    """A command line without its ids."""
    return " ".join([word for word in line.split() if not re.search(r"\d", word)][:4])


@lru_cache(maxsize=1024)
def _nodes(hostlist: str) -> Sequence[str]:
    return expand(hostlist)[:_MOST_NODES] if hostlist else ()
