"""Submits requests to a simulated slurmctld one at a time, without queueing or running them."""

import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.cluster.cluster import Cluster
from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, Reservation, SlurmError
from workbench.cluster.slurmctld import admission
from workbench.cluster.slurmctld.accounting.start_limits import veto_after_selection
from workbench.cluster.slurmctld.scheduling.feasibility import find_obstacle
from workbench.cluster.slurmctld.scheduling.partition_fit import exceeded_limit, fit_to_partition
from workbench.commands.catalog import COMMANDS
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.output.record_values import time_limit
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import Simulation
from workbench.host.process import Log, Process
from workbench.host.process_death import ProcessDied
from workbench.host.users import home_of
from workbench.impact.job_file import SUBMIT_SCRIPT, ImportedRequest
from workbench.impact.kept_state import KeptStateDetector
from workbench.project.settings import CONTROLLER_HOST, User
from workbench.sim import EPOCH, NEVER, SECOND
from workbench.slurm.codes import code_name
from workbench.trace import events as ev
from workbench.trace.model import Setup
from workbench.util.problems import BadInput
from workbench.util.text import one_line, split_commas

UNKNOWN_GROUPS = "The result depends on the user's groups, which are not in the export."
_MAX_HANGS = 10
_MAX_REQUEST_US = 3_600 * SECOND
_RESERVATION_S = 365 * 86_400
NO_SUITABLE_NODES = "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE"
_QUEUE_COMMAND = re.compile(r"\b(?:squeue|sacct|sshare|sprio|sinfo|sreport|scontrol)\b")
_GROUP_COMMAND = re.compile(r"\b(?:id|groups|getent)\b")
_MISSING_FILE = "The script reads {}, which the project does not have."
_NOT_FOUND = re.compile(r"cannot open (\S+): No such file|module '([^']+)' not found")
_PLACEHOLDER_SCRIPT = "#!/bin/sh\ntrue\n"


class Rejection(Struct, frozen=True):
    """Why a submission failed."""

    error: str  # The name of Slurm's error code, or its number if it has no name.
    message: str
    by_script: bool = False
    place: ev.Place | None = None
    stops_slurmctld: bool = False


class SimulatedJob(Struct):
    """What one script and slurmctld made of a job, or of a component of a heterogeneous job."""

    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    time_limit: int | None = None
    gpus: int = 0
    # The memory for each CPU and for each node that the script left. Three fields set these two values.
    memory: tuple[int | None, int | None] = (None, None)
    has_reservation: bool = False
    waits: str = ""  # The limit that keeps an accepted job from ever starting.
    writes: dict[str, ev.FieldReview] = field(default_factory=dict)  # The fields that the script changed.
    lua_error: ev.LuaFailure | None = None


class SimulatedSubmission(Struct):
    """The result of one submission."""

    jobs: list[SimulatedJob]
    rejection: Rejection | None = None
    doubts: list[str] = field(default_factory=list)


class _CapturedCommand(CommandInvocation):
    """An sbatch, srun or salloc that reads the stored script, and exits instead of sending its request."""

    def __init__(self, cluster: Cluster, caller: Process, words: Sequence[str], script: str) -> None:
        super().__init__(cluster, words[0], caller, list(words[1:]), script.encode())
        self.requests: list[JobRequest] = []

    def read_file(self, name: str) -> bytes | None:
        return self.stdin

    def before_submission(self, requests: list[JobRequest]) -> NoReturn:
        self.requests = requests
        raise CommandExit(0)


