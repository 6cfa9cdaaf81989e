"""The cluster's interface for the simulation and for Slurm's commands."""

from collections.abc import Callable
from functools import partial

from workbench.cluster.model.accounting import Accounting
from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld import daemon, node_admin, reconfiguration
from workbench.cluster.slurmctld.controller import Controller, PluginFactory
from workbench.cluster.slurmctld.job_queue import BATCH_DELAY_US
from workbench.cluster.slurmd.slurmd import NodeDaemons
from workbench.host.shell.runner import Shell
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import Sim
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.slurm.states import BURST_BUFFER_REASONS, PARTITION_REASONS, JobReason
from workbench.trace.events import Cause

# Pending reasons that do not go away with time or when another job ends.
_STUCK_REASONS = {
    *PARTITION_REASONS,
    *BURST_BUFFER_REASONS,
    JobReason.DEPENDENCY_NEVER_SATISFIED,
    JobReason.HRES_DISABLED,
    JobReason.REQ_NODE_NOT_AVAIL,
    JobReason.BAD_CONSTRAINTS,
}


class Cluster:
    """The controller and the node daemons. Call the methods that wait from a simulated thread."""

    def __init__(
        self, sim: Sim, shell: Shell, accounting: Accounting, release: Release = DEFAULT_RELEASE
    ) -> None:
        self.sim = sim
        self.shell = shell
        self.machines = shell.machines
        self.controller = Controller(sim, shell, accounting, release)
        self.slurmds = self.controller.slurmds = NodeDaemons(self.controller)
        self.controller.on_death = partial(daemon.handle_death, self.controller)

    @property
    def jobs(self) -> dict[int, Job]:
        return self.controller.jobs

    def register_plugin(self, factory: PluginFactory) -> None:
        """Register a factory, which is called at each start of slurmctld until it returns a plugin."""
        self.controller.plugin_factories[factory] = None

    def start(self) -> None:
        daemon.start(self.controller, Cause("the run started"))

    def restart(self, crash: bool = False) -> None:
        """Restart slurmctld, and wait until it responds or fails to start."""
        cause = self.controller.cause("slurmctld crashed" if crash else "slurmctld was restarted")
        self._run_outside_slurmctld(lambda: daemon.restart(self.controller, crash, cause))

    def reconfigure(self, user_name: str) -> bool:
        """Make slurmctld read its configuration again, and return whether that succeeded."""
        cause, results = self.controller.cause(f"{user_name} ran scontrol reconfigure"), list[bool]()
        self._run_outside_slurmctld(
            lambda: results.append(reconfiguration.reconfigure(self.controller, cause))
        )
        return any(results)

    def _run_outside_slurmctld(self, action: Callable[[], object]) -> None:
        """Run an action on a new thread, because it kills slurmctld's threads, which may include this one."""
        self.sim.join(self.sim.spawn("init", CONTROLLER_HOST, action))

    def fail_node(self, name: str) -> None:
        """Make a node fail. Raises KeyError if the node does not exist."""
        node = self.controller.nodes.by_name[name]
        cause = self.controller.cause(f"node {name} failed")
        self.slurmds.power_off(node)
        self.controller.post(lambda: node_admin.set_not_responding(self.controller, node, cause))

    def is_idle(self) -> bool:
        """Whether no job is active or about to start, and no hook other than maintenance is running."""
        controller = self.controller
        if controller.state == "down":
            return not self.slurmds.runtime.busy
        if (
            controller.state != "running"
            or controller.allocated_jobs
            or controller.has_pending_messages
            or controller.lock.owner
        ):
            return False
        if self.slurmds.runtime.busy or any(plugin.busy() for plugin in controller.plugins):
            return False
        # The components of a heterogeneous job start only together.
        return not any(
            all(map(self._about_to_start, job.components or [job])) for job in controller.queue.jobs
        )

    def _about_to_start(self, job: Job) -> bool:
        if job.priority == 0:
            return False
        if job.last_sched_eval == 0 or self.controller.queue.next_pass_us <= self.sim.now_us + BATCH_DELAY_US:
            return True
        if job.reason == JobReason.PRIORITY:  # Only backfill can start it before the job ahead of it.
            return self.controller.queue.awaits_backfill
        waits_for_others = job.reason == JobReason.DEPENDENCY or (
            job.reason == JobReason.RESOURCES and job.too_few_nodes
        )
        return not (waits_for_others or job.reason in _STUCK_REASONS or job.reason.is_from_accounting)
