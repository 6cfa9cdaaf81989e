"""Turn what was done to a run by hand into a scenario, with expectations taken from playing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import convert, structs

from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.scenario import scenario as steps
from workbench.project.scenario.scenario import Scenario, ScenarioStep, TimedAction, read_scenario
from workbench.project.scenario.writer import write_scenario
from workbench.reports.values import payload_text
from workbench.sim import SECOND
from workbench.slurm.states import JobState
from workbench.trace.events import (
    CommandEnded,
    CommandStarted,
    Event,
    ExpectationChecked,
    JobChanged,
    Journaled,
    RunEnded,
)
from workbench.trace.index import TraceIndex
from workbench.trace.journal import (
    FailNode,
    JournalEntry,
    RestartController,
    RunCommand,
    SaveFile,
    ShellResult,
)
from workbench.trace.model import Setup, Trace
from workbench.util.text import one_line

_MAX_JOBS = 20
_MAX_REPAIRS = 4
_LONGEST_REMARK = 300
_WAIT_IF_NEVER_IDLE_S = 600


def timed_actions(journal: Sequence[JournalEntry]) -> tuple[TimedAction, ...]:
    """Saves stay out: a scenario tests the files as they are on disk."""
    return tuple(
        TimedAction(at=entry.time_us / SECOND, step=entry.step, do=entry.action)
        for entry in journal
        if not isinstance(entry.action, ShellResult | SaveFile)
    )


def scenario_from_run(setup: Setup, journal: Sequence[JournalEntry], title: str) -> str:
    """Comments at its top say what it leaves out, and whether it fails as the project stands."""
    saved = {it.action.file: it.action.content for it in journal if isinstance(it.action, SaveFile)}
    saved.pop(setup.scenario, None)
    setup_now = structs.replace(setup, files=setup.files | saved)
    with SupervisedRunner() as watchdog:
        draft = structs.replace(_with_journal(watchdog.run(setup, journal)), title=title)
        draft, trace = _repaired(draft, setup_now, watchdog)
        draft = structs.replace(draft, steps=(*draft.steps, *_end_state(trace)))
        draft, trace = _repaired(draft, setup_now, watchdog)
    remarks = (f"# {one_line(remark, _LONGEST_REMARK)}\n" for remark in _header_comments(saved, trace))
    return "".join(remarks) + write_scenario(draft)


def _repaired(draft: Scenario, setup: Setup, watchdog: SupervisedRunner) -> tuple[Scenario, Trace]:
    """With its run. One repair can upset the steps after it, so there are several rounds."""
    repairs_left = _MAX_REPAIRS
    while True:
        text = write_scenario(draft).encode()
        draft = read_scenario(setup.scenario, text)  # Now each step knows its line.
        files = setup.files | {setup.scenario: text}
        trace = watchdog.run(structs.replace(setup, files=files), settle=False)
        mended = tuple(_with_actual_results(draft.steps, trace.events))
        if mended == draft.steps or not repairs_left:
            return draft, trace
        draft, repairs_left = structs.replace(draft, steps=mended), repairs_left - 1


def _header_comments(saved: Iterable[str], trace: Trace) -> Iterator[str]:
    for file in saved:
        yield f"{file} was edited during the run. This scenario plays its last version from the start."
    for event in trace.events:
        if isinstance(event, ExpectationChecked) and not event.ok:
            yield f"It fails for now. Expected: {event.expected}. Actual: {event.actual}"
        elif isinstance(event, RunEnded) and event.reason == "limit":
            yield f"It fails for now: the run is ended because {event.detail}."


def _with_journal(trace: Trace) -> Scenario:
    setup, journal = trace.header.setup, trace.journal()
    scenario = read_scenario(setup.scenario, setup.files[setup.scenario])
    rest = next((i for i, event in enumerate(trace.events) if isinstance(event, RunEnded)), len(trace.events))
    later = trace.events[rest:]
    actions = [event.action for event in later if isinstance(event, Journaled)]
    added: list[ScenarioStep] = [steps.UntilIdleStep(True)]
    if all(
        isinstance(it, RunCommand | RestartController | FailNode | SaveFile | ShellResult) for it in actions
    ):
        added = list(_as_steps(later))  # These read better; a race that was staged needs its exact steps.
        journal = journal[: len(journal) - len(actions)]
    return structs.replace(
        scenario,
        seed=setup.seed or None,
        lua=None if setup.lua == "5.4" else setup.lua,
        actions=tuple(sorted((*timed_actions(journal), *scenario.actions), key=lambda it: it.at)),
        steps=(*scenario.steps, *added),
    )


def _as_steps(events: Sequence[Event]) -> Iterator[ScenarioStep]:
    """What was done after the scenario's own steps, and the waits between."""
    typed = [it.command for it in events if isinstance(it, CommandStarted) and it.origin == "console"]
    ends = {it.command: it for it in events if isinstance(it, CommandEnded)}
    entries = [it for it in events if isinstance(it, Journaled) and not isinstance(it.action, ShellResult)]
    now_us = 0
    for event in events:
        if isinstance(event, RunEnded):
            yield steps.UntilIdleStep(True)
            now_us = event.time_us
        elif entries and event is entries[0]:
            action = entries.pop(0).action
            if event.time_us > now_us:
                yield steps.SleepStep((event.time_us - now_us) / SECOND)
                now_us = event.time_us
            if isinstance(action, RunCommand):
                end = ends.get(typed.pop(0)) if typed else None
                background = end is None or bool(entries and entries[0].time_us < end.time_us)
                yield _expecting_result(
                    steps.CommandStep(action.line, action.user, stdout="", background=background), end
                )
                now_us = end.time_us if end and not background else now_us
            elif isinstance(action, RestartController):
                yield steps.CrashStep("slurmctld") if action.crash else steps.RestartStep("slurmctld")
            elif isinstance(action, FailNode):
                yield steps.FailNodeStep(action.node)


