"""Finds the injection sites of a finished run: the moments at which a fault could be injected."""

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

PAUSE_US = 20_000  # How long the kernel may plausibly deschedule a thread.
_MAX_JOBS = 12  # A site only records the jobs that changed most recently.
_MAX_FILE_OPERATIONS = 16  # For each call. Later operations are treated as equivalent.


class ActiveCall(NamedTuple):
    """A hook call that is in progress."""

    started: ev.CallStarted
    waits_in: str = ""  # A command line, or "sleep".
    operations: int = 0  # The number of file operations so far.
    changes: int = 0  # The number of changes to files so far.


class JobSnapshot(NamedTuple):
    """The state of a job at an injection site."""

    id: int
    state: str = JobState.PENDING
    nodes: str = ""
    requeued: bool = False
    last_event: str = ""  # The hook or task that last started or ended for the job.
    progress: int = 0


class InjectionSite(NamedTuple):
    """A gap in which nothing happens, the instant before a file operation, or the start of a stub."""

    kind: Literal["gap", "file", "stub"]
    start_us: int  # For a stub, this is when the previous stub started.
    end_us: int
    progress: int  # It counts the changes that a script could notice, except repeats of periodic hooks.
    calls: tuple[ActiveCall, ...]
    jobs: tuple[JobSnapshot, ...]
    step: int = 0
    own_call: ActiveCall | None = None  # The call that does the file operation or runs the stub.
    line: str = ""  # The stub's command line.
    takes_time: bool = False  # The stub has a duration.
    contested: bool = False  # Another call has a host operation within `PAUSE_US`.
    near_log_line: bool = False  # No wait separates the site from a log line that a `balanced` rule reads.


def find_sites(
    events: Sequence[ev.Event], operations: Sequence[HostOperation], watched: Sequence[re.Pattern[str]]
) -> list[InjectionSite]:
    scanner = _SiteScanner(operations, watched)
    streams: list[Sequence[ev.Event | HostOperation]] = [events, operations]
    for item in merge(*streams, key=attrgetter("step")):
        scanner.add(item)
    return scanner.sites


