"""Extracts from a trace what the scripts did, in a form that does not depend on Slurm's own wording."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from workbench.reports import values
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.records import CallRecord
from workbench.upgrade.source.gres import same_spelling
from workbench.util.text import one_line

# The aspects are listed from the cause to its effects, which is the order in which they are compared.
Aspect = Literal[
    "start",
    "result",
    "field",
    "verdict",
    "command",
    "file",
    "response",
    "message",
    "job",
    "expectation",
    "log",
]
_MAX_QUOTED = 160


class Effect(NamedTuple):
    """One thing that happened in a run."""

    value: object  # Two runs agree if their values are equal.
    text: str  # A clause that describes it.
    place: ev.Place | None = None
    hook: str = ""
    position: int = 0  # The position of its event in the trace.
    failure: ev.LuaFailure | None = None
    is_script_change: bool = True  # False for the value of a field that the script left as it was.


EffectKey = tuple[Aspect, object]


class RunOutcome:
    """The effects of one run, with keys that identify the same effect in a run on other versions."""

    def __init__(self, trace: Trace) -> None:
        index = TraceIndex.of(trace)
        self.effects: dict[EffectKey, Effect] = {}
        # The value of each argument and field, by owner and name.
        self.inputs: dict[tuple[object, str], str] = {}
        self.hits = {
            ev.Place(event.file, line): count
            for event in index.all(ev.LinesCovered)
            for line, count in event.hits.items()
        }
        self.stubs_wanted = index.all(ev.StubWanted)
        self.findings = trace.findings
        self.has_reconfigured = any(
            re.match(r"scontrol\s+rec", event.line) for event in index.all(ev.CommandStarted)
        )
        self._index = index
        own = (number for number, command in index.commands.items() if command.started.origin != "script")
        self._ordinals: dict[int | None, int] = {number: ordinal for ordinal, number in enumerate(own)}
        self._add_start()
        self._add_calls()
        self._add_commands()
        self._add_jobs()
        for position, check in zip(
            index.positions(ev.ExpectationChecked), index.all(ev.ExpectationChecked), strict=True
        ):
            text = (
                "the expectation is met"
                if check.ok
                else f"the scenario expects {check.expected}, but: {one_line(check.actual)}"
            )
            key = (check.line, check.expected)
            self.effects["expectation", key] = Effect(
                check.ok, text, ev.Place(check.file, check.line), "", position
            )

    @property
    def has_crashed(self) -> bool:
        return any(effect.failure and effect.failure.kind == "crash" for effect in self.effects.values())

    def _add_start(self) -> None:
        effect = Effect("runs", "the script loads")
        for failed in self._index.all(ev.LoadFailed):
            if not failed.kept_previous:
                text = f"the script does not load ({_error_text(failed.failure)})"
                effect = Effect(
                    "no script",
                    text,
                    failed.failure.place or ev.Place(failed.file, 1),
                    failure=failed.failure,
                )
                break
        else:
            for change in self._index.all(ev.DaemonChanged):
                if change.state == "refused":
                    problem = change.cause.problem
                    place = ev.Place(problem.file, problem.line or 1) if problem and problem.file else None
                    cause = (problem.message if problem else change.cause.text).rstrip(".")
                    effect = Effect("no daemon", f"{change.daemon} does not start ({cause})", place)
        self.effects["start", None] = effect

    def _add_calls(self) -> None:
        counts: Counter[object] = Counter()
        for call in self._index.call_list:
            started = call.started
            command = self._ordinals.get(call.review.command if call.review else started.command)
            identity = (
                started.hook,
                command,
                None if call.review else started.job,
                started.job_step,
                started.task,
            )
            counts[identity] += 1
            key = (*identity, counts[identity])
            self.inputs |= dict(_leaves(key, started.stack[1:]))
            self._add_result(key, call)
            self._add_side_effects(call)
            if call.review and call.review.accepted:
                self._add_fields(key, call, call.review)

    def _add_result(self, key: object, call: CallRecord) -> None:
        hook, ended, review = call.started.hook, call.ended, call.review
        if ended is None:
            return
        failure = ended.failure
        if failure and failure.kind == "crash":
            value, text = "crash", "slurmctld crashes"
        elif failure:
            value, text = "error", f"{hook} raises an error ({_error_text(failure)})"
            if review:
                value += " accepted" * review.accepted
                text += f", and the request is {'accepted' if review.accepted else 'rejected'}"
        elif review:
            value = "ok" if review.accepted else "failed"
            text = f"{hook} {'accepts' if review.accepted else 'rejects'} the request"
        else:
            value, text = ended.outcome, f"{hook} returns {values.code(ended.rc)}"
            text = text if ended.outcome in ("ok", "failed") else f"{hook} is stopped before it returns"
        self.effects["result", key] = Effect(value, text, call.last_place, hook, call.position, failure)
        if ended.outcome == "ok" and not review and ended.stack[1:]:
            response = ", ".join(result.text.removesuffix(".0") for result in ended.stack[1:])
            text = f"{hook} returns {_quoted(response)}"
            self.effects["response", key] = Effect(
                same_spelling(response), text, call.last_place, hook, call.position
            )

    def _add_fields(self, key: object, call: CallRecord, review: ev.RequestReviewed) -> None:
        hook = call.started.hook
        given = {
            field.name.strip('["]'): field.text
            for record in call.started.stack[1:2]
            for field in record.fields
        }
        left = given | {field.name: field.left for field in review.fields}
        written = {field.name: field.place for field in review.fields if field.got != field.left}
        for name, text in left.items():
            text = text.removesuffix(".0")
            clause = f"the script sets `{name}` to" if name in written else f"`{name}` stays"
            self.effects["field", (key, name)] = Effect(
                same_spelling(text),
                f"{clause} {one_line(values.explain_special_value(text), _MAX_QUOTED)}",
                written.get(name),
                hook,
                call.position,
                is_script_change=name in written,
            )

    def _add_side_effects(self, call: CallRecord) -> None:
        hook = call.started.hook
        for position in call.effects:
            match event := self._index.events[position]:
                case ev.CommandStarted():
                    effect = Effect(
                        True, f"the script runs {_quoted(event.line)}", event.place, hook, call.position
                    )
                    self.effects.setdefault(("command", same_spelling(event.line)), effect)
                case ev.Logged(place=ev.Place()):
                    text = event.text.rpartition("lua: ")[2]
                    effect = Effect(
                        True, f"the script logs {_quoted(text)}", event.place, hook, call.position
                    )
                    self.effects.setdefault(("log", same_spelling(text)), effect)
                case ev.FileChanged(effect=change) if change.kind == "file" and change.content:
                    earlier = self.effects.get(("file", change.path))
                    content = same_spelling(change.content.decode(errors="replace"))
                    whole = f"{earlier.value}{content}" if earlier and event.kept else content
                    self.effects["file", change.path] = Effect(
                        whole, f"the script writes to {change.path}", event.place, hook, call.position
                    )

    def _add_commands(self) -> None:
        calls = {call.review.command: call for call in self._index.call_list if call.review}
        for number, ordinal in self._ordinals.items():
            command, call = self._index.commands[number or 0], calls.get(number)
            ended, position = command.ended, command.end_position
            if ended and "bbstat" in command.started.line:
                text = f"the user sees {_quoted(ended.stdout)}"
                self.effects["response", ordinal] = Effect(
                    same_spelling(ended.stdout), text, None, "slurm_bb_get_status", position
                )
            if not (ended and call):
                continue
            lines, hook = ended.stderr.splitlines(), call.started.hook
            reason = lines.pop().rpartition("error: ")[2] if ended.status and lines else ""
            if call.review and call.review.accepted:
                written = (field.place for field in call.review.fields if field.got != field.left)
                text = f"Slurm refuses the request ({reason})" if ended.status else "the command succeeds"
                self.effects["verdict", ordinal] = Effect(
                    not ended.status, text, next(written, None), hook, call.position
                )
            if not (call.ended and call.ended.failure):
                for line in lines:
                    message = re.sub(r"^(\w+: )?(error: )?", "", line)
                    effect = Effect(
                        True, f"the user sees {_quoted(message)}", call.last_place, hook, call.position
                    )
                    self.effects["message", (ordinal, same_spelling(message))] = effect

    def _add_jobs(self) -> None:
        """Add the jobs that a hook caused to be held, or to fail."""
        for job in self._index.jobs.values():
            if last := job.history.at():
                call = self._index.calls.get(last.cause.call or 0)
                if call and last.state != "COMPLETED":
                    text = f"job {job.id} ends up {last.state} ({last.cause.text})"
                    self.effects["job", job.id] = Effect(
                        last.state, text, call.last_place, call.started.hook, job.history.positions[-1]
                    )


def _leaves(owner: object, arguments: Iterable[ev.Value]) -> Iterator[tuple[tuple[object, str], str]]:
    for value in arguments:
        yield (owner, value.name.strip('["]')), value.text
        yield from _leaves((owner, value.name), value.fields)


def _error_text(failure: ev.LuaFailure) -> str:
    return one_line(re.sub(r"^.*?:\d+: ", "", failure.message, count=1), _MAX_QUOTED)


def _quoted(text: str) -> str:
    return f"`{one_line(text.strip(), _MAX_QUOTED)}`"
