"""A compact record of each hook call, shared by the finding rules and a scenario's expectations."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import Struct

from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.trace.model import TraceHeader


class CallSummary(Struct, gc=False, kw_only=True):
    """A summary of one hook call. It copies what it needs, so that the call's events can be freed."""

    id: int
    plugin: str
    hook: Hook
    state: ev.StateOpened
    host: str
    job: int | None
    task: int | None
    resource: str
    command: int | None  # The command, such as sbatch, that caused the call.
    start_us: int
    deadline_us: int | None
    locked: bool  # The call holds the controller's locks.
    checked: bool  # The finding rules apply. They skip built-in hooks and hooks that are not declared.
    had_payload: bool
    payload: bytes | None  # The payload that the call returned, or else the one that it was given.
    arguments: tuple[ev.Value, ...]  # Emptied by `CallIndex.release_arguments`.
    definition: ev.Place | None
    place: ev.Place | None  # The definition while the call runs, and its last line once it has ended.
    outcome: ev.Outcome | None = None
    rc: int = 0
    slowest: ev.CommandStarted | None = None  # The slowest command that the call ran.
    slowest_us: int = 0
    command_count: int = 0
    commands_us: int = 0  # The time that all of its commands took.

    @property
    def slowest_place(self) -> ev.Place | None:
        return self.slowest.place if self.slowest else None


class CallIndex:
    """Builds a `CallSummary` for each hook call from the events of a run, as they arrive.

    Unlike `TraceIndex`, it does not keep the events, so it suits a long run that frees them.
    """

    def __init__(self, header: TraceHeader) -> None:
        self.calls: dict[int, CallSummary] = {}
        self.ended: list[CallSummary] = []  # In the order in which they ended.
        self.states: dict[int, ev.StateOpened] = {}
        self._hooks = {(kind.kind, hook.name): hook for kind in header.declarations for hook in kind.hooks}
        self._running_commands: dict[int, ev.CommandStarted] = {}
        self._ended_with_arguments: set[int] = set()

    def handlers(self) -> Mapping[type[ev.Event], Callable[[Any], None]]:
        return {
            ev.StateOpened: self._state_opened,
            ev.CallStarted: self._call_started,
            ev.CallEnded: self._call_ended,
            ev.CallDropped: self._call_dropped,
            ev.CommandStarted: self._command_started,
            ev.CommandEnded: self._command_ended,
        }

    def release_arguments(self, keep: Collection[int]) -> None:
        """Free the arguments of the calls that have ended, except for the calls in `keep`."""
        for call in self._ended_with_arguments.difference(keep):
            self.calls[call].arguments = ()
        self._ended_with_arguments.intersection_update(keep)

    def _state_opened(self, event: ev.StateOpened) -> None:
        self.states[event.state] = event

    def _call_started(self, event: ev.CallStarted) -> None:
        if event.state not in self.states:  # The trace is damaged.
            return
        # An edit of slurm.conf during the run can enable a plugin kind that the header does not declare.
        hook = self._hooks.get((event.plugin, event.hook))
        self.calls[event.call] = CallSummary(
            id=event.call,
            plugin=event.plugin,
            hook=hook or Hook(event.hook, params=(), doc="", runs_in="", state="", family="daemon"),
            state=self.states[event.state],
            host=event.host,
            job=event.job,
            task=event.task,
            resource=event.resource,
            command=event.command,
            start_us=event.time_us,
            deadline_us=event.deadline_us,
            locked=event.locked,
            checked=hook is not None and not event.built_in,
            had_payload=event.payload is not None,
            payload=event.payload,
            arguments=event.stack,
            definition=event.place,
            place=event.place,
        )

    def _call_ended(self, event: ev.CallEnded) -> None:
        if not (call := self.calls.get(event.call)):
            return
        if call.outcome is None:
            self.ended.append(call)
            self._ended_with_arguments.add(call.id)
        call.outcome, call.rc = event.outcome, event.rc
        call.place = event.place or call.place
        if event.payload is not None:
            call.payload = event.payload
        for started in [started for started in self._running_commands.values() if started.call == call.id]:
            self._time_command(self._running_commands.pop(started.command), event.time_us)

    def _call_dropped(self, event: ev.CallDropped) -> None:
        if (call := self.calls.get(event.call)) and call.outcome:
            call.outcome = "dropped"

    def _command_started(self, event: ev.CommandStarted) -> None:
        if event.call in self.calls:
            self._running_commands[event.command] = event

    def _command_ended(self, event: ev.CommandEnded) -> None:
        if started := self._running_commands.pop(event.command, None):
            self._time_command(started, event.time_us)

    def _time_command(self, started: ev.CommandStarted, end_us: int) -> None:
        call = self.calls[started.call or 0]
        call.command_count += 1
        call.commands_us += end_us - started.time_us
        if end_us - started.time_us > call.slowest_us:
            call.slowest, call.slowest_us = started, end_us - started.time_us