class SimulatedSite:
    """A cluster with an empty queue. Raises BadInput if slurmctld does not start.

    The script keeps its Lua state from one request to the next, as it does in Slurm.
    """

    def __init__(self, setup: Setup, script_path: str, has_groups: bool) -> None:
        self.setup = setup
        # Errors name this file, because the new script is not in the project.
        self._script_path = script_path
        # The name of a variable, table or file that the script has kept from one request to the next.
        self.kept_state: str | None = None
        self._hangs = 0
        self._plan = RunPlan(setup)
        self._plan.scenario = replace(self._plan.scenario, steps=(), actions=(), always=())
        self._has_groups = has_groups
        self._start()

    def _start(self) -> None:
        simulation = Simulation(self._plan, options=RunOptions(settle=False))
        simulation.run()
        self._simulation, self._sim, self._controller = (
            simulation,
            simulation.sim,
            simulation.cluster.controller,
        )
        if self._controller.state != "running":
            errors = [problem for problem in simulation.findings() if problem.severity == "error"]
            if not errors:
                raise BadInput("slurmctld does not start with this configuration and script.")
            raise self._script_error(errors[0].message, errors[0].file, errors[0].line, errors[0].fix)
        simulation.lua.arguments.takes_snapshots = False
        self._doubts_at_start = self._doubts(self._sim.events)
        self._detector = KeptStateDetector(simulation, self.setup)
        self._sim.on_alarm, self._sim.alarm_step = lambda: None, NEVER

    def build_requests(self, request: ImportedRequest, words: Sequence[str]) -> list[JobRequest] | Rejection:
        """Run a command up to the point at which it would contact slurmctld. This includes cli_filter."""
        user, sim = self._user(request), self._sim
        sim.epoch = (request.submit_time or EPOCH) - sim.now_us // SECOND
        log = Log(sim, CONTROLLER_HOST, words[0])
        caller = Process(
            CONTROLLER_HOST, user, log, env=request.environment, cwd=request.work_dir or home_of(user)
        )
        command = _CapturedCommand(
            self._simulation.cluster, caller, words, request.script or _PLACEHOLDER_SCRIPT
        )
        errors: list[bytes] = []
        failure, _ = self._run(lambda: errors.append(command.run(COMMANDS[words[0]].main).stderr))
        if command.requests:
            return command.requests
        return failure or Rejection("", b"".join(errors).decode(errors="replace").strip())

    def submit(self, request: ImportedRequest, job_requests: Sequence[JobRequest]) -> SimulatedSubmission:
        """Pass the requests of a job's components through the script and slurmctld's checks."""
        result = SimulatedSubmission([SimulatedJob() for _ in job_requests])
        self._sim.epoch = (request.submit_time or EPOCH) - self._sim.now_us // SECOND
        copies = [replace(each.copy(), environment=dict(each.environment)) for each in job_requests]
        self._provide_reservations(copies)
        failure, events = self._run(lambda: self._admit(copies, self._user(request), result))
        reviews = [event for event in events if isinstance(event, ev.RequestReviewed)]
        failures = {event.call: event.failure for event in events if isinstance(event, ev.CallEnded)}
        for job, review in zip(result.jobs, reviews, strict=False):
            job.lua_error = failures.get(review.call)
            # The stored environment already has the variables that the old script set.
            job.writes = {
                each.name: each
                for each in review.fields
                if each.place and (each.got != each.left or each.name.startswith("environment."))
            }
        if result.rejection and reviews and not reviews[-1].accepted:
            result.rejection = replace(result.rejection, by_script=True, place=reviews[-1].place)
        result.rejection = failure or result.rejection
        result.doubts = self._doubts_at_start + self._doubts(events)
        return result

    def _user(self, request: ImportedRequest) -> User:
        if user := self._simulation.machines.find_user(request.user):
            return user
        message = f"Job {request.jobs[0].job_id} belongs to `{request.user}`, who is not under `users`."
        raise BadInput(message, self._plan.setup.scenario, fix="Add the user again, with a uid.")

    def _provide_reservations(self, requests: Sequence[JobRequest]) -> None:
        """Create the reservations that a job names, because the real ones have usually expired."""
        now, nodes = self._controller.now, self._controller.nodes
        self._controller.reservations = {
            name: Reservation(name, now, now + _RESERVATION_S, tuple(nodes.by_name))
            for request in requests
            for name in split_commas(request.reservation)
        }

    def _admit(self, requests: list[JobRequest], user: User, result: SimulatedSubmission) -> None:
        controller = self._controller
        messages: list[str] = []
        try:
            arrays = []
            for offset, request in enumerate(requests):
                request.set("het_job_offset", offset if len(requests) > 1 else None)
                dependency = request.dependency
                arrays.append(admission.validate_request(controller, request, user, messages))
                result.jobs[offset].memory = request.min_mem_per_cpu, request.min_mem_per_node
                if request.dependency == dependency:  # The script has seen it, but the other jobs are gone.
                    request.dependency = None
            for request, array, simulated in zip(requests, arrays, result.jobs, strict=True):
                request.script = requests[0].script
                self._read_job(admission.create_job(controller, request, user, messages, array), simulated)
        except SlurmError as error:
            name = code_name(error.code, controller.release) or str(error.code)
            result.rejection = Rejection(name, " ".join(messages).strip() or str(error))

    def _read_job(self, job: Job, simulated: SimulatedJob) -> None:
        controller = self._controller
        obstacle = find_obstacle(controller, job)
        # Slurm does not look for suitable nodes until the job's reservation has begun.
        if (
            obstacle
            and obstacle.rejects
            and not (job.request.reservation and obstacle.error == NO_SUITABLE_NODES)
        ):
            raise SlurmError(obstacle.error)
        limits = [self._exceeded_limit(job, controller.partitions[name]) for name in job.partitions]
        simulated.waits = limits[0] if all(limits) else ""
        simulated.account, simulated.partition = job.request.account, job.request.partition
        simulated.qos, simulated.time_limit = job.qos, time_limit(controller, job)
        simulated.has_reservation = bool(job.request.reservation)
        simulated.gpus = sum(gres.total for gres in job.requirements.gres if gres.name == "gpu")

    def _exceeded_limit(self, job: Job, partition: Partition) -> str:
        """Return why a job can never start in a partition, as a clause, or "" if it can."""
        controller = self._controller
        fit = fit_to_partition(controller, job, partition)
        if reason := exceeded_limit(controller, job, fit, job.time_limit):
            return f"of the pending reason {reason.value} in partition {partition.name}"
        veto = veto_after_selection(controller, job, partition, ())
        return veto.cause.text if veto else ""

    def _run(self, work: Callable[[], object]) -> tuple[Rejection | None, list[ev.Event]]:
        """Run `work` on a simulated thread. If the script ends or blocks slurmctld, start a new cluster."""
        sim = self._sim
        deaths: list[ev.LuaFailure] = []

        def body() -> None:
            try:
                work()
            except ProcessDied as death:
                deaths.append(death.failure)

        def stop_when_done() -> None:
            if thread.done or sim.now_us > deadline_us:
                sim.stop()

        events: list[ev.Event] = []
        sim.events = events
        sim.host_operations.clear()
        deadline_us, sim.between_threads = sim.now_us + _MAX_REQUEST_US, stop_when_done
        thread = sim.spawn("slurmctld", CONTROLLER_HOST, body, self._controller.process)
        sim.run()
        if thread.done and not deaths:
            self.kept_state = self.kept_state or self._detector.find(events)
            if self.kept_state:
                self._simulation.machines.file_observer = None
            return None, events
        if deaths:
            failure = Rejection("", deaths[0].message, True, deaths[0].place, stops_slurmctld=True)
        else:
            hangs = (
                event.place for event in events if isinstance(event, ev.Observed) and event.what == "hang"
            )
            failure = Rejection("", "the script never returns", True, next(hangs, None), stops_slurmctld=True)
            self._note_hang(failure.place)
        self._simulation.close()
        self._start()
        return failure, events

    def _note_hang(self, place: ev.Place | None) -> None:
        """Give up after a few hangs, because it takes seconds to detect each one."""
        self._hangs += 1
        if self._hangs > _MAX_HANGS:
            message = (
                f"The script never returns for more than {_MAX_HANGS} requests, which would block slurmctld."
            )
            file, line = (place.file, place.line) if place else (None, None)
            raise self._script_error(message, file, line, "Look for an infinite loop, and run this again.")

    def _script_error(self, message: str, file: str | None, line: int | None, fix: str) -> BadInput:
        return BadInput(message, self._script_path if file == SUBMIT_SCRIPT else file, line, fix)

    def _doubts(self, events: Sequence[ev.Event]) -> list[str]:
        """Return the reasons why a real Slurm could have given another result."""
        machines = self._simulation.machines
        missing, machines.last_missing_file = machines.last_missing_file, ""
        doubts = [_MISSING_FILE.format(one_line(missing, 200))] if missing else []
        stubbed = {
            event.command
            for event in events
            if isinstance(event, ev.CommandEnded) and event.answered_by == "stub"
        }
        for event in events:
            match event:
                case ev.StubWanted():
                    doubts.append(f"The script needs a stub for the {event.kind} `{event.name}`.")
                case ev.CallEnded() if event.failure and (file := _NOT_FOUND.search(event.failure.message)):
                    doubts.append(_MISSING_FILE.format(one_line(file[1] or file[2], 200)))
                case ev.Observed(what="not-modelled"):
                    doubts.append(f"The script uses `{event.name}`, which is not fully simulated.")
                case ev.CommandStarted(origin="script") if event.command not in stubbed:
                    if found := _QUEUE_COMMAND.search(event.line):
                        doubts.append(
                            f"The script runs {found[0]}, but the simulated cluster has no other jobs."
                        )
                    elif not self._has_groups and _GROUP_COMMAND.search(event.line):
                        doubts.append(UNKNOWN_GROUPS)
        return doubts
