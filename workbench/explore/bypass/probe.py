"""Runs a few commands at one point of a scenario, and reports the verdict and the resulting job."""

from collections.abc import Sequence
from copy import copy

from msgspec import Struct, structs

from workbench.cluster.slurmctld.accounting.associations import accepts_accounting_updates
from workbench.commands.invocation import CommandInvocation
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import Simulation
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, Heartbeat, RunReporter
from workbench.explore.bypass.job_summary import JobSummary, summarise_job
from workbench.explore.bypass.submit_command import SubmitCommand, parse_submit_command, split_command
from workbench.host.process import Log, Process
from workbench.plugins.cli_filter.plugin import CliFilterPlugin
from workbench.plugins.job_submit import hooks
from workbench.plugins.job_submit.plugin import JobSubmitPlugin
from workbench.project.scenario.scenario import CommandStep, ScenarioStep, SleepStep
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.slurm.states import JobState
from workbench.trace import events as ev
from workbench.trace.journal import JournalEntry
from workbench.worker.framing import Channel
from workbench.worker.process import set_cpu_limit
from workbench.worker.supervisor import Supervisor

_PROBES_PER_PROCESS = 500  # The child is then replaced, which frees any memory that it has leaked.
# A command times out if one of these hooks hangs, so it ends although the script has not answered.
_JOB_SUBMIT_HOOKS = (hooks.SUBMIT.name, hooks.MODIFY.name)
_INTERACTIVE = ("srun", "salloc")


class Review(Struct, frozen=True):
    """One call in which a script accepted or rejected a request."""

    hook: str
    accepted: bool
    place: ev.Place | None
    changes: tuple[ev.FieldReview, ...]
    raised_error: bool


class Outcome(Struct, frozen=True):
    """The result of some commands. The first of them submits or updates a job, and the others update it."""

    has_verdict: bool = False  # It is false if the script hung or killed its process.
    accepted: bool = False  # Every command succeeded.
    job: JobSummary | None = None  # A job that Slurm rejected because no node fits it also has a record.
    reviews: tuple[Review, ...] = ()
    errors: str = ""  # What the commands wrote to standard error.
    forms: tuple[SubmitCommand, ...] = ()  # The result of `parse_submit_command` for the first command.
    by_operator: bool = False
    has_accounting: bool = False  # Without accounting records, Slurm ignores an update of the account or QOS.
    partitions: tuple[str, ...] = ()  # All partitions of the cluster.
    default_partition: str = ""

    @property
    def rejection(self) -> Review | None:
        return next((review for review in self.reviews if not review.accepted), None)


def command_steps(lines: Sequence[str], user: str) -> list[ScenarioStep]:
    """Return the steps that run commands. They do not wait for a job to start or to end."""
    steps: list[ScenarioStep] = []
    for line in lines:
        words = split_command(line)
        waits = words[0] in _INTERACTIVE or "--wait" in words
        steps += [CommandStep(line, user, "any", background=waits), *[SleepStep(1)] * waits]
    return steps


class Probe(Struct, frozen=True):
    """Commands to run in place of one of the scenario's steps, as that step's user."""

    position: int  # The index of the step.
    lines: tuple[str, ...]
    with_scripts: bool = True  # If false, job_submit and cli_filter run only in the earlier steps.
    partition: str = ""  # The preferred partition for `summarise_job`.
    job: int = 0  # The job to describe if no command submits one, and no script reviews an update.


class ProbeRunner(Supervisor[Outcome]):
    """Runs probes in a forked child, one at a time, and remembers their outcomes."""

    def __init__(self, plan: RunPlan) -> None:
        super().__init__(report_type=Outcome, request_type=Probe)
        self._plan = plan
        self._outcomes: dict[Probe, Outcome] = {}

    def run(self, probe: Probe) -> Outcome:
        """Return the probe's outcome, which is empty if the script hangs or kills its process."""
        if probe not in self._outcomes:
            if not self.has_child or len(self._outcomes) % _PROBES_PER_PROCESS == 0:
                self.start(self._serve)
            self.channel.send(probe)
            try:
                self._outcomes[probe] = self.channel.receive()[0]
            except EOFError:
                self.stop()
                self._outcomes[probe] = Outcome()
        return self._outcomes[probe]

    def _serve(self, channel: Channel[Probe]) -> None:
        scenario = self._plan.scenario
        for probe in channel:
            set_cpu_limit(ENGINE_CPU_LIMIT_S)
            step = scenario.steps[probe.position]
            assert isinstance(step, CommandStep)
            # The last step keeps the run going if the commands are slow.
            steps = (
                *scenario.steps[: probe.position],
                *command_steps(probe.lines, step.user),
                SleepStep(600),
            )
            plan = copy(self._plan)
            plan.scenario = structs.replace(scenario, steps=steps, always=())
            simulation = Simulation(plan, options=RunOptions(settle=False, expectations=False))
            watcher = _CommandWatcher(simulation, channel, probe)
            simulation.run(watcher)
            channel.send(watcher.outcome)
            simulation.close()


