"""What has happened so far, in the forms that a scenario asks about."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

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
    JobSubmitted,
    LayerChanged,
    Logged,
    NodeChanged,
    Observed,
    Outcome,
    Place,
    TaskChanged,
    Value,
)

# A job that failures have requeued so often, or for which one hook has failed so often, will go on like that.
_LOOPING_REQUEUES = 12
_LOOPING_FAILURES = 100


class EndedCall(NamedTuple):
    hook: str
    host: str
    job: int | None
    resource: str
    outcome: Outcome
    rc: int
    payload: str | None  # The one that it left, or else the one that it was given.


class KnownCall(Struct, gc=False):
    """As much of a call as is asked about later."""

    hook: str
    host: str
    job: int | None
    task: int | None
    resource: str
    state: int
    place: Place | None
    locked: bool
    payload: bytes | None
    stack: tuple[Value, ...]  # Until `drop_stacks`.
    outcome: Outcome | None = None
    rc: int = 0


class History:
    """Reads a growing list of events. `catch_up` before each look."""

    def __init__(self, events: list[Event]) -> None:
        self.jobs: dict[int, JobChanged] = {}
        self.nodes: dict[str, NodeChanged] = {}
        self.layers: dict[str, LayerChanged] = {}
        self.file_changes: list[FileChanged] = []
        self.log: list[Logged] = []
        self.calls: dict[int, KnownCall] = {}
        self.submissions: set[int] = set()  # Commands, each of which may make a whole array.
        self.looping: set[int] = set()
        self.hung: list[KnownCall | None] = []  # None for a top level or a finalizer.
        self.moved_us = 0  # When a job last changed, or a script hung.
        self.failed = False  # An expectation has.
        self.reasons: list[str] = []  # Why requests were refused, where Slurm does not say.
        self.progress = 0  # Changes of jobs and tasks, but for those that loop.
        self._ended: list[KnownCall] = []
        self._ended_with_stacks: set[int] = set()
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
        for it in self._ended:
            assert it.outcome
            text = None if it.payload is None else payload_text(it.payload)
            yield EndedCall(it.hook, it.host, it.job, it.resource, it.outcome, it.rc, text)

    def drop_stacks(self, but: Collection[int]) -> None:
        """Of the calls that have ended."""
        for call in self._ended_with_stacks.difference(but):
            self.calls[call].stack = ()
        self._ended_with_stacks.intersection_update(but)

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

    def _end_call(self, event: CallEnded) -> None:
        call = self.calls[event.call]
        if call.outcome is None:
            self._ended.append(call)
            self._ended_with_stacks.add(event.call)
        call.outcome, call.rc = event.outcome, event.rc
        call.payload = call.payload if event.payload is None else event.payload
        if event.outcome != "ok" and call.job is not None:
            self._count((call.job, call.hook, call.host, call.task), call.job, _LOOPING_FAILURES)

    def _add(self, event: Event) -> None:
        if type(event) is Logged:
            if not event.muted:
                self.log.append(event)
            if event.note and event.level == "debug":  # A note at this level explains a rejection.
                self.reasons.append(event.note)
        elif type(event) is ExpectationChecked:
            self.failed |= not event.ok
        elif type(event) is CallStarted:
            self.calls[event.call] = KnownCall(
                *(event.hook, event.host, event.job, event.task, event.resource, event.state),
                *(event.place, event.locked, event.payload, event.stack),
            )
        elif type(event) is CallEnded:
            self._end_call(event)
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
        elif type(event) is JobSubmitted and event.command:
            self.submissions.add(event.command)
        elif type(event) is CallDropped and (call := self.calls.get(event.call)) and call.outcome:
            call.outcome = "dropped"
        elif type(event) is JobRequeued and event.by_failure:
            self._count(event.job, event.job, _LOOPING_REQUEUES)
        elif type(event) is Observed and event.what == "hang":
            self.hung.append(self.calls.get(event.call or 0))
            self.moved_us = event.time_us
