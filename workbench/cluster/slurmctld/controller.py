"""slurmctld's data and lock, and the two ways to send it a request: `rpc` and `post`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from random import Random
from typing import Literal, TypeVar

from workbench.cluster.model.accounting import Accounting
from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Node, NodeTable, Partition
from workbench.cluster.model.request import Reservation, SlurmError
from workbench.cluster.model.resources import ResourceTable
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.cluster.slurmctld.job_queue import JobQueue
from workbench.cluster.slurmctld.slurmd_rpc import SlurmdRpc
from workbench.host.process import LOG_LEVELS, Log, Process
from workbench.host.process_death import ProcessDied
from workbench.host.shell.runner import Shell
from workbench.project.settings import CONTROLLER_HOST, SlurmConf, User
from workbench.sim import MILLISECOND, SECOND, Condition, Lock, Sim, SimThread
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause, JobChanged, JobSubmitted, NodeChanged, ProblemFound
from workbench.util.problems import Problem, RuleId

T = TypeVar("T")
PluginFactory = Callable[[], Plugin | None]
MESSAGE_LATENCY_US = MILLISECOND
ROOT = User("root", 0, 0)
_SLUID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def log_level(conf: SlurmConf, key: str) -> str:
    text = conf.get(key, "info").lower()
    if text.isdecimal():
        return LOG_LEVELS[min(int(text), len(LOG_LEVELS) - 1)]
    return text if text in LOG_LEVELS else "info"


class Controller:
    """The simulated slurmctld. The object survives restarts, so its attributes are the saved state."""

    slurmds: SlurmdRpc  # Set by `Cluster`, because the node daemons need the controller first.
    on_death: Callable[[ProcessDied], object]  # Set by `Cluster`. It handles a script that ends slurmctld.

    def __init__(
        self, sim: Sim, shell: Shell, accounting: Accounting, release: Release = DEFAULT_RELEASE
    ) -> None:
        self.release = release
        self.sim = sim
        self.shell = shell
        self.machines = shell.machines
        self.accounting = accounting
        self.plugin_factories: dict[PluginFactory, Plugin | None] = {}  # Each with its plugin, once created.
        self.plugins: list[Plugin] = []
        self.state: Literal["starting", "running", "stopping", "down"] = "down"
        self.reconfiguring = False  # An old slurmctld is waiting for this one to start.
        self.conf = SlurmConf(nodes=(), partitions=(), licenses={}, values={})
        self.process = Process(CONTROLLER_HOST, ROOT, Log(sim, CONTROLLER_HOST, "slurmctld"))
        self.lock = Lock(sim, "the controller's locks")
        self.changed = Condition(sim, "the controller")  # Notified when a job or the daemon changes state.
        self.nodes = NodeTable()
        self.partitions: dict[str, Partition] = {}
        self.resources = ResourceTable(sim, self.nodes, {}, ())
        # Scripts can read them, but the scheduler ignores them.
        self.reservations: dict[str, Reservation] = {}
        self.jobs: dict[int, Job] = {}
        self.queue = JobQueue(sim)
        self.allocated_jobs: dict[int, Job] = {}  # The jobs that have nodes, including completing jobs.
        self.next_job_id = 0
        self.last_job_change = 0  # The Unix time at which a job was last created or changed its state.
        self.started_us = 0
        self._readers_allowed = False
        self._undelivered: dict[Callable[[], object], None] = {}
        self._sluid_rng = Random(sim.seed)

    @property
    def log(self) -> Log:
        return self.process.log

    @property
    def now(self) -> int:
        return self.sim.unix_time

    @property
    def has_saved_state(self) -> bool:
        """Whether slurmctld has started successfully before in this run."""
        return self.started_us > 0

    def load_plugins(self) -> None:
        """Create the plugins that are newly configured, and keep the existing ones."""
        self.plugin_factories = {
            factory: plugin or factory() for factory, plugin in self.plugin_factories.items()
        }
        self.plugins = list(filter(None, self.plugin_factories.values()))

    def is_operator(self, user: User) -> bool:
        """Whether the user may see and change the jobs of other users, and manage reservations."""
        return self.is_administrator(user) or self.accounting.admin_level(user) == "Operator"

    def is_administrator(self, user: User) -> bool:
        """Whether the user may also change nodes, partitions and the daemon itself."""
        return user.uid in (0, self.process.user.uid) or self.accounting.admin_level(user) == "Administrator"

    def new_sluid(self) -> str:
        return "s" + "".join(self._sluid_rng.choices(_SLUID_DIGITS, k=13))

    def cause(self, text: str, call: int | None = None) -> Cause:
        return Cause(text, call, self.sim.current.command)

    def spawn(self, name: str, body: Callable[[], object], delay_us: int = 0) -> SimThread:
        """Start a thread that is killed when slurmctld exits."""

        def run_thread() -> None:
            try:
                body()
            except ProcessDied as death:
                self.on_death(death)

        return self.sim.spawn(name, CONTROLLER_HOST, run_thread, self.process, delay_us)

    def rpc(self, handler: Callable[[], T], lock: Literal["write", "read", "none"] = "write") -> T:
        """Run a command's request in slurmctld. As in Slurm, a request that times out is still executed."""
        sim = self.sim
        timeout_us = self.conf.number("MessageTimeout", 10) * SECOND
        self.changed.wait_until(lambda: self.state in ("running", "down"), timeout_us)
        if self.state != "running":
            raise SlurmError("SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR")
        results: list[T] = []
        errors: list[SlurmError] = []
        answered = Condition(sim, "a response from slurmctld")

        def serve() -> None:
            unlocked = lock == "none" or (lock == "read" and self._readers_allowed)
            try:
                with nullcontext() if unlocked else self.lock:
                    results.append(handler())
            except SlurmError as error:
                errors.append(error)
            finally:
                if not results and not errors:
                    errors.append(SlurmError("SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT"))
                answered.notify()

        self.spawn("slurmctld", serve, sim.latency(MESSAGE_LATENCY_US)).command = sim.current.command
        if not answered.wait_until(lambda: results or errors, timeout_us):
            raise SlurmError("SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT")
        if errors:
            raise errors[0]
        return results[0]

    @contextmanager
    def read_locked(self) -> Iterator[None]:
        """Treat the held lock as a read lock, so that read-only commands get a response."""
        self._readers_allowed = True
        try:
            yield
        finally:
            self._readers_allowed = False

    def post(self, handler: Callable[[], object]) -> None:
        """Send a message from a node. It is sent again after each restart until its handler has finished."""
        self._undelivered[handler] = None
        if self.state == "running":
            self._deliver(handler)

    def redeliver(self) -> None:
        for handler in self._undelivered:
            self._deliver(handler)

    @property
    def has_pending_messages(self) -> bool:
        return bool(self._undelivered)

    def _deliver(self, handler: Callable[[], object]) -> None:
        def serve() -> None:
            with self.lock:
                if self.state == "running":
                    handler()
                    del self._undelivered[handler]
                    self.changed.notify()

        self.spawn("slurmctld", serve, self.sim.latency(MESSAGE_LATENCY_US))

    def register_job(self, job: Job) -> None:
        self.jobs[job.id] = job
        self.accounting.record_job(self.conf, job)
        self.queue.add(job)
        self.sim.record(
            JobSubmitted(
                job.id,
                name=job.request.name or "",
                user=job.user.name,
                partition=job.request.partition or "",
                licenses=job.request.licenses or "",
                command=self.sim.current.command,
            )
        )

    def set_reason(self, job: Job, reason: JobReason, cause: Cause, description: str = "") -> None:
        job.reason, job.description = reason, description
        self.record_job(job, cause)

    def hold(self, job: Job, reason: JobReason, cause: Cause, description: str = "") -> None:
        self.queue.set_priority(job, 0)
        self.set_reason(job, reason, cause, description)

    def record_job(self, job: Job, cause: Cause) -> None:
        """Record a `JobChanged` event if the job's state differs from the last recorded one."""
        state, reason = job.display_state.value, job.reason.value
        nodes = job.allocation.nodes if job.allocation else ""
        snapshot = (state, reason, job.description, nodes, job.restarts)
        if snapshot != job.last_recorded:
            job.last_recorded, self.last_job_change = snapshot, self.now
            self.sim.record(JobChanged(job.id, state, cause, reason, job.description, nodes, job.restarts))
            self.changed.notify()

    def record_node(self, node: Node, cause: Cause) -> None:
        self.nodes.refresh(node)
        state: Literal["up", "drain", "down"] = "down" if node.down else "drain" if node.drained else "up"
        self.sim.record(NodeChanged(node.name, state, cause, node.reason))

    def drain(self, node: Node, reason: str, cause: Cause) -> None:
        if not node.drained:
            node.drained = True
            node.reason, node.reason_user, node.reason_time = reason, self.process.user.name, self.now
            self.record_node(node, cause)

    def report_not_modelled(self, message: str, fix: str = "") -> None:
        self.sim.record(ProblemFound(Problem(RuleId.NOT_MODELLED, message, fix=fix, severity="note")))