class _SiteScanner:
    """Reads the events and host operations of a run in order, and collects its injection sites."""

    def __init__(self, operations: Sequence[HostOperation], watched: Sequence[re.Pattern[str]]) -> None:
        self.sites: list[InjectionSite] = []
        self._operations = operations
        self._times = [operation.time_us for operation in operations]
        self._operations_read = 0
        self._watched = watched
        self._now_us = self._last_stub_us = self._progress = 0
        self._booted = False
        self._calls: dict[int, ActiveCall] = {}
        self._jobs: dict[int, JobSnapshot] = {}
        self._commands: dict[int, ev.CommandStarted] = {}
        self._sleeps: dict[int, int] = {}  # The wake-up time of each call that sleeps without a command.
        self._sites_since_wait: dict[int, list[int]] = {}  # Each call's file sites since it last waited.
        self._logged: set[int] = set()  # The calls that have logged a watched line since they last waited.
        self._occurrences: Counter[object] = Counter()

    def add(self, item: ev.Event | HostOperation) -> None:
        for call, wakes_us in sorted(self._sleeps.items(), key=lambda sleep: sleep[1]):
            if wakes_us <= item.time_us:
                self._advance_time(wakes_us)
                del self._sleeps[call]
                self._set_waiting(call, "")
        self._advance_time(item.time_us)
        if isinstance(item, HostOperation):
            self._operations_read += 1
            self._add_operation(item)
        else:
            self._add_event(item)

    def _advance_time(self, to_us: int) -> None:
        if to_us > self._now_us + 1 and self._booted:
            self.sites.append(self._new_site("gap", self._now_us, to_us))
        self._now_us = max(self._now_us, to_us)

    def _new_site(self, kind: Literal["gap", "file", "stub"], start_us: int, end_us: int) -> InjectionSite:
        calls = tuple(islice(reversed(self._calls.values()), 4 * _MAX_JOBS))
        jobs = tuple(islice(reversed(self._jobs.values()), _MAX_JOBS))
        return InjectionSite(kind, start_us, end_us, self._progress, calls, jobs)

    def _add_event(self, event: ev.Event) -> None:
        if type(event) is ev.CommandStarted and event.origin == "script":
            self._commands[event.command] = event
            self._set_waiting(event.call, event.line)
        elif type(event) is ev.CommandEnded and event.command in self._commands:
            call = self._commands.pop(event.command).call
            self._set_waiting(call, self._command_line(call))
        elif type(event) is ev.CallStarted:
            self._calls[event.call] = ActiveCall(event)
            self._note_call(event, f"in {event.hook}")
        elif type(event) is ev.CallEnded and event.call in self._calls:
            self._set_waiting(event.call, "")
            started = self._calls.pop(event.call).started
            self._note_call(started, f"after {started.hook} {event.outcome}")
        elif type(event) is ev.Logged and event.call in self._calls:
            if any(pattern.search(event.text) for pattern in self._watched):
                self._add_log_line(event.call, event.step)
        elif type(event) is ev.FileChanged and event.call in self._calls:
            active = self._calls[event.call]
            self._calls[event.call] = active._replace(changes=min(active.changes + 1, _MAX_FILE_OPERATIONS))
        elif type(event) is ev.JobChanged:
            job = self._jobs.get(event.job)
            if job is None or (job.state, job.nodes) != (event.state, event.nodes):
                job = job or JobSnapshot(event.job)
                self._update_job(
                    job._replace(state=event.state, nodes=event.nodes, requeued=event.restarts > 0)
                )
        elif type(event) is ev.TaskChanged and event.job in self._jobs and event.status is not None:
            self._update_job(self._jobs[event.job]._replace(last_event="after a task"))
        elif type(event) is ev.DaemonChanged:
            self._booted |= event.state == "running"
            self._occurrences.clear()
        elif type(event) is ev.ProjectFileChanged:
            self._occurrences.clear()
            self._progress += 1

    def _add_log_line(self, call: int, step: int) -> None:
        """Add a site if the hook has just used a file, since what it read may be stale by this log line."""
        recent_sites = self._sites_since_wait.get(call)
        if recent_sites and self.sites[recent_sites[-1]].step < step:
            self._add_file_site(call, step, contested=False)
        self._logged.add(call)
        self._progress += 1

    def _add_file_site(self, call: int, step: int, contested: bool) -> None:
        active = self._calls[call] = self._calls[call]._replace(operations=self._calls[call].operations + 1)
        self._sites_since_wait.setdefault(call, []).append(len(self.sites))
        site = self._new_site("file", self._now_us, self._now_us)
        self.sites.append(site._replace(step=step, own_call=active, contested=contested))

    def _note_call(self, call: ev.CallStarted, description: str) -> None:
        """Count a call's start or end as progress. For a periodic hook, only the first two calls count."""
        self._occurrences[description, call.resource, call.job] += 1
        if call.job in self._jobs:
            self._update_job(self._jobs[call.job]._replace(last_event=description))
        elif call.command is not None or self._occurrences[description, call.resource, call.job] <= 2:
            self._progress += 1

    def _update_job(self, job: JobSnapshot) -> None:
        self._progress += 1
        self._jobs.pop(job.id, None)
        if job.state in UNFINISHED_STATES or any(call.started.job == job.id for call in self._calls.values()):
            self._jobs[job.id] = job._replace(progress=job.progress + 1)

    def _command_line(self, call: int | None) -> str:
        return next(
            (command.line for command in reversed(self._commands.values()) if command.call == call), ""
        )

    def _set_waiting(self, call: int | None, waits_in: str) -> None:
        if call is None or call not in self._calls:
            return
        self._calls[call] = self._calls[call]._replace(waits_in=waits_in)
        recent_sites = self._sites_since_wait.pop(call, [])
        if call in self._logged:
            self._logged.remove(call)
            for index in recent_sites:
                self.sites[index] = self.sites[index]._replace(near_log_line=True)

    def _add_operation(self, operation: HostOperation) -> None:
        call, now_us = operation.call or 0, operation.time_us
        active = self._calls.get(call)
        if operation.kind == "stub":
            if line := self._command_line(operation.call):
                following = self._operations[self._operations_read : self._operations_read + 1]
                slept = any(other.kind == "sleep" and other.step == operation.step for other in following)
                site = self._new_site("stub", self._last_stub_us, now_us)
                self.sites.append(
                    site._replace(step=operation.step, own_call=active, line=line, takes_time=slept)
                )
            self._last_stub_us = now_us
        elif active and operation.kind == "sleep" and not active.waits_in:
            self._sleeps[call] = now_us + operation.duration_us
            self._set_waiting(call, "sleep")
        elif (
            active and operation.kind == "file" and self._booted and active.operations < _MAX_FILE_OPERATIONS
        ):
            upcoming = range(self._operations_read, bisect_right(self._times, now_us + PAUSE_US))
            self._add_file_site(
                call, operation.step, any(self._operations[index].call != call for index in upcoming)
            )
