"""Follows a job's payloads from the hook that returns them to every hook that receives them."""

from bisect import bisect_right
from typing import Literal, NamedTuple

from msgspec import Struct, field

from workbench.slurm.declarations import Hook, PluginDeclaration
from workbench.slurm.states import JobState
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW, CallRecord, JobRecord

PayloadEffect = Literal[
    "set",  # The call returned the first payload.
    "replaced",  # The call returned a payload that differs from the one it received.
    "unchanged",  # The call could have returned another payload, but did not.
    "invalid",  # The second result cannot be a payload, for example because it is a table.
    "first-result",  # The call returned a string in the place of the code, and no second result.
    "failed",  # The call returned a second result together with a failure code.
    "late",  # The call returned a payload when the job was no longer waiting for it.
    "cannot-return",  # The call returned an extra result, but its hook cannot return a payload.
    "assigned",  # The call assigned to the payload in its argument, which Slurm does not read back.
]
_ACCEPTED: tuple[PayloadEffect, ...] = ("set", "replaced", "unchanged")


class PayloadHook(NamedTuple):
    """The part that a hook has in passing on a payload."""

    hook: Hook
    name: str  # What the script's author calls the payload, such as "payload" or "jobinfo".
    returns: bool
    is_first: bool  # Each attempt to start the job begins with this hook.

    @property
    def on_node(self) -> bool:
        return self.hook.family in ("node", "task")


def payload_hooks(declaration: PluginDeclaration) -> dict[str, PayloadHook]:
    """Return the hooks that return or receive a payload, by name.

    A payload is a hook's second result that is declared under the same name as an argument, or as a field
    of one.
    """

    def inputs(hook: Hook) -> set[str]:
        return {item.name for param in hook.params for item in (param, *param.fields)}

    second_results = {name for hook in declaration.hooks for name in hook.results[1:2]}
    names = second_results & {name for hook in declaration.hooks for name in inputs(hook)}
    first = next((hook for hook in declaration.hooks if names.intersection(hook.results[1:2])), None)
    found = {}
    for hook in declaration.hooks:
        returned = names.intersection(hook.results[1:2])
        if used := returned or names & inputs(hook):
            found[hook.name] = PayloadHook(hook, min(used), bool(returned), hook is first)
    return found


class PayloadStage(Struct, eq=False):
    """The calls of one hook that received the same payload, or the places where that hook was skipped."""

    role: PayloadHook
    received: bytes | None
    # The payload has been sent to the nodes in a credential, so root there and the job's owner can read it.
    exposed: bool
    calls: list[CallRecord] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)  # The positions of the `CallSkipped` events.
    hosts: set[str] = field(default_factory=set)
    running: int = 0
    failed: list[CallRecord] = field(default_factory=list)
    effects: dict[int, PayloadEffect] = field(default_factory=dict)  # By call id.
    dropped: list[CallRecord] = field(default_factory=list)  # The calls with a value that Slurm ignored.


class PayloadAttempt(Struct, eq=False):
    """One resource's payload during one attempt to start and run the job."""

    payload: bytes | None = None  # The latest payload that Slurm stored with the job.
    # By hook name, received payload, and whether the hook was skipped.
    stages: dict[tuple[str, bytes | None, bool], PayloadStage] = field(default_factory=dict)
    sent_to_nodes: set[bytes] = field(default_factory=set)
    requeued: bool = False