def _expecting_result(step: steps.CommandStep, end: CommandEnded | None) -> steps.CommandStep:
    if end is None:
        return steps.CommandStep(step.run, step.user, "any", background=True)
    stdout = end.stdout.rstrip() if step.stdout is not None or step.stdout_has or step.stdout_lacks else None
    reasons = tuple(end.stderr.splitlines()[:1]) if end.status else ()
    return steps.CommandStep(
        step.run, step.user, end.status, stdout, stderr_has=reasons, background=step.background
    )


def _with_actual_results(old: Sequence[ScenarioStep], events: Sequence[Event]) -> Iterator[ScenarioStep]:
    """Each step whose expectation failed now expects what happened, or only takes the time that it took."""
    failed = {it.line for it in events if isinstance(it, ExpectationChecked) and not it.ok}
    started = (it.command for it in events if isinstance(it, CommandStarted) and it.origin == "scenario")
    ends = {it.command: it for it in events if isinstance(it, CommandEnded)}
    for step in old:
        end = ends.get(next(started, 0)) if isinstance(step, steps.CommandStep) else None
        if step.line not in failed:
            yield step
        elif isinstance(step, steps.CommandStep):
            yield _expecting_result(step, end)
        elif isinstance(step, steps.UntilStep):
            yield steps.SleepStep(step.until.within)
        elif isinstance(step, steps.UntilIdleStep):
            yield steps.SleepStep(_WAIT_IF_NEVER_IDLE_S)


def _end_state(trace: Trace) -> Iterator[ScenarioStep]:
    index = TraceIndex.of(trace)
    latest = {change.job: change for change in index.all(JobChanged)}
    jobs = sorted(latest)[-_MAX_JOBS:]
    for job in (latest[number] for number in jobs):
        condition = {"job": job.job, "state": job.state, "within": 0}
        reason = job.reason if job.state == JobState.PENDING else None
        yield steps.UntilStep(structs.replace(convert(condition, steps.JobCondition), reason=reason))
    calls = Counter(
        (
            call.started.job,
            call.started.hook,
            call.outcome,
            payload_text(call.payload) if call.payload else "",
        )
        for call in sorted(index.call_list, key=lambda call: call.end_position)
        if call.ended and call.started.job in jobs
    )
    for (number, hook, outcome, payload), count in calls.items():
        alone = sum(key[:3] == (number, hook, outcome) for key in calls) == 1
        pattern = steps.CallPattern(hook, job=number, outcome=outcome, count=count)
        yield steps.ExpectCall(
            pattern if alone and not payload else structs.replace(pattern, payload=payload)
        )
    for rule in dict.fromkeys(finding.rule for finding in trace.findings):
        yield steps.ExpectFinding(steps.FindingPattern(rule))
    if not trace.findings:
        yield steps.ExpectNoFindings(True)
