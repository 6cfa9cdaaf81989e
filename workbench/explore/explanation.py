"""A failing run in a few sentences: what was done to it, what followed, and what broke."""

from collections.abc import Iterator

from msgspec import Struct

from workbench.explore.oracle import Oracle
from workbench.reports import describe
from workbench.reports.values import code, duration, place
from workbench.slurm.states import JobState
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.util.problems import Problem, RuleId
from workbench.util.text import one_line

_MAX_CONSEQUENCES = 4
_STATES_ON_NODES = (JobState.CONFIGURING, JobState.RUNNING, JobState.COMPLETING)


class ExplanationLine(Struct, frozen=True):
    """One sentence, and its moment in the trace."""

    text: str
    time_us: int
    step: int
    call: int | None = None
    decisive: bool = False


def explain(evidence: Oracle, problem: Problem, plain_seed: int) -> list[ExplanationLine]:
    faults, seed = list(_faults(evidence)), evidence.header.setup.seed
    last = _violation(
        evidence, problem, decisive=not faults or problem.rule in (RuleId.LUA_ERROR, RuleId.HANG)
    )
    if not last.decisive:
        it = faults[-1]
        faults[-1] = ExplanationLine(it.text, it.time_us, it.step, it.call, decisive=True)
    since = faults[0].step if faults else 0
    until = last.step if problem.rule in (RuleId.LUA_ERROR, RuleId.HANG) else evidence.events[-1].step
    firsts: dict[str, ExplanationLine] = {}  # What happened before the fault too is no consequence of it.
    for beat in _consequences(evidence, problem) if faults or problem.rule == RuleId.REQUEUE_LOOP else ():
        firsts.setdefault(beat.text, beat)
    sequel = [beat for beat in firsts.values() if since <= beat.step <= until][:_MAX_CONSEQUENCES]
    beats = sorted([*faults, *sequel], key=lambda it: it.step)
    if seed != plain_seed:
        beats.insert(0, ExplanationLine(f"the threads ran in the order of seed {seed}", 0, 0))
    elif not faults:
        beats.insert(0, ExplanationLine("no fault was needed", 0, 0))
    return [*beats, last]


def _faults(evidence: Oracle) -> Iterator[ExplanationLine]:
    spoilt = iter(evidence.faulted_commands())
    for entry in evidence.all(ev.Journaled):
        match entry.action:
            case journal.RunCommand(line=line):
                job = int(line.split()[-1])
                verb = "cancelled" if line.startswith("scancel") else "requeued"
                yield _during(evidence, _arrival(evidence, entry), f"job {job} was {verb}", job=job)
            case journal.RestartController(crash=crash):
                yield _during(evidence, entry, "slurmctld crashed" if crash else "slurmctld was restarted")
            case journal.FailNode(node=node):
                yield _during(evidence, entry, f"node {node} died", host=node)
            case journal.SlowCall(call=call, extra_us=extra_us) if call in evidence.calls:
                text = f"{_title(evidence.calls[call].started)} lost its processor for {duration(extra_us)}"
                yield ExplanationLine(f"{text} before a file operation", entry.time_us, entry.step, call)
            case journal.InjectCommandFault() if met := next(spoilt, None):
                action, command = met[0], met[1].started
                how = "failed" if action.fails else f"took {action.slowdown} times as long"
                caller = evidence.calls.get(command.call or 0)
                text = f"`{one_line(command.line, 60)}` {how}" + (
                    f" in {_title(caller.started)}" if caller else ""
                )
                yield ExplanationLine(text, command.time_us, command.step, command.call)


def _arrival(evidence: Oracle, entry: ev.Journaled) -> ev.Event:
    """When the command reached the job, having waited for the controller's locks."""
    typed = (it for it in evidence.all(ev.CommandStarted) if it.origin == "console" and it.step >= entry.step)
    command = next((it.command for it in typed), 0)
    return next((it for it in evidence.all(ev.JobChanged) if it.cause.command == command), entry)


