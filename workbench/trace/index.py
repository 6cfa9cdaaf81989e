"""Groups a trace's events by call, job, node and so on. The index can be extended while a run continues."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

from msgspec import Struct, field

from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.trace.model import Trace, TraceHeader
from workbench.trace.records import (
    NOW,
    CallRecord,
    CommandRecord,
    EventHistory,
    JobRecord,
    LayerRecord,
    LuaStateRecord,
    StepRecord,
    ThreadRecord,
)

E = TypeVar("E", bound=ev.Event)
_CHECKPOINT_EVERY = 1024


class IndexChanges(Struct):
    """What one batch of events added or changed, so that a view can refresh only that."""

    first: int  # The position of its first event.
    started: list[CallRecord] = field(default_factory=list)
    ended: list[CallRecord] = field(default_factory=list)  # Includes calls whose result was dropped.
    jobs: dict[int, JobRecord] = field(default_factory=dict)
    layers: dict[tuple[str, str], LayerRecord] = field(default_factory=dict)


class TraceIndex:
    """A trace's events, grouped by their subject. Each dictionary is in order of first appearance."""

    def __init__(self, header: TraceHeader, events: Iterable[ev.Event] = ()) -> None:
        self.header = header
        self.hooks = {(kind.kind, hook.name): hook for kind in header.declarations for hook in kind.hooks}
        self.events: list[ev.Event] = []
        self.calls: dict[int, CallRecord] = {}
        self.call_list: list[CallRecord] = []
        self.commands: dict[int, CommandRecord] = {}
        self.jobs: dict[int, JobRecord] = {}
        self.layers: dict[tuple[str, str], LayerRecord] = {}  # By resource and layer.
        self.nodes: dict[str, EventHistory[ev.NodeChanged]] = {}
        self.daemons: dict[tuple[str, str], EventHistory[ev.DaemonChanged]] = {}  # By host and daemon.
        self.threads: dict[str, ThreadRecord] = {}
        self.states: dict[int, LuaStateRecord] = {}
        self.edits: dict[str, EventHistory[ev.ProjectFileChanged]] = {}
        self.ended: ev.RunEnded | None = None
        self._positions: defaultdict[type[ev.Event], list[int]] = defaultdict(list)
        self._by_type: defaultdict[type[ev.Event], list[Any]] = defaultdict(list)
        self._running: dict[int, CallRecord] = {}
        self._checkpoints: list[tuple[CallRecord, ...]] = []  # `_running` before every 1024th call.
        self._changes = IndexChanges(0)
        self._handlers: dict[type[ev.Event], Callable[[int, Any], None]] = {
            ev.CallStarted: self._call_started,
            ev.CallEnded: self._call_ended,
            ev.CallDropped: self._call_dropped,
            ev.CallSkipped: self._call_skipped,
            ev.RequestReviewed: self._reviewed,
            ev.Logged: self._add_effect,
            ev.Printed: self._add_effect,
            ev.FileChanged: self._add_effect,
            ev.Observed: self._add_effect,
            ev.StubWanted: self._add_effect,
            ev.CommandStarted: self._command_started,
            ev.CommandEnded: self._command_ended,
            ev.StateOpened: self._state_opened,
            ev.StateClosed: self._state_closed,
            ev.LoadFailed: self._load_failed,
            ev.JobSubmitted: self._job_submitted,
            ev.JobChanged: self._job_changed,
            ev.JobRequeued: self._job_requeued,
            ev.StepChanged: self._step_changed,
            ev.TaskChanged: self._task_changed,
            ev.ContainerChanged: self._container_changed,
            ev.NodeChanged: self._node_changed,
            ev.DaemonChanged: self._daemon_changed,
            ev.LayerChanged: self._layer_changed,
            ev.ProjectFileChanged: self._file_edited,
            ev.RunEnded: self._run_ended,
        }
        self.extend(events)

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return cls(trace.header, trace.events)

    def extend(self, batch: Iterable[ev.Event]) -> IndexChanges:
        events, positions, handlers = self.events, self._positions, self._handlers
        self._changes = IndexChanges(len(events))
        for position, event in enumerate(batch, len(events)):
            events.append(event)
            positions[type(event)].append(position)
            self._by_type[type(event)].append(event)
            if handler := handlers.get(type(event)):
                handler(position, event)
        return self._changes

    @property
    def end_us(self) -> int:
        return self.events[-1].time_us if self.events else 0

    def positions(self, kind: type[ev.Event]) -> list[int]:
        """Return the positions of the events of one type. The list grows with the trace."""
        return self._positions[kind]

    def all(self, kind: type[E]) -> Sequence[E]:
        """Return the events of one type. The list grows with the trace."""
        return self._by_type[kind]

    def effects(self, call: CallRecord, kind: type[E]) -> list[E]:
        """Return a call's effects of one type, such as its `Logged` or `FileChanged` events."""
        return [event for position in call.effects if isinstance(event := self.events[position], kind)]

    def hook(self, call: CallRecord) -> Hook | None:
        return self.hooks.get((call.started.plugin, call.started.hook))

    def running(self, upto: int = NOW) -> list[CallRecord]:
        """Return the calls that were running at position `upto`."""
        if upto >= len(self.events) - 1:
            return list(self._running.values())
        count = self.calls_started(upto)
        if not count:
            return []
        block = (count - 1) // _CHECKPOINT_EVERY
        candidates = (*self._checkpoints[block], *self.call_list[block * _CHECKPOINT_EVERY : count])
        return [call for call in candidates if call.end_position > upto]

    def calls_started(self, upto: int = NOW) -> int:
        """Return the number of calls that had started by position `upto`."""
        return bisect_right(self._positions[ev.CallStarted], upto)

    def position_at(self, time_us: int) -> int:
        """Return the position of the last event at or before a time, or -1 if there is none."""
        return bisect_right(self.events, time_us, key=lambda event: event.time_us) - 1

    def source(self, file: str, upto: int = NOW) -> bytes | None:
        """Return the content of a project file at position `upto`."""
        edit = self.edits[file].at(upto) if file in self.edits else None
        return edit.content if edit else self.header.setup.files.get(file)

    def source_of(self, call: CallRecord, file: str) -> bytes | None:
        """Return a file as the call's Lua state loaded it. After a failed edit, that is an older version."""
        state = self.states.get(call.started.state)
        return self.source(file, state.position if state else call.position)

    def _note_job(self, position: int, number: int) -> JobRecord:
        job = self.jobs.get(number)
        if job is None:
            job = self.jobs[number] = JobRecord(number, position)
        job.positions.append(position)
        self._changes.jobs[number] = job
        return job

    def _note_step(
        self, position: int, event: ev.StepChanged | ev.TaskChanged | ev.ContainerChanged
    ) -> StepRecord:
        steps = self._note_job(position, event.job).steps
        if event.job_step not in steps:
            steps[event.job_step] = StepRecord(event.job_step, position)
        return steps[event.job_step]

    def _add_effect(self, position: int, event: ev.Logged | ev.CommandStarted | ev.Cause) -> None:
        if event.call in self.calls:
            self.calls[event.call].effects.append(position)

    def _call_started(self, position: int, event: ev.CallStarted) -> None:
        if len(self.call_list) % _CHECKPOINT_EVERY == 0:
            self._checkpoints.append(tuple(self._running.values()))
        call = self.calls[event.call] = self._running[event.call] = CallRecord(event, position)
        self.call_list.append(call)
        self._changes.started.append(call)
        if event.thread not in self.threads:
            self.threads[event.thread] = ThreadRecord(event.thread, event.host)
        self.threads[event.thread].calls.append(call)
        if event.job is not None:
            self._note_job(position, event.job).calls.append(call)

    def _call_ended(self, position: int, event: ev.CallEnded) -> None:
        if call := self._running.pop(event.call, None):
            call.ended, call.end_position = event, position
            self._call_changed(position, call)

    def _call_dropped(self, position: int, event: ev.CallDropped) -> None:
        if call := self.calls.get(event.call):
            call.dropped, call.drop_position = event, position
            self._call_changed(position, call)

    def _call_changed(self, position: int, call: CallRecord) -> None:
        self._changes.ended.append(call)
        if call.started.job is not None:
            self._note_job(position, call.started.job)

    def _call_skipped(self, position: int, event: ev.CallSkipped) -> None:
        if event.job is not None:
            self._note_job(position, event.job).skipped.append(event)

    def _reviewed(self, position: int, event: ev.RequestReviewed) -> None:
        if call := self.calls.get(event.call):
            call.review = event
            call.effects.append(position)

    def _command_started(self, position: int, event: ev.CommandStarted) -> None:
        self.commands[event.command] = CommandRecord(event, position)
        self._add_effect(position, event)

    def _command_ended(self, position: int, event: ev.CommandEnded) -> None:
        if command := self.commands.get(event.command):
            command.ended, command.end_position = event, position
            self._add_effect(position, command.started)

    def _state_opened(self, position: int, event: ev.StateOpened) -> None:
        self.states[event.state] = LuaStateRecord(event, position)

    def _state_closed(self, position: int, event: ev.StateClosed) -> None:
        if event.state in self.states:
            self.states[event.state].close_position = position

    def _load_failed(self, position: int, event: ev.LoadFailed) -> None:
        if event.state in self.states:
            self.states[event.state].failure = event

    def _job_submitted(self, position: int, event: ev.JobSubmitted) -> None:
        self._note_job(position, event.job).submitted = event

    def _job_changed(self, position: int, event: ev.JobChanged) -> None:
        self._note_job(position, event.job).history.add(position, event)
        self._add_effect(position, event.cause)

    def _job_requeued(self, position: int, event: ev.JobRequeued) -> None:
        self._note_job(position, event.job)
        self._add_effect(position, event.cause)

    def _step_changed(self, position: int, event: ev.StepChanged) -> None:
        self._note_step(position, event).history.add(position, event)

    def _task_changed(self, position: int, event: ev.TaskChanged) -> None:
        self._note_step(position, event).tasks.setdefault(event.task, EventHistory()).add(position, event)

    def _container_changed(self, position: int, event: ev.ContainerChanged) -> None:
        self._note_step(position, event).containers.setdefault(event.node, EventHistory()).add(
            position, event
        )

    def _node_changed(self, position: int, event: ev.NodeChanged) -> None:
        self.nodes.setdefault(event.node, EventHistory()).add(position, event)
        self._add_effect(position, event.cause)

    def _daemon_changed(self, position: int, event: ev.DaemonChanged) -> None:
        self.daemons.setdefault((event.host, event.daemon), EventHistory()).add(position, event)
        self._add_effect(position, event.cause)

    def _layer_changed(self, position: int, event: ev.LayerChanged) -> None:
        key = (event.resource, event.layer)
        if key not in self.layers:
            self.layers[key] = LayerRecord(*key)
        layer = self._changes.layers[key] = self.layers[key]
        layer.history.add(position, event)
        self._add_effect(position, event.cause)
        if event.job is not None:
            self._note_job(position, event.job)
            if event.share:
                layer.held[event.job] = event.share
            else:
                layer.held.pop(event.job, None)

    def _file_edited(self, position: int, event: ev.ProjectFileChanged) -> None:
        self.edits.setdefault(event.file, EventHistory()).add(position, event)

    def _run_ended(self, position: int, event: ev.RunEnded) -> None:
        self.ended = event
