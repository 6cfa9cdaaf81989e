"""Explains a failing run in a few lines: the injected faults, their consequences and the violation."""

from collections.abc import Iterator

from msgspec import Struct, structs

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
    """One line of an explanation, and the moment in the trace that it describes."""

    text: str
    time_us: int
    step: int
    call: int | None = None
    decisive: bool = False  # This is the moment that caused the failure. Each explanation has one such line.


def explain(oracle: Oracle, problem: Problem, default_seed: int) -> list[ExplanationLine]:
    faults, seed = list(_fault_lines(oracle)), oracle.header.setup.seed
    is_in_hook = problem.rule in (RuleId.LUA_ERROR, RuleId.PROCESS_DIED, RuleId.HANG)
    last = _violation_line(oracle, problem, decisive=not faults or is_in_hook)
    if not last.decisive:
        faults[-1] = structs.replace(faults[-1], decisive=True)
    since = faults[0].step if faults else 0
    until = last.step if is_in_hook else oracle.events[-1].step
    # Something that also happened before the fault is not a consequence of it.
    first_by_text: dict[str, ExplanationLine] = {}
    for line in _consequence_lines(oracle, problem) if faults or problem.rule == RuleId.REQUEUE_LOOP else ():
        first_by_text.setdefault(line.text, line)
    consequences = [line for line in first_by_text.values() if since <= line.step <= until]
    lines = sorted([*faults, *consequences[:_MAX_CONSEQUENCES]], key=lambda line: line.step)
    if seed != default_seed:
        lines.insert(0, ExplanationLine(f"the threads ran in a different order (seed {seed})", 0, 0))
    elif not faults:
        lines.insert(0, ExplanationLine("no fault was injected", 0, 0))
    return [*lines, last]


def _fault_lines(oracle: Oracle) -> Iterator[ExplanationLine]:
    faulted = iter(oracle.faulted_commands())
    for entry in oracle.all(ev.Journaled):
        match entry.action:
            case journal.RunCommand(line=line):
                job = int(line.split()[-1])
                verb = "cancelled" if line.startswith("scancel") else "requeued"
                yield _in_context(oracle, _effect_event(oracle, entry), f"job {job} was {verb}", job=job)
            case journal.RestartController(crash=crash):
                yield _in_context(oracle, entry, "slurmctld crashed" if crash else "slurmctld was restarted")
            case journal.FailNode(node=node):
                yield _in_context(oracle, entry, f"node {node} failed", host=node)
            case journal.SlowCall(call=call, extra_us=extra_us) if call in oracle.calls:
                text = f"{_call_name(oracle.calls[call].started)} was descheduled for {duration(extra_us)}"
                yield ExplanationLine(f"{text} before a file operation", entry.time_us, entry.step, call)
            case journal.InjectCommandFault() if pair := next(faulted, None):
                action, command = pair[0], pair[1].started
                outcome = "failed" if action.fails else f"took {action.slowdown} times as long"
                caller = oracle.calls.get(command.call or 0)
                text = f"`{one_line(command.line, 60)}` {outcome}" + (
                    f" in {_call_name(caller.started)}" if caller else ""
                )
                yield ExplanationLine(text, command.time_us, command.step, command.call)


def _effect_event(oracle: Oracle, entry: ev.Journaled) -> ev.Event:
    """Return the event at which a command changed its job, which may be after a wait for the locks."""
    later = (event for event in oracle.all(ev.CommandStarted) if event.step >= entry.step)
    command = next((event.command for event in later if event.origin == "console"), 0)
    return next((event for event in oracle.all(ev.JobChanged) if event.cause.command == command), entry)