class _CommandWatcher(RunReporter):
    """Stops the run as soon as the last of the probe's commands has its verdict."""

    def __init__(self, simulation: Simulation, channel: Channel[Probe], probe: Probe) -> None:
        super().__init__(simulation, channel, Heartbeat())
        self.outcome = Outcome()
        self._probe = probe
        self._events_read: int | None = None  # It is None during the scenario's earlier steps.
        self._started: dict[int, ev.CommandStarted] = {}
        self._ended: dict[int, ev.CommandEnded] = {}
        self._job: int | None = None
        self._updated_job: int | None = None
        self._calls: dict[int, ev.CallStarted] = {}
        self._failed_calls: set[int] = set()
        self._reviews: list[ev.RequestReviewed] = []

    def flush(self) -> None:
        return

    def visit(self) -> JournalEntry | None:
        self.beat()
        simulation = self._simulation
        events, controller = simulation.sim.events, simulation.cluster.controller
        if simulation.sim.in_thread or simulation.runner.steps_started <= self._probe.position:
            return None
        if self._events_read is None:
            self._events_read = len(events)
            if not self._probe.with_scripts:
                policies = JobSubmitPlugin | CliFilterPlugin
                controller.plugins = [item for item in controller.plugins if not isinstance(item, policies)]
        for event in events[self._events_read :]:
            self._read(event)
        self._events_read = len(events)
        if simulation.active and self._has_verdict():
            self.outcome = self._describe()
            simulation.abort()
        return None

    def _read(self, event: ev.Event) -> None:
        match event:
            case ev.CommandStarted(origin="scenario"):
                self._started[event.command] = event
            case ev.CommandEnded() if event.command in self._started:
                self._ended[event.command] = event
            case ev.JobSubmitted() if event.command in self._started:
                self._job = self._job or event.job
            case ev.RequestReviewed() if event.command in self._started:
                self._reviews.append(event)
                self._updated_job = self._calls[event.call].job or self._updated_job
            case ev.CallStarted():
                self._calls[event.call] = event
            case ev.CallEnded() if event.failure:
                self._failed_calls.add(event.call)

    def _has_verdict(self) -> bool:
        if len(self._started) < len(self._probe.lines):
            return False
        return max(self._started) in self._ended or (len(self._probe.lines) == 1 and self._job is not None)

    def _describe(self) -> Outcome:
        simulation = self._simulation
        controller, first = simulation.cluster.controller, self._started[min(self._started)]
        job = controller.jobs.get(self._job or self._updated_job or self._probe.job)
        user = simulation.operator.find_user(first.user)
        program, *arguments = split_command(first.line)
        process = Process(
            CONTROLLER_HOST, user, Log(simulation.sim, CONTROLLER_HOST, program), cwd=PROJECT_ROOT
        )
        invocation = CommandInvocation(simulation.cluster, program, process, arguments, b"")
        has_failed = any(ended.status for ended in self._ended.values())
        reviews = (
            Review(
                self._calls[review.call].hook,
                review.accepted,
                review.place,
                tuple(field for field in review.fields if field.got != field.left),
                review.call in self._failed_calls,
            )
            for review in self._reviews
        )
        return Outcome(
            has_verdict=len(self._reviews)
            >= sum(call.hook in _JOB_SUBMIT_HOOKS for call in self._calls.values()),
            accepted=job is not None and job.state != JobState.FAILED and not has_failed,
            job=summarise_job(controller, job, self._probe.partition) if job else None,
            reviews=tuple(reviews),
            errors="".join(ended.stderr for ended in self._ended.values()),
            forms=tuple(parse_submit_command(invocation, simulation.plan.setup.files)),
            by_operator=controller.is_operator(user),
            has_accounting=accepts_accounting_updates(controller, user),
            partitions=tuple(controller.partitions),
            default_partition=next(
                (name for name, item in reversed(controller.partitions.items()) if item.conf.default), ""
            ),
        )
