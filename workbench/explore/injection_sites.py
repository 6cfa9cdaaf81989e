"""A finished run as a row of spots: the moments at which something could have come between."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple

from workbench.sim.host_operations import HostOperation
from workbench.slurm.states import UNFINISHED_STATES, JobState
from workbench.trace import events as ev

PAUSE_US = 20_000  # How long the kernel may plausibly keep a thread from its processor.
_MAX_JOBS = 12  # In one spot: those that moved last.
_MAX_FILE_OPERATIONS = 16  # In one call; later ones count as alike.


class ActiveCall(NamedTuple):
    """A hook call that is under way."""

    started: ev.CallStarted
    waits_in: str = ""  # A command line, or "sleep".
    operations: int = 0  # On files, so far.
    changes: int = 0  # Of files, so far.


class JobSnapshot(NamedTuple):
    id: int
    state: str = JobState.PENDING
    nodes: str = ""
    requeued: bool = False  # It has been requeued.
    last_event: str = ""  # What last began or ended for it.
    progress: int = 0


class InjectionSite(NamedTuple):
    """A gap in which nothing happens, an instant beside a file operation, or the start of a stub."""

    kind: Literal["gap", "file", "stub"]
    start_us: int  # For a stub, when the one before it started.
    end_us: int
    progress: int  # It grows with all that a script could notice, but for repeats in the background.
    calls: tuple[ActiveCall, ...]
    jobs: tuple[JobSnapshot, ...]
    step: int = 0
    own_call: ActiveCall | None = None  # The call that does the file operation or runs the stub.
    line: str = ""  # The stub's command line.
    takes_time: bool = False  # The stub does.
    contested: bool = False  # Another call touches its machine within a pause.
    near_log_line: bool = False  # No wait lies between it and a line that a `balanced` rule reads.


def find_sites(
    events: Sequence[ev.Event], moments: Sequence[HostOperation], watched: Sequence[re.Pattern[str]]
) -> list[InjectionSite]:
    scan = _SiteScanner(moments, watched)
    happenings: list[Sequence[ev.Event | HostOperation]] = [events, moments]
    for happening in merge(*happenings, key=attrgetter("step")):
        scan.add(happening)
    return scan.sites


class _SiteScanner:
    def __init__(self, moments: Sequence[HostOperation], watched: Sequence[re.Pattern[str]]) -> None:
        self.sites: list[InjectionSite] = []
        self._moments = moments
        self._times = [moment.time_us for moment in moments]
        self._moments_read = 0
        self._watched = watched
        self._now_us = self._last_stub_us = self._progress = 0
        self._booted = False
        self._calls: dict[int, ActiveCall] = {}
        self._jobs: dict[int, JobSnapshot] = {}
        self._commands: dict[int, ev.CommandStarted] = {}
        self._sleeps: dict[int, int] = {}  # When each call that sleeps with no command wakes.
        self._stretches: dict[int, list[int]] = {}  # Each call's file spots since it last waited.
        self._logged: set[int] = set()  # The calls that have logged a watched line since then.
        self._news: Counter[object] = Counter()

    def add(self, it: ev.Event | HostOperation) -> None:
        for call, wakes_us in sorted(self._sleeps.items(), key=lambda sleep: sleep[1]):
            if wakes_us <= it.time_us:
                self._pass_time(wakes_us)
                del self._sleeps[call]
                self._wait(call, "")
        self._pass_time(it.time_us)
        if isinstance(it, HostOperation):
            self._moments_read += 1
            self._add_moment(it)
        else:
            self._add_event(it)

    def _pass_time(self, to_us: int) -> None:
        if to_us > self._now_us + 1 and self._booted:
            self.sites.append(self._spot("gap", self._now_us, to_us))
        self._now_us = max(self._now_us, to_us)

    def _spot(self, kind: Literal["gap", "file", "stub"], start_us: int, end_us: int) -> InjectionSite:
        calls = tuple(islice(reversed(self._calls.values()), 4 * _MAX_JOBS))
        jobs = tuple(islice(reversed(self._jobs.values()), _MAX_JOBS))
        return InjectionSite(kind, start_us, end_us, self._progress, calls, jobs)

    def _add_event(self, event: ev.Event) -> None:
        if type(event) is ev.CommandStarted and event.origin == "script":
            self._commands[event.command] = event
            self._wait(event.call, event.line)
        elif type(event) is ev.CommandEnded and event.command in self._commands:
            call = self._commands.pop(event.command).call
            self._wait(call, self._line_of(call))
        elif type(event) is ev.CallStarted:
            self._calls[event.call] = ActiveCall(event)
            self._advance(event, f"in {event.hook}")
        elif type(event) is ev.CallEnded and event.call in self._calls:
            self._wait(event.call, "")
            started = self._calls.pop(event.call).started
            self._advance(started, f"after {started.hook} {event.outcome}")
        elif type(event) is ev.Logged and event.call in self._calls:
            if any(pattern.search(event.text) for pattern in self._watched):
                self._add_log_line(event.call, event.step)
        elif type(event) is ev.FileChanged and event.call in self._calls:
            doing = self._calls[event.call]
            self._calls[event.call] = doing._replace(changes=min(doing.changes + 1, _MAX_FILE_OPERATIONS))
        elif type(event) is ev.JobChanged:
            job = self._jobs.get(event.job)
            if job is None or (job.state, job.nodes) != (event.state, event.nodes):
                job = job or JobSnapshot(event.job)
                self._move(job._replace(state=event.state, nodes=event.nodes, requeued=event.restarts > 0))
        elif type(event) is ev.TaskChanged and event.job in self._jobs and event.status is not None:
            self._move(self._jobs[event.job]._replace(last_event="after a task"))
        elif type(event) is ev.DaemonChanged:
            self._booted |= event.state == "running"
            self._news.clear()
        elif type(event) is ev.ProjectFileChanged:
            self._news.clear()
            self._progress += 1

    def _add_log_line(self, call: int, step: int) -> None:
        """If the hook has just looked at a file, what it saw may be stale by this line."""
        stretch = self._stretches.get(call)
        if stretch and self.sites[stretch[-1]].step < step:
            self._add_file_spot(call, step, contested=False)
        self._logged.add(call)
        self._progress += 1

    def _add_file_spot(self, call: int, step: int, contested: bool) -> None:
        own = self._calls[call] = self._calls[call]._replace(operations=self._calls[call].operations + 1)
        self._stretches.setdefault(call, []).append(len(self.sites))
        spot = self._spot("file", self._now_us, self._now_us)
        self.sites.append(spot._replace(step=step, own_call=own, contested=contested))

    def _advance(self, call: ev.CallStarted, what: str) -> None:
        """The second turn of a periodic hook may differ from the first; later ones are like it."""
        self._news[what, call.resource, call.job] += 1
        if call.job in self._jobs:
            self._move(self._jobs[call.job]._replace(last_event=what))
        elif call.command is not None or self._news[what, call.resource, call.job] <= 2:
            self._progress += 1

    def _move(self, job: JobSnapshot) -> None:
        self._progress += 1
        self._jobs.pop(job.id, None)
        if job.state in UNFINISHED_STATES or any(it.started.job == job.id for it in self._calls.values()):
            self._jobs[job.id] = job._replace(progress=job.progress + 1)

    def _line_of(self, call: int | None) -> str:
        return next((it.line for it in reversed(self._commands.values()) if it.call == call), "")

    def _wait(self, call: int | None, waits_in: str) -> None:
        if call is None or call not in self._calls:
            return
        self._calls[call] = self._calls[call]._replace(waits_in=waits_in)
        stretch = self._stretches.pop(call, [])
        if call in self._logged:
            self._logged.remove(call)
            for number in stretch:
                self.sites[number] = self.sites[number]._replace(near_log_line=True)

    def _add_moment(self, moment: HostOperation) -> None:
        call, now_us = moment.call or 0, moment.time_us
        own = self._calls.get(call)
        if moment.kind == "stub":
            if line := self._line_of(moment.call):
                following = self._moments[self._moments_read : self._moments_read + 1]
                slept = any(it.kind == "sleep" and it.step == moment.step for it in following)
                spot = self._spot("stub", self._last_stub_us, now_us)
                self.sites.append(spot._replace(step=moment.step, own_call=own, line=line, takes_time=slept))
            self._last_stub_us = now_us
        elif own and moment.kind == "sleep" and not own.waits_in:
            self._sleeps[call] = now_us + moment.duration_us
            self._wait(call, "sleep")
        elif own and moment.kind == "file" and self._booted and own.operations < _MAX_FILE_OPERATIONS:
            soon = range(self._moments_read, bisect_right(self._times, now_us + PAUSE_US))
            self._add_file_spot(call, moment.step, any(self._moments[it].call != call for it in soon))
