"""The state of a run so far, in the form that expectations and `always` rules need."""

from collections import Counter
from collections.abc import Container, Iterator
from typing import Self

from workbench.findings import Analyser
from workbench.findings.call_index import CallSummary
from workbench.reports.values import payload_text
from workbench.slurm.states import JobState
from workbench.trace.events import (
    CallEnded,
    CommandStarted,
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
    TaskChanged,
)
from workbench.util.problems import Problem

# A job counts as looping after this many requeues caused by failures, or this many failures of one hook.
_LOOPING_REQUEUES = 12
_LOOPING_FAILURES = 100


class RunHistory:
    """What has happened so far in a run. Call `update` before reading it.

    It passes each new event on to the analyser, and shares the analyser's index of calls. Neither of them
    needs an event again, so the run can free the events that they have read.
    """

    def __init__(self, events: list[Event], analyser: Analyser) -> None:
        self.calls = analyser.index.calls
        self.jobs: dict[int, JobChanged] = {}
        self.nodes: dict[str, NodeChanged] = {}
        self.layers: dict[str, LayerChanged] = {}
        self.file_changes: list[FileChanged] = []
        self.log: list[Logged] = []
        self.submissions: set[int] = set()  # The commands that submitted jobs. A job array counts once.
        self.submitted_by: dict[int, int] = {}  # The command that submitted each job.
        self.user_commands: dict[int, tuple[str, str]] = {}  # The user and the line of each typed command.
        self.looping_jobs: set[int] = set()
        self.hung_calls: list[CallSummary | None] = []  # None stands for top-level code or a finalizer.
        self.last_change_us = 0  # When a job last changed, or a script hung.
        self.expectation_failed = False
        self.rejection_reasons: list[str] = []  # Why requests were rejected, where Slurm does not say.
        # Counts the changes of jobs and tasks, and the hooks that start and end them. It omits looping jobs.
        self.progress = 0
        # The number of ended calls that are for no job and no command, such as those of a maintenance hook.
        self.daemon_calls = 0
        self._analyser = analyser
        self._failure_counts: Counter[object] = Counter()
        self._events = events
        self._events_read = 0

    def update(self) -> Self:
        if self._events_read < len(self._events):
            events, self._events_read = self._events[self._events_read :], len(self._events)
            self._analyser.feed(events)
            for event in events:
                self._add(event)
        return self

    def findings(self) -> list[Problem]:
        self.update()
        return self._analyser.problems()

    def ended_calls(self, ignored_scripts: Container[str] = ()) -> Iterator[dict[str, object]]:
        """Yield the calls that have ended, with the fields that `expect_call` and `end_state` can test."""
        for call in self._analyser.index.ended:
            if call.state.file in ignored_scripts:
                continue
            yield {
                "hook": call.hook.name,
                "host": call.host,
                "job": call.job,
                "resource": call.resource,
                "outcome": call.outcome,
                "rc": call.rc,
                "payload": None if call.payload is None else payload_text(call.payload),
            }

    def log_lines(self) -> list[str]:
        return [line for entry in self.log for line in entry.text.split("\n")]

    def all_jobs_stuck(self) -> bool:
        """Whether a hung call blocks every job: it holds the controller's locks, or no other job runs."""
        if not self.hung_calls:
            return False
        if any(call and call.locked for call in self.hung_calls):
            return True
        stuck = {call.job for call in self.hung_calls if call}
        running = {job for job, change in self.jobs.items() if change.state == JobState.RUNNING}
        return running <= stuck

    def _count_failure(self, key: object, job: int, limit: int) -> None:
        self._failure_counts[key] += 1
        if self._failure_counts[key] >= limit:
            self.looping_jobs.add(job)

    def _count_call(self, call: CallSummary, failed: bool) -> None:
        if call.job is None:
            self.daemon_calls += call.command is None
            return
        if failed:
            self._count_failure((call.job, call.hook.name, call.host, call.task), call.job, _LOOPING_FAILURES)
        elif call.hook.family in ("node", "task", "end"):
            self.progress += call.job not in self.looping_jobs

    def _add(self, event: Event) -> None:
        if type(event) is Logged:
            if not event.muted:
                self.log.append(event)
            if event.note and event.level == "debug":  # A note at this level explains a rejection.
                self.rejection_reasons.append(event.note)
        elif type(event) is ExpectationChecked:
            self.expectation_failed |= not event.ok
        elif type(event) is CallEnded:
            self._count_call(self.calls[event.call], failed=event.outcome != "ok")
        elif type(event) is JobChanged:
            self.jobs[event.job], self.last_change_us = event, event.time_us
            self.progress += event.job not in self.looping_jobs
        elif type(event) is TaskChanged:
            self.progress += event.job not in self.looping_jobs
        elif type(event) is NodeChanged:
            self.nodes[event.node] = event
        elif type(event) is LayerChanged:
            self.layers[f"{event.resource}/{event.layer}" if event.layer else event.resource] = event
        elif type(event) is FileChanged:
            self.file_changes.append(event)
        elif type(event) is JobSubmitted and event.command:
            self.submissions.add(event.command)
            self.submitted_by[event.job] = event.command
        elif type(event) is CommandStarted and event.origin != "script":
            self.user_commands[event.command] = event.user, event.line
        elif type(event) is JobRequeued and event.by_failure:
            self._count_failure(event.job, event.job, _LOOPING_REQUEUES)
        elif type(event) is Observed and event.what == "hang":
            self.hung_calls.append(self.calls.get(event.call or 0))
            self.last_change_us = event.time_us