def _in_context(
    oracle: Oracle, event: ev.Event, text: str, job: int | None = None, host: str = ""
) -> ExplanationLine:
    """Describe a fault together with the hook that was running, or else with the state of the jobs."""
    running = [
        call.started
        for call in oracle.call_list
        if call.started.step < event.step <= (call.ended or event).step
        and job in (None, call.started.job)
        and host in ("", call.started.host)
    ]
    if running:
        call = max(running, key=lambda call: (call.job is not None, call.step))
        into_us = event.time_us - call.time_us
        when = f"{duration(into_us)} into" if into_us else "in the middle of"
        return ExplanationLine(f"{text} {when} {_call_name(call, job)}", event.time_us, event.step, call.call)
    states = {change.job: change.state for change in oracle.all(ev.JobChanged) if change.step < event.step}
    if job in states:
        text += f" while it was {states[job]}"
    elif active := [(job, state) for job, state in states.items() if state in _STATES_ON_NODES]:
        text += " while " + " and ".join(f"job {job} was {state}" for job, state in active[:2])
    return ExplanationLine(text, event.time_us, event.step)


def _consequence_lines(oracle: Oracle, problem: Problem) -> Iterator[ExplanationLine]:
    jobs_with_payload = {
        call.started.job for call in oracle.call_list if call.ended and call.ended.payload is not None
    }
    failed_call = oracle.calls.get(problem.call or 0)
    starts, start_failed = 0, False
    for event in oracle.events:
        record = oracle.calls.get(getattr(event, "call", None) or 0)
        call = record.started if record else None
        job = call.job if call else getattr(event, "job", None)
        if problem.job is not None and job not in (problem.job, None):
            continue
        text = ""
        match event:
            case ev.CallStarted() if record and (hook := oracle.hook(record)) and hook.family == "end":
                payload_missing = event.payload is None and job in jobs_with_payload
                text = f"{_call_name(event, problem.job)} ran{' without a payload' * payload_missing}"
            case ev.CallEnded() if call and event.outcome in ("failed", "timeout", "killed"):
                outcome = {"timeout": "timed out", "killed": "was killed"}.get(event.outcome)
                text = f"{_call_name(call, problem.job)} {outcome or f'returned {code(event.rc)}'}"
            case ev.CallDropped() if call:
                text = f"{_call_name(call, problem.job)} finished too late, so Slurm discarded its result"
            case ev.CallSkipped() if failed_call and event.host == failed_call.started.host:
                text = f"{event.hook} did not run on {event.host}"
            case ev.JobRequeued() if event.by_failure:
                text = f"job {event.job} was requeued"
            case ev.DaemonChanged(daemon="slurmctld", state="starting"):
                starts, start_failed = starts + 1, False
            case ev.DaemonChanged(daemon="slurmctld", state="running") if start_failed:
                text = event.cause.text  # The old slurmctld continues after a failed reconfigure.
            case ev.DaemonChanged(daemon="slurmctld", state="running") if starts > 1:
                text = "the new slurmctld started without the Lua variables of the old one"
            case ev.DaemonChanged(state="refused"):
                text = f"{event.daemon} failed to start"
                start_failed |= event.daemon == "slurmctld"
        if text:
            yield ExplanationLine(text, event.time_us, event.step, call.call if call else None)


def _violation_line(oracle: Oracle, problem: Problem, decisive: bool) -> ExplanationLine:
    location = describe.problem_place(problem)
    at_line = [
        event
        for event in oracle.events
        if getattr(event, "call", None) == problem.call
        and not isinstance(event, ev.CallStarted)
        and place(getattr(event, "place", None)) == location
    ]
    call = oracle.calls.get(problem.call or 0)
    event = at_line[0] if at_line else (call and call.ended) or oracle.events[-1]
    sentence = problem.message.split(". ")[0].rstrip(".")
    if not sentence.startswith(("Lua", "Slurm")):
        sentence = sentence[0].lower() + sentence[1:]
    text = problem.summary or sentence + (f" ({location})" if location else "")
    return ExplanationLine(text, event.time_us, event.step, problem.call, decisive)


def _call_name(call: ev.CallStarted, known_job: int | None = None) -> str:
    if call.job is None:
        return call.hook
    return call.hook if call.job == known_job else f"job {call.job}'s {call.hook}"
