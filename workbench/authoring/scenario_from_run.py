"""Turns an interactive run into a scenario whose expectations match what happened."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import convert, structs

from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.project_settings import read_project_settings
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
_MAX_ROUNDS = 4
_MAX_COMMENT_LENGTH = 300
_WAIT_IF_NEVER_IDLE_S = 600


def timed_actions(journal: Sequence[JournalEntry]) -> tuple[TimedAction, ...]:
    """Convert a journal to scenario actions. It omits saved edits, since a scenario uses files on disk."""
    return tuple(
        TimedAction(at=entry.time_us / SECOND, step=entry.step, do=entry.action)
        for entry in journal
        if not isinstance(entry.action, ShellResult | SaveFile)
    )


def scenario_from_run(setup: Setup, journal: Sequence[JournalEntry], title: str) -> str:
    """Return the scenario's text. Comments at its top name the edited files and any failing expectation."""
    saved = {
        entry.action.file: entry.action.content for entry in journal if isinstance(entry.action, SaveFile)
    }
    saved.pop(setup.scenario, None)
    edited_setup = structs.replace(setup, files=setup.files | saved)
    with SupervisedRunner() as runner:
        draft = structs.replace(_scenario_with_journal(runner.run(setup, journal)), title=title)
        draft, trace = _fit_expectations(draft, edited_setup, runner)
        draft = structs.replace(draft, steps=(*draft.steps, *_final_state_steps(trace)))
        draft, trace = _fit_expectations(draft, edited_setup, runner)
    comments = (f"# {one_line(comment, _MAX_COMMENT_LENGTH)}\n" for comment in _header_comments(saved, trace))
    return "".join(comments) + write_scenario(draft)


def _fit_expectations(draft: Scenario, setup: Setup, runner: SupervisedRunner) -> tuple[Scenario, Trace]:
    """Return the updated scenario and its trace. It takes rounds, since an update can affect later steps."""
    rounds_left = _MAX_ROUNDS
    while True:
        text = write_scenario(draft).encode()
        draft = read_scenario(setup.scenario, text)  # Parsing gives each step its line number.
        files = setup.files | {setup.scenario: text}
        trace = runner.run(structs.replace(setup, files=files), settle=False)
        updated = tuple(_with_actual_results(draft.steps, trace.events))
        if updated == draft.steps or not rounds_left:
            return draft, trace
        draft, rounds_left = structs.replace(draft, steps=updated), rounds_left - 1


def _header_comments(saved: Iterable[str], trace: Trace) -> Iterator[str]:
    for file in saved:
        yield f"{file} was edited during the run. This scenario uses its last version from the start."
    for event in trace.events:
        if isinstance(event, ExpectationChecked) and not event.ok:
            yield f"This scenario currently fails. Expected {event.expected}. Actual: {event.actual}"
        elif isinstance(event, RunEnded) and event.reason == "limit":
            yield f"This scenario currently fails. The run is stopped because {event.detail}."


def _scenario_with_journal(trace: Trace) -> Scenario:
    setup, journal = trace.header.setup, trace.journal()
    scenario = read_scenario(setup.scenario, setup.files[setup.scenario])
    end = next((i for i, event in enumerate(trace.events) if isinstance(event, RunEnded)), len(trace.events))
    later = trace.events[end:]
    actions = [event.action for event in later if isinstance(event, Journaled)]
    added: list[ScenarioStep] = [steps.UntilIdleStep(True)]
    # Steps are easier to read than timed actions, but only timed actions can reproduce a race exactly.
    step_like = RunCommand | RestartController | FailNode | SaveFile | ShellResult
    if all(isinstance(action, step_like) for action in actions):
        added = list(_steps_from_events(later))
        journal = journal[: len(journal) - len(actions)]
    return structs.replace(
        scenario,
        seed=setup.seed or None,
        slurm=setup.slurm if setup.slurm_chosen else None,
        lua=None if setup.lua == "5.4" and not read_project_settings(setup.files).lua else setup.lua,
        actions=tuple(sorted((*timed_actions(journal), *scenario.actions), key=lambda action: action.at)),
        steps=(*scenario.steps, *added),
    )


def _steps_from_events(events: Sequence[Event]) -> Iterator[ScenarioStep]:
    """Yield steps for the actions that followed the scenario's own steps, and for the waits between them."""
    console_commands = [
        event.command for event in events if isinstance(event, CommandStarted) and event.origin == "console"
    ]
    ends = {event.command: event for event in events if isinstance(event, CommandEnded)}
    journaled = (event for event in events if isinstance(event, Journaled))
    entries = [event for event in journaled if not isinstance(event.action, ShellResult)]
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
                end = ends.get(console_commands.pop(0)) if console_commands else None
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
    error_lines = tuple(end.stderr.splitlines()[:1]) if end.status else ()
    return steps.CommandStep(
        step.run, step.user, end.status, stdout, stderr_has=error_lines, background=step.background
    )


def _with_actual_results(draft: Sequence[ScenarioStep], events: Sequence[Event]) -> Iterator[ScenarioStep]:
    """Make failed commands expect their actual results, turn failed waits into sleeps, drop failed checks."""
    failed = {event.line for event in events if isinstance(event, ExpectationChecked) and not event.ok}
    started = (
        event.command for event in events if isinstance(event, CommandStarted) and event.origin == "scenario"
    )
    ends = {event.command: event for event in events if isinstance(event, CommandEnded)}
    for step in draft:
        end = ends.get(next(started, 0)) if isinstance(step, steps.CommandStep) else None
        if step.line not in failed:
            yield step
        elif isinstance(step, steps.CommandStep):
            yield _expecting_result(step, end)
        elif isinstance(step, steps.UntilStep):
            yield steps.SleepStep(step.until.within)
        elif isinstance(step, steps.UntilIdleStep):
            yield steps.SleepStep(_WAIT_IF_NEVER_IDLE_S)


def _final_state_steps(trace: Trace) -> Iterator[ScenarioStep]:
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
        is_unique = sum(key[:3] == (number, hook, outcome) for key in calls) == 1
        pattern = steps.CallPattern(hook, job=number, outcome=outcome, count=count)
        yield steps.ExpectCall(
            pattern if is_unique and not payload else structs.replace(pattern, payload=payload)
        )
    for rule in dict.fromkeys(finding.rule for finding in trace.findings):
        yield steps.ExpectFinding(steps.FindingPattern(rule))
    if not trace.findings:
        yield steps.ExpectNoFindings(True)
