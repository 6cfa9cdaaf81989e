"""Chooses the faults to inject at each site, and merges those that a script could not tell apart."""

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
_LONG_GAP_US = 50 * MILLISECOND
_MIN_GAP_FOR_CRASH_US = 200  # A shorter gap is only the simulated time of a few Lua lines.
_MAX_NODES = 4  # For each job.
_SITES_SAMPLED = 24


class _Candidate(NamedTuple):
    """A fault point whose exact time has not been chosen yet."""

    kind: FaultKind
    action: journal.Action
    site: InjectionSite
    category: tuple[object, ...]
    detail: tuple[object, ...]  # It distinguishes the candidates of one category.
    priority: int


def all_fault_points(
    sites: Iterable[InjectionSite], kinds: Collection[FaultKind], after_us: int
) -> list[FaultPoint]:
    """Return one point for each group of equivalent moments, in the middle of the group's longest gap."""
    best: dict[object, _Candidate] = {}
    for site in _sites_after(sites, after_us):
        for candidate in _candidates(site, kinds):
            other = best.setdefault((candidate.action, candidate.category, candidate.detail), candidate)
            if site.kind == "gap" and _duration_us(site) > _duration_us(other.site):
                best[candidate.action, candidate.category, candidate.detail] = candidate
    return [_to_fault_point(candidate, 0.5, after_us) for candidate in best.values()]


def sample_fault_points(
    sites: Iterable[InjectionSite], kinds: Collection[FaultKind], after_us: int, rng: Random
) -> list[FaultPoint]:
    """Return one random point for each kind of fault that is possible at a random sample of the sites."""
    later = _sites_after(sites, after_us)
    by_kind: dict[FaultKind, list[_Candidate]] = {}
    for site in rng.sample(later, min(len(later), _SITES_SAMPLED)):
        for candidate in _candidates(site, kinds):
            by_kind.setdefault(candidate.kind, []).append(candidate)
    points = []
    for candidates in by_kind.values():
        (candidate,) = rng.choices(candidates, [3.0**-other.priority for other in candidates])
        if candidate.kind == "command-slow":
            candidate = candidate._replace(
                action=journal.InjectCommandFault(slowdown=round(2 * 50 ** rng.random()))
            )
        points.append(_to_fault_point(candidate, rng.random(), after_us))
    return points


def _duration_us(site: InjectionSite) -> int:
    return site.end_us - site.start_us


def _sites_after(sites: Iterable[InjectionSite], after_us: int) -> list[InjectionSite]:
    return [
        site._replace(start_us=after_us) if site.start_us < after_us else site
        for site in sites
        if site.end_us > after_us + (site.kind == "gap")
    ]


