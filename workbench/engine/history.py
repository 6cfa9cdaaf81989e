"""What has happened so far, in the forms that a scenario asks about."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from workbench.reports.values import payload_text
from workbench.trace.events import (
    CallDropped,
    CallEnded,
    CallStarted,
    Event,
    ExpectationChecked,
    FileChanged,
    JobChanged,
    JobRequeued,
    LayerChanged,
    Logged,
    NodeChanged,
    Observed,
    Outcome,
    TaskChanged,
)

# A job that failures have requeued so often, or for which one hook has failed so often, will go on like that.
_LOOPING_REQUEUES = 12
_LOOPING_FAILURES = 100
_REASON = "debug:  (workbench) "


class EndedCall(NamedTuple):
    hook: str
    host: str
    job: int | None
    resource: str
    outcome: Outcome
    rc: int
    payload: str | None  # The one that it left, or else the one that it was given.


class History:
    """Reads a growing list of events. `catch_up` before each look."""

    def __init__(self, events: list[Event]) -> None:
        self.jobs: dict[int, JobChanged] = {}
        self.nodes: dict[str, NodeChanged] = {}
        self.layers: dict[str, LayerChanged] = {}
        self.file_changes: list[FileChanged] = []
        self.log: list[Logged] = []
        self.calls: dict[int, CallStarted] = {}
        self._endings: dict[int, CallEnded] = {}
        self.looping: set[int] = set()
        self.hung: list[CallStarted | None] = []  # None for a top level or a finalizer.
        self.moved_us = 0  # When a job last changed, or a script hung.
        self.failed = False  # An expectation has.
        self.reasons: list[str] = []  # Why requests were refused, where Slurm does not say.
        self.progress = 0  # Changes of jobs and tasks, but for those that loop.
        self._setbacks: Counter[object] = Counter()
        self._events = events
        self._read = 0

    def catch_up(self) -> "History":
        if self._read < len(self._events):
            for event in self._events[self._read :]:
                self._add(event)
            self._read = len(self._events)
        return self

    def ended_calls(self) -> Iterator[EndedCall]:
        for ended in self._endings.values():
            it = self.calls[ended.call]
            payload = it.payload if ended.payload is None else ended.payload
            text = None if payload is None else payload_text(payload)
            yield EndedCall(it.hook, it.host, it.job, it.resource, ended.outcome, ended.rc, text)

    def only_hangs_are_left(self) -> bool:
        """Whether no job can end: a hung call has the controller's locks, or no other job runs."""
        if not self.hung:
            return False
        if any(call and call.locked for call in self.hung):
            return True
        stuck = {call.job for call in self.hung if call}
        running = {job for job, change in self.jobs.items() if change.state == "RUNNING"}
        return running <= stuck

    def _count(self, setback: object, job: int, limit: int) -> None:
        self._setbacks[setback] += 1
        if self._setbacks[setback] >= limit:
            self.looping.add(job)

    def _add(self, event: Event) -> None:
        if type(event) is Logged:
            if not event.muted:
                self.log.append(event)
            if event.text.startswith(_REASON):
                self.reasons.append(event.text.removeprefix(_REASON))
        elif type(event) is ExpectationChecked:
            self.failed |= not event.ok
        elif type(event) is CallStarted:
            self.calls[event.call] = event
        elif type(event) is CallEnded:
            self._endings[event.call] = event
            if event.outcome != "ok" and (started := self.calls[event.call]).job is not None:
                self._count(
                    (started.job, started.hook, started.host, started.task), started.job, _LOOPING_FAILURES
                )
        elif type(event) is JobChanged:
            self.jobs[event.job], self.moved_us = event, event.time_us
            self.progress += event.job not in self.looping
        elif type(event) is TaskChanged:
            self.progress += event.job not in self.looping
        elif type(event) is NodeChanged:
            self.nodes[event.node] = event
        elif type(event) is LayerChanged:
            self.layers[f"{event.resource}/{event.layer}" if event.layer else event.resource] = event
        elif type(event) is FileChanged:
            self.file_changes.append(event)
        elif type(event) is CallDropped and event.call in self._endings:
            self._endings[event.call] = structs.replace(self._endings[event.call], outcome="dropped")
        elif type(event) is JobRequeued and event.by_failure:
            self._count(event.job, event.job, _LOOPING_REQUEUES)
        elif type(event) is Observed and event.what == "hang":
            self.hung.append(self.calls.get(event.call or 0))
            self.moved_us = event.time_us
