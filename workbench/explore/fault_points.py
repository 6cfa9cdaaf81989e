"""Which faults can strike at a spot, and which of them a script could tell apart."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from workbench.cluster.slurmctld.controller import MESSAGE_LATENCY_US
from workbench.explore.injection_sites import PAUSE_US, ActiveCall, InjectionSite, JobSnapshot
from workbench.explore.trial import FaultKind, FaultPoint
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import MILLISECOND, SECOND
from workbench.slurm.hostlist import expand
from workbench.slurm.states import UNFINISHED_STATES, JobState
from workbench.trace import journal
from workbench.trace.journal import JournalEntry

SLOWDOWNS = (100, 10, 3)
_LONG_US = 50 * MILLISECOND
_SHORTEST_FOR_A_DEATH_US = 200  # A shorter gap is only the time that a few Lua lines are charged.
_MAX_NODES = 4  # Of one job.
_SITES_SAMPLED = 24


class _Candidate(NamedTuple):
    """A point, before its exact time is chosen."""

    kind: FaultKind
    action: journal.Action
    site: InjectionSite
    category: tuple[object, ...]
    detail: tuple[object, ...]  # What tells it from the others of its shape.
    priority: int


def all_fault_points(
    spots: Iterable[InjectionSite], kinds: Collection[FaultKind], after_us: int
) -> list[FaultPoint]:
    """One for each class of moments: in the middle of the longest."""
    best: dict[object, _Candidate] = {}
    for spot in _later(spots, after_us):
        for it in _candidates(spot, kinds):
            rival = best.setdefault((it.action, it.category, it.detail), it)
            if spot.kind == "gap" and _length(spot) > _length(rival.site):
                best[it.action, it.category, it.detail] = it
    return [_placed(it, 0.5, after_us) for it in best.values()]


def sample_fault_points(
    spots: Iterable[InjectionSite], kinds: Collection[FaultKind], after_us: int, chance: Random
) -> list[FaultPoint]:
    """At any moment, and with any slowdown. Each kind that the drawn spots allow is there once."""
    later = _later(spots, after_us)
    drawn: dict[FaultKind, list[_Candidate]] = {}
    for spot in chance.sample(later, min(len(later), _SITES_SAMPLED)):
        for it in _candidates(spot, kinds):
            drawn.setdefault(it.kind, []).append(it)
    points = []
    for rivals in drawn.values():
        (it,) = chance.choices(rivals, [3.0**-rival.priority for rival in rivals])
        if it.kind == "command-slow":
            it = it._replace(action=journal.InjectCommandFault(slowdown=round(2 * 50 ** chance.random())))
        points.append(_placed(it, chance.random(), after_us))
    return points


def _length(spot: InjectionSite) -> int:
    return spot.end_us - spot.start_us


def _later(spots: Iterable[InjectionSite], after_us: int) -> list[InjectionSite]:
    return [
        spot._replace(start_us=after_us) if spot.start_us < after_us else spot
        for spot in spots
        if spot.end_us > after_us + (spot.kind == "gap")
    ]


def _placed(it: _Candidate, fraction: float, after_us: int) -> FaultPoint:
    """By time alone (step 0) where that is exact, since such an entry outlives an edit of the script."""
    spot = it.site
    step, time_us, strikes_us = spot.step, spot.end_us, spot.end_us
    if spot.kind == "gap":
        time_us = strikes_us = spot.start_us + 1 + int((_length(spot) - 1) * fraction)
        if isinstance(it.action, journal.RunCommand) and _length(spot) < _LONG_US:
            time_us = max(after_us, 0, time_us - MESSAGE_LATENCY_US)
    elif spot.kind == "stub" and _length(spot) > 1:
        step, time_us = 0, spot.end_us - min(_length(spot) // 2, SECOND // 2)
    return FaultPoint(
        it.kind, JournalEntry(step, time_us, it.action), strikes_us, repr((it.kind, it.category)), it.priority
    )


def _candidates(spot: InjectionSite, kinds: Collection[FaultKind]) -> Iterator[_Candidate]:
    found = {"gap": _in_gap, "file": _at_file, "stub": _at_stub}[spot.kind](spot)
    return (it for it in found if it.kind in kinds)


def _at_stub(spot: InjectionSite) -> Iterator[_Candidate]:
    call = spot.own_call.started if spot.own_call else None
    again = any(job.requeued for job in spot.jobs if call and job.id == call.job)
    shape = (call and call.hook, _without_ids(spot.line), again)
    detail = (spot.progress, spot.line, call and (call.job, call.host, call.task))
    yield _Candidate("command-fails", journal.InjectCommandFault(fails=True), spot, shape, detail, 0)
    for dullness, times in enumerate(SLOWDOWNS if spot.takes_time else ()):
        action = journal.InjectCommandFault(slowdown=times)
        yield _Candidate("command-slow", action, spot, (*shape, times), detail, min(dullness, 1))


def _in_gap(spot: InjectionSite) -> Iterator[_Candidate]:
    dullness = int(_length(spot) < _LONG_US)
    # What waits for the controller's locks cannot tell where in a locked hook it came.
    unlocked = [it._replace(waits_in="") if it.started.locked else it for it in spot.calls]
    waits = tuple((it.started.hook, it.started.job, it.waits_in) for it in unlocked if it.waits_in)
    for job in spot.jobs:
        own = _activities(it for it in unlocked if it.started.job in (job.id, None))
        idle = job.state == JobState.PENDING and not own
        yield from _on_job(spot, job, (_phase(job), own), (job.progress, waits), 1 if idle else dullness)
    started = [job for job in spot.jobs if job.state != JobState.PENDING]
    phases = tuple(sorted(set(map(_phase, started or spot.jobs))))
    dullness = dullness if started or spot.calls else 1
    shape = (phases, _activities(unlocked))
    yield _Candidate("restart", journal.RestartController(), spot, shape, (spot.progress, waits), dullness)
    if _length(spot) < _SHORTEST_FOR_A_DEATH_US:
        return
    if _can_crash(spot, CONTROLLER_HOST):
        own = _activities(it for it in spot.calls if it.started.host == CONTROLLER_HOST)
        lines = tuple(it.waits_in for it in spot.calls if it.started.host == CONTROLLER_HOST)
        action = journal.RestartController(crash=True)
        yield _Candidate("crash", action, spot, (phases, own), (spot.progress, lines), dullness)
    for job in started:
        for rank, node in enumerate(_nodes(job.nodes) if job.state in UNFINISHED_STATES else ()):
            if _can_crash(spot, node):
                calls = [it for it in spot.calls if it.started.job == job.id]
                where = (_phase(job), _activities(calls), rank > 0)
                detail = (job.id, job.progress, tuple(it.waits_in for it in calls))
                yield _Candidate("node-down", journal.FailNode(node), spot, where, detail, dullness)


def _at_file(spot: InjectionSite) -> Iterator[_Candidate]:
    assert spot.own_call
    call = spot.own_call.started
    shape, detail = (call.hook, spot.own_call.operations), (spot.progress, call.job, call.host, call.task)
    if spot.contested:
        yield _Candidate("pause", journal.SlowCall(call.call, PAUSE_US), spot, shape, detail, 1)
    for job in spot.jobs:
        if not call.locked and call.job in (job.id, None):
            yield from _on_job(spot, job, (job.state, *shape), (job.progress,), 2 - spot.near_log_line)
    # A death before the call's first change is like one before the call.
    if spot.own_call.changes and not spot.near_log_line and _can_crash(spot, call.host):
        shape = (call.hook, spot.own_call.changes)
        if call.host == CONTROLLER_HOST:
            yield _Candidate("crash", journal.RestartController(crash=True), spot, shape, detail, 2)
        else:
            yield _Candidate("node-down", journal.FailNode(call.host), spot, shape, detail, 2)


def _on_job(
    spot: InjectionSite,
    job: JobSnapshot,
    shape: tuple[object, ...],
    detail: tuple[object, ...],
    dullness: int,
) -> Iterator[_Candidate]:
    if job.state in UNFINISHED_STATES:
        yield _Candidate(
            "cancel", journal.RunCommand(f"scancel {job.id}", "root"), spot, shape, detail, dullness
        )
    if job.state != JobState.PENDING or any(
        it.started.job == job.id and it.started.locked for it in spot.calls
    ):
        action = journal.RunCommand(f"scontrol requeue {job.id}", "root")
        yield _Candidate("requeue", action, spot, shape, detail, dullness)


def _can_crash(spot: InjectionSite, host: str) -> bool:
    """No script can guard the instant between two plain lines, such as a log line and its `return`."""
    return all(it.waits_in or it is spot.own_call for it in spot.calls if it.started.host == host)


def _phase(job: JobSnapshot) -> tuple[str, str, bool]:
    return job.state, job.last_event, job.requeued


def _activities(calls: Iterable[ActiveCall]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted({(it.started.hook, _without_ids(it.waits_in)) for it in calls}))


@lru_cache(maxsize=1024)
def _without_ids(line: str) -> str:
    """A command line without its ids."""
    return " ".join([word for word in line.split() if not re.search(r"\d", word)][:4])


@lru_cache(maxsize=1024)
def _nodes(hostlist: str) -> Sequence[str]:
    return expand(hostlist)[:_MAX_NODES] if hostlist else ()