def _to_fault_point(candidate: _Candidate, fraction: float, after_us: int) -> FaultPoint:
    """Choose the exact moment. Prefer a time without a step, since steps shift if a script is edited."""
    site = candidate.site
    step, time_us, effect_us = site.step, site.end_us, site.end_us
    if site.kind == "gap":
        time_us = effect_us = site.start_us + 1 + int((_duration_us(site) - 1) * fraction)
        if isinstance(candidate.action, journal.RunCommand) and _duration_us(site) < _LONG_GAP_US:
            time_us = max(after_us, 0, time_us - MESSAGE_LATENCY_US)
    elif site.kind == "stub" and _duration_us(site) > 1:
        step, time_us = 0, site.end_us - min(_duration_us(site) // 2, SECOND // 2)
    entry = JournalEntry(step, time_us, candidate.action)
    category = repr((candidate.kind, candidate.category))
    return FaultPoint(candidate.kind, entry, effect_us, category, candidate.priority)


def _candidates(site: InjectionSite, kinds: Collection[FaultKind]) -> Iterator[_Candidate]:
    found = {"gap": _gap_candidates, "file": _file_candidates, "stub": _stub_candidates}[site.kind](site)
    return (candidate for candidate in found if candidate.kind in kinds)


def _stub_candidates(site: InjectionSite) -> Iterator[_Candidate]:
    call = site.own_call.started if site.own_call else None
    requeued = any(job.requeued for job in site.jobs if call and job.id == call.job)
    category = (call and call.hook, _without_ids(site.line), requeued)
    detail = (site.progress, site.line, call and (call.job, call.host, call.task))
    yield _Candidate("command-fails", journal.InjectCommandFault(fails=True), site, category, detail, 0)
    for priority, slowdown in enumerate(SLOWDOWNS if site.takes_time else ()):
        action = journal.InjectCommandFault(slowdown=slowdown)
        yield _Candidate("command-slow", action, site, (*category, slowdown), detail, min(priority, 1))


def _gap_candidates(site: InjectionSite) -> Iterator[_Candidate]:
    priority = int(_duration_us(site) < _LONG_GAP_US)
    # A fault that waits for the controller's locks has the same effect anywhere in a hook that holds them.
    unlocked = [call._replace(waits_in="") if call.started.locked else call for call in site.calls]
    waits = tuple((call.started.hook, call.started.job, call.waits_in) for call in unlocked if call.waits_in)
    for job in site.jobs:
        own = _activities(call for call in unlocked if call.started.job in (job.id, None))
        idle = job.state == JobState.PENDING and not own
        yield from _job_candidates(
            site, job, (_phase(job), own), (job.progress, waits), 1 if idle else priority
        )
    started = [job for job in site.jobs if job.state != JobState.PENDING]
    phases = tuple(sorted(set(map(_phase, started or site.jobs))))
    priority = priority if started or site.calls else 1
    category = (phases, _activities(unlocked))
    yield _Candidate("restart", journal.RestartController(), site, category, (site.progress, waits), priority)
    if _duration_us(site) < _MIN_GAP_FOR_CRASH_US:
        return
    if _can_crash(site, CONTROLLER_HOST):
        own = _activities(call for call in site.calls if call.started.host == CONTROLLER_HOST)
        lines = tuple(call.waits_in for call in site.calls if call.started.host == CONTROLLER_HOST)
        action = journal.RestartController(crash=True)
        yield _Candidate("crash", action, site, (phases, own), (site.progress, lines), priority)
    for job in started:
        for rank, node in enumerate(_nodes(job.nodes) if job.state in UNFINISHED_STATES else ()):
            if _can_crash(site, node):
                calls = [call for call in site.calls if call.started.job == job.id]
                node_category = (_phase(job), _activities(calls), rank > 0)
                detail = (job.id, job.progress, tuple(call.waits_in for call in calls))
                yield _Candidate("node-down", journal.FailNode(node), site, node_category, detail, priority)


def _file_candidates(site: InjectionSite) -> Iterator[_Candidate]:
    assert site.own_call
    call = site.own_call.started
    category, detail = (call.hook, site.own_call.operations), (site.progress, call.job, call.host, call.task)
    if site.contested:
        yield _Candidate("pause", journal.SlowCall(call.call, PAUSE_US), site, category, detail, 1)
    for job in site.jobs:
        if not call.locked and call.job in (job.id, None):
            yield from _job_candidates(
                site, job, (job.state, *category), (job.progress,), 2 - site.near_log_line
            )
    # A crash before the call's first change to a file is equivalent to a crash before the call.
    if site.own_call.changes and not site.near_log_line and _can_crash(site, call.host):
        category = (call.hook, site.own_call.changes)
        if call.host == CONTROLLER_HOST:
            yield _Candidate("crash", journal.RestartController(crash=True), site, category, detail, 2)
        else:
            yield _Candidate("node-down", journal.FailNode(call.host), site, category, detail, 2)


def _job_candidates(
    site: InjectionSite,
    job: JobSnapshot,
    category: tuple[object, ...],
    detail: tuple[object, ...],
    priority: int,
) -> Iterator[_Candidate]:
    if job.state in UNFINISHED_STATES:
        yield _Candidate(
            "cancel", journal.RunCommand(f"scancel {job.id}", "root"), site, category, detail, priority
        )
    if job.state != JobState.PENDING or any(
        call.started.job == job.id and call.started.locked for call in site.calls
    ):
        action = journal.RunCommand(f"scontrol requeue {job.id}", "root")
        yield _Candidate("requeue", action, site, category, detail, priority)


def _can_crash(site: InjectionSite, host: str) -> bool:
    """Whether all calls on the host are waiting. No script can survive a crash between ordinary lines."""
    return all(call.waits_in or call is site.own_call for call in site.calls if call.started.host == host)


def _phase(job: JobSnapshot) -> tuple[str, str, bool]:
    return job.state, job.last_event, job.requeued


def _activities(calls: Iterable[ActiveCall]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted({(call.started.hook, _without_ids(call.waits_in)) for call in calls}))


@lru_cache(maxsize=1024)
def _without_ids(line: str) -> str:
    """Return the first words of a command line, without those that contain digits, such as job ids."""
    return " ".join([word for word in line.split() if not re.search(r"\d", word)][:4])


@lru_cache(maxsize=1024)
def _nodes(hostlist: str) -> Sequence[str]:
    return expand(hostlist)[:_MAX_NODES] if hostlist else ()