class PayloadHistory:
    """The payloads of one job. Moving forwards reads only the new events, so a live view stays cheap."""

    def __init__(self, index: TraceIndex, job: JobRecord) -> None:
        self.index, self.job = index, job
        self.attempts: dict[tuple[str, str], list[PayloadAttempt]] = {}  # By plugin kind and resource.
        self._roles = {kind.kind: payload_hooks(kind) for kind in index.header.declarations}
        self._stages: dict[int, tuple[PayloadAttempt, PayloadStage]] = {}  # By call id.
        self._events_read = 0

    def move_to(self, upto: int = NOW) -> None:
        """Make the history show the state just after the event at position `upto`."""
        count = bisect_right(self.job.positions, upto)
        if count < self._events_read:
            self.attempts, self._stages, self._events_read = {}, {}, 0
        for position in self.job.positions[self._events_read : count]:
            match event := self.index.events[position]:
                case ev.CallStarted():
                    self._call_started(event)
                case ev.CallEnded() if event.call in self._stages:
                    self._call_ended(event)
                case ev.CallDropped() if event.call in self._stages:
                    self._call_dropped(event)
                case ev.CallSkipped():
                    self._call_skipped(event, position)
                case ev.StepChanged() if event.state != "RUNNING" and event.job_step.isdigit():
                    self._srun_step_ended()
                case ev.JobRequeued():
                    for attempts in self.attempts.values():
                        attempts[-1].requeued = True
        self._events_read = count

    def locate(self, call: int) -> tuple[PayloadAttempt, PayloadStage] | None:
        return self._stages.get(call)

    def _call_started(self, event: ev.CallStarted) -> None:
        role = self._roles.get(event.plugin, {}).get(event.hook)
        if role is None or event.built_in:
            return
        attempts = self.attempts.setdefault((event.plugin, event.resource), [])
        if role.is_first or not attempts:
            attempts.append(PayloadAttempt())
        attempt = attempts[-1]
        if role.on_node and event.payload is not None:
            attempt.sent_to_nodes.add(event.payload)
        elif not role.on_node and not event.job_step:
            attempt.payload = event.payload  # A crash can lose a result before Slurm has stored it.
        stage = _stage_for(attempt, role, event.payload, is_skipped=False)
        stage.calls.append(self.index.calls[event.call])
        stage.hosts.add(event.host)
        stage.running += 1
        self._stages[event.call] = attempt, stage

    def _call_ended(self, event: ev.CallEnded) -> None:
        (attempt, stage), call = self._stages[event.call], self.index.calls[event.call]
        stage.running -= 1
        if event.outcome != "ok":
            stage.failed.append(call)
        if effect := self._effect(call, event, stage.role):
            stage.effects[call.id] = effect
            if effect not in _ACCEPTED:
                stage.dropped.append(call)
        # A payload that a hook returns for one step does not replace the job's.
        if event.payload is not None and not call.started.job_step:
            attempt.payload = event.payload

    def _effect(self, call: CallRecord, ended: ev.CallEnded, role: PayloadHook) -> PayloadEffect | None:
        received = call.started.payload
        if ended.payload is not None and ended.payload != received:
            return "set" if received is None else "replaced"
        if ended.payload is None and not ended.failure:
            types = [value.type for value in ended.stack]
            if not role.returns and ended.returned > len(role.hook.results):
                return "cannot-return"
            if role.returns and types[1:2] not in ([], ["nil"]):
                return "invalid" if ended.outcome == "ok" else "failed"
            if role.returns and ended.outcome == "ok" and types[:1] == ["string"]:
                return "first-result"
        for observed in self.index.effects(call, ev.Observed):
            if observed.what == "write-dropped" and observed.name.partition(".")[2] == role.name:
                return "assigned"
        return "unchanged" if role.returns and ended.outcome == "ok" else None

    def _call_dropped(self, event: ev.CallDropped) -> None:
        (attempt, stage), call = self._stages[event.call], self.index.calls[event.call]
        if call.ended and call.ended.payload is not None:
            attempt.payload = call.started.payload
            stage.effects[call.id] = "late"
            if call not in stage.dropped:
                stage.dropped.append(call)

    def _srun_step_ended(self) -> None:
        """The step's credential carried the payload, even if the script defines no hook on the nodes."""
        for attempts in self.attempts.values():
            attempt = attempts[-1]
            if attempt.payload is not None and not attempt.sent_to_nodes:
                attempt.sent_to_nodes.add(attempt.payload)

    def _call_skipped(self, event: ev.CallSkipped, position: int) -> None:
        role = self._roles.get(event.plugin, {}).get(event.hook)
        attempts = self.attempts.get((event.plugin, event.resource))
        if role is None or not attempts:
            return
        attempt, state = attempts[-1], self.job.history.at(position)
        # The nodes of a running job have its credential, even if the script does not load there.
        if role.on_node and attempt.payload is not None and state and state.state == JobState.RUNNING:
            attempt.sent_to_nodes.add(attempt.payload)
        stage = _stage_for(attempt, role, attempt.payload, is_skipped=True)
        stage.skipped.append(position)
        stage.hosts.add(event.host)


def _stage_for(
    attempt: PayloadAttempt, role: PayloadHook, received: bytes | None, is_skipped: bool
) -> PayloadStage:
    key = role.hook.name, received, is_skipped
    if key not in attempt.stages:
        attempt.stages[key] = PayloadStage(role, received, exposed=received in attempt.sent_to_nodes)
    return attempt.stages[key]
