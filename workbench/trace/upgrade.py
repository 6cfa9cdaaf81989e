"""Fills in the fields that traces of revision 0 do not have.

Those traces record some facts only in the workbench's own sentences. This is the only module that may
match such sentences, and its patterns must keep the wording of that release.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.slurm.declarations import Field, Hook
from workbench.trace import events as ev
from workbench.trace.model import Trace
from workbench.util.problems import Problem, RuleId

_LIMIT_MESSAGE = re.compile(
    r"machine\.limits\.\w+ in the scenario|processes at once\.$|^Commands were nested more than"
    r"|is too large for the workbench to convert$"
)
_EXIT_MESSAGE = re.compile(r"the script called os\.exit\(-?\d+\), which ends the process")
_NOTE_PREFIXES = ("(workbench) ", "debug:  (workbench) ")


def upgrade(trace: Trace) -> Trace:
    """Return the trace with the newer fields filled in. It keeps its revision number."""
    if trace.header.revision > 0:
        return trace
    declarations = tuple(
        replace(declaration, hooks=tuple(map(_upgrade_hook, declaration.hooks)))
        for declaration in trace.header.declarations
    )
    events = list(_upgrade_events(trace.events))
    reported = {
        (event.problem.message, event.problem.file, event.problem.line): event.problem.subject
        for event in events
        if isinstance(event, ev.ProblemFound)
    }
    findings = [
        replace(problem, subject=reported.get((problem.message, problem.file, problem.line), ""))
        for problem in trace.findings
    ]
    return Trace(replace(trace.header, declarations=declarations), events, findings)


def _upgrade_hook(hook: Hook) -> Hook:
    return replace(
        hook,
        params=tuple(map(_upgrade_field, hook.params)),
        client_side=hook.runs_in.startswith("the command"),
        periodic=hook.family == "daemon" and "thread" in hook.runs_in,
    )


def _upgrade_field(field: Field) -> Field:
    hint = field.doc.partition(". ")[2] if field.unset else ""
    return replace(field, fields=tuple(map(_upgrade_field, field.fields)), unset_hint=hint)


def _upgrade_events(events: Sequence[ev.Event]) -> Iterator[ev.Event]:
    previous: ev.Event | None = None
    bad_inputs: dict[str, Problem] = {}
    for event in events:
        match event:
            case ev.Logged() if event.text.startswith(_NOTE_PREFIXES):
                event = replace(event, note=event.text.partition(_NOTE_PREFIXES[0])[2])
            case ev.CallEnded() if event.failure or event.timeout:
                failure = event.failure and _upgrade_failure(event.failure)
                timeout = event.timeout and replace(
                    event.timeout, line_limit=event.timeout.cut_short.endswith("lines")
                )
                event = replace(event, failure=failure, timeout=timeout)
            case ev.LoadFailed():
                event = replace(event, failure=_upgrade_failure(event.failure))
            case ev.Observed(what="hang"):
                event = replace(event, line_limit=event.detail.endswith("lines"))
            case ev.ProblemFound() if isinstance(previous, ev.StubWanted):
                event = replace(event, problem=replace(event.problem, subject=previous.name))
            case ev.ProblemFound() if event.problem.rule == RuleId.BAD_INPUT:
                bad_inputs[_released_text(event.problem)] = event.problem
            case ev.DaemonChanged(state="refused"):
                event = replace(event, cause=replace(event.cause, problem=bad_inputs.get(event.cause.text)))
        previous = event
        yield event


def _upgrade_failure(failure: ev.LuaFailure) -> ev.LuaFailure:
    if _LIMIT_MESSAGE.search(failure.message):
        return replace(failure, kind="limit")
    return replace(failure, kind="exit") if _EXIT_MESSAGE.match(failure.message) else failure


def _released_text(problem: Problem) -> str:
    place = ":".join(str(part) for part in (problem.file, problem.line) if part)
    return " ".join(filter(None, (place and f"{place}:", problem.message, problem.fix)))