def _during(
    evidence: Oracle, at: ev.Event, what: str, job: int | None = None, host: str = ""
) -> ExplanationLine:
    running = [
        call.started
        for call in evidence.call_list
        if call.started.step < at.step <= (call.ended or at).step
        and job in (None, call.started.job)
        and host in ("", call.started.host)
    ]
    if running:
        call = max(running, key=lambda it: (it.job is not None, it.step))
        into_us = at.time_us - call.time_us
        when = f"{duration(into_us)} into" if into_us else "in the middle of"
        return ExplanationLine(f"{what} {when} {_title(call, job)}", at.time_us, at.step, call.call)
    states = {it.job: it.state for it in evidence.all(ev.JobChanged) if it.step < at.step}
    if job in states:
        what += f" while it was {states[job]}"
    elif active := [(job, state) for job, state in states.items() if state in _STATES_ON_NODES]:
        what += " while " + " and ".join(f"job {job} was {state}" for job, state in active[:2])
    return ExplanationLine(what, at.time_us, at.step)


def _consequences(evidence: Oracle, problem: Problem) -> Iterator[ExplanationLine]:
    carriers = {
        call.started.job for call in evidence.call_list if call.ended and call.ended.payload is not None
    }
    failed_call = evidence.calls.get(problem.call or 0)
    starts = 0
    for event in evidence.events:
        record = evidence.calls.get(getattr(event, "call", None) or 0)
        call = record.started if record else None
        job = call.job if call else getattr(event, "job", None)
        if problem.job is not None and job not in (problem.job, None):
            continue
        text = ""
        match event:
            case ev.CallStarted() if record and (hook := evidence.hook(record)) and hook.family == "end":
                lacks = event.payload is None and job in carriers
                text = f"{_title(event, problem.job)} ran" + (" with no payload" if lacks else "")
            case ev.CallEnded() if call and event.outcome in ("failed", "timeout", "killed"):
                how = {"timeout": "timed out", "killed": "was killed"}.get(event.outcome)
                text = f"{_title(call, problem.job)} {how or f'returned {code(event.rc)}'}"
            case ev.CallDropped() if call:
                text = f"the result of {_title(call, problem.job)} came too late and was dropped"
            case ev.CallSkipped() if failed_call and event.host == failed_call.started.host:
                text = f"{event.hook} did not run on {event.host}"
            case ev.JobRequeued() if event.by_failure:
                text = f"job {event.job} was requeued"
            case ev.DaemonChanged(daemon="slurmctld", state="starting"):
                starts += 1
            case ev.DaemonChanged(daemon="slurmctld", state="running") if starts > 1:
                text = "the new slurmctld had none of the old one's Lua variables"
            case ev.DaemonChanged(state="refused"):
                text = f"{event.daemon} refused to start"
        if text:
            yield ExplanationLine(text, event.time_us, event.step, call.call if call else None)


def _violation(evidence: Oracle, problem: Problem, decisive: bool) -> ExplanationLine:
    where = describe.problem_place(problem)
    at_line = [
        event
        for event in evidence.events
        if getattr(event, "call", None) == problem.call
        and not isinstance(event, ev.CallStarted)
        and place(getattr(event, "place", None)) == where
    ]
    call = evidence.calls.get(problem.call or 0)
    at = at_line[0] if at_line else (call and call.ended) or evidence.events[-1]
    sentence = problem.message.split(". ")[0].rstrip(".")
    text = problem.summary or sentence[0].lower() + sentence[1:] + (f" ({where})" if where else "")
    return ExplanationLine(text, at.time_us, at.step, problem.call, decisive)


def _title(call: ev.CallStarted, known_job: int | None = None) -> str:
    if call.job is None:
        return call.hook
    return call.hook if call.job == known_job else f"job {call.job}'s {call.hook}"
