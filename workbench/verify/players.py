"""Plays a scenario on a real Slurm or in the simulation, and returns a transcript of either."""

from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.loading.plan import RunPlan
from workbench.engine.scenario.expectations import check_log
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.scenario import scenario as steps
from workbench.project.scenario.writer import write_scenario
from workbench.sim import EPOCH, SECOND
from workbench.trace import events as ev
from workbench.trace.model import Trace
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.verify.installation import SlurmInstallation, find_installation
from workbench.verify.real.daemons import START_TIMEOUT_S
from workbench.verify.real.launcher import ask_agent, probe
from workbench.verify.real.request import build_request
from workbench.verify.transcript import ClusterTranscript, JobStateEntry, LogEntry, StepOutcome

_MAX_TIMEOUT_S = 7 * 86_400


def with_steps(plan: RunPlan, chosen: tuple[steps.ScenarioStep, ...]) -> RunPlan:
    """Return a plan with these steps, and without the parts of a scenario that only the simulation has."""
    scenario = replace(plan.scenario, steps=chosen, always=(), actions=())
    files = plan.setup.files | {plan.setup.scenario: write_scenario(scenario).encode()}
    # The simulation records the result of an `until_idle` step only if the scenario is not a generated one.
    generated = tuple(name for name in plan.setup.generated_files if name != plan.setup.scenario)
    return RunPlan(replace(plan.setup, files=files, generated_files=generated))


class RealSlurm(Struct, frozen=True):
    """An installed Slurm that this machine can run in isolation."""

    installation: SlurmInstallation
    version: str  # Such as "24.11.5".

    @classmethod
    def at(cls, prefix: Path) -> Self:
        """Raises BadInput if there is no Slurm under the prefix, or if it cannot be isolated."""
        installation = find_installation(prefix)
        return cls(installation, probe(installation))

    def play(
        self, plan: RunPlan, max_wait: float, *, stop_if_controller_dies: bool = False
    ) -> ClusterTranscript:
        """Run the steps on a new cluster. A step that waits gives up after `max_wait` seconds."""
        scenario_steps = plan.scenario.steps
        request = build_request(with_steps(plan, scenario_steps), self.installation, self.version, max_wait)
        request = replace(request, stop_if_controller_dies=stop_if_controller_dies)
        timeout_s = (len(scenario_steps) + 5) * (max_wait + START_TIMEOUT_S)
        timeout_s += sum(step.sleep for step in scenario_steps if isinstance(step, steps.SleepStep))
        transcript = ask_agent(request, min(timeout_s, _MAX_TIMEOUT_S)).transcript
        assert transcript
        lines = [entry.text for entry in transcript.log]
        for step, outcome in zip(scenario_steps, transcript.steps, strict=False):
            if isinstance(step, steps.LogHas | steps.LogLacks | steps.LogCount):
                failed = [check for check in check_log(step, lines[: outcome.log_end]) if not check.ok]
                outcome.met = not failed
                outcome.found = "\n".join(_failure_text(check.expected, check.actual) for check in failed)
        return transcript


def _failure_text(expected: str, actual: str) -> str:
    return f"expected {expected}, but {actual}"


def play_simulated(
    runner: SupervisedRunner, plan: RunPlan, final_wait: float = 0
) -> tuple[ClusterTranscript, Trace]:
    """Run the steps, and observe the cluster for `final_wait` seconds afterwards."""
    plan = with_steps(plan, (*plan.scenario.steps, steps.SleepStep(final_wait)))
    trace = runner.run(plan.setup, settle=False)
    stopping = (RuleId.LIMIT, RuleId.ENGINE_FAILURE, RuleId.ENGINE_DIED)
    if problem := next((problem for problem in trace.findings if problem.rule in stopping), None):
        raise BadInput(f"The simulation did not finish. {problem.message}", fix=problem.fix)
    transcript = _transcript_of(trace, plan.scenario.steps[:-1])
    transcript.last_step_end = transcript.end - final_wait
    return transcript, trace


def _transcript_of(trace: Trace, played: tuple[steps.ScenarioStep, ...]) -> ClusterTranscript:
    transcript = ClusterTranscript([StepOutcome() for _ in played], start=EPOCH)
    pairs = list(zip(played, transcript.steps, strict=True))
    commands = ((step, outcome) for step, outcome in pairs if isinstance(step, steps.CommandStep))
    running: dict[int, StepOutcome] = {}
    latest = StepOutcome()  # The outcome of the last command that started.
    awaited = None  # The id of that command, unless it runs in the background.
    checks: defaultdict[int | None, list[ev.ExpectationChecked]] = defaultdict(list)
    controller_started = False
    for event in trace.events:
        transcript.end = now = EPOCH + event.time_us / SECOND
        match event:
            case ev.Logged(muted=False, note=""):
                transcript.log += (LogEntry(now, line) for line in event.text.split("\n"))
            case ev.JobChanged():
                transcript.jobs.append(JobStateEntry(now, event.job, event.state))
            case ev.CommandStarted(origin="scenario"):
                if awaited is not None and awaited in running:  # The scenario has given up waiting for it.
                    running.pop(awaited).log_end = len(transcript.log)
                command, latest = next(commands)
                running[event.command], awaited = latest, None if command.background else event.command
                latest.start, latest.log_start = now, len(transcript.log)
            case ev.ProblemFound(problem=Problem(rule=RuleId.NOT_MODELLED)):
                latest.not_modelled.append(event.problem.message)
            case ev.CommandEnded() if event.command in running:
                outcome = running.pop(event.command)
                outcome.end, outcome.log_end = now, len(transcript.log)
                outcome.status, outcome.stdout, outcome.stderr = event.status, event.stdout, event.stderr
            case ev.ExpectationChecked():
                checks[event.line].append(event)
            case ev.DaemonChanged(daemon="slurmctld", state="running" | "refused") if not controller_started:
                controller_started = True
                if event.state == "refused":
                    transcript.start_error = str(event.cause.problem or event.cause.text)
    now = EPOCH
    for step, outcome in pairs:
        if isinstance(step, steps.CommandStep):
            now = outcome.start if step.background else outcome.end or transcript.end
            continue
        outcome.start = now
        now += step.sleep if isinstance(step, steps.SleepStep) else 0
        outcome.end = now = max([now, *(EPOCH + check.time_us / SECOND for check in checks[step.line])])
        outcome.log_end = bisect_right(transcript.log, now, key=lambda entry: entry.time)
        if failed := [check for check in checks[step.line] if not check.ok]:
            outcome.met, outcome.found = False, failed[0].actual
            if isinstance(step, steps.ExpectationStep):
                outcome.found = "\n".join(_failure_text(check.expected, check.actual) for check in failed)
    return transcript
