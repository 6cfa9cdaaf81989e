"""The whole cluster, as the engine and the commands see it."""

from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld import daemon, node_admin
from workbench.cluster.slurmctld.controller import Controller, PluginFactory
from workbench.cluster.slurmctld.job_queue import BATCH_DELAY_US
from workbench.cluster.slurmd.slurmd import NodeDaemons
from workbench.host.shell.runner import Shell
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import Sim
from workbench.slurm.states import BURST_BUFFER_REASONS, PARTITION_REASONS, JobReason
from workbench.trace.events import Cause

# Pending reasons that neither time nor another job's end will lift.
_STUCK_REASONS = {
    *PARTITION_REASONS,
    *BURST_BUFFER_REASONS,
    JobReason.DEPENDENCY_NEVER_SATISFIED,
    JobReason.HRES_DISABLED,
    JobReason.REQ_NODE_NOT_AVAIL,
    JobReason.BAD_CONSTRAINTS,
}


class Cluster:
    """Its methods wait in cluster time, so call them on a simulated thread."""

    def __init__(self, sim: Sim, shell: Shell, qos_priorities: dict[str, int]) -> None:
        self.sim = sim
        self.shell = shell
        self.machines = shell.machines
        self.qos_priorities = qos_priorities
        self.controller = Controller(sim, shell)
        self.slurmds = self.controller.slurmds = NodeDaemons(self.controller)

    @property
    def jobs(self) -> dict[int, Job]:
        return self.controller.jobs

    def register_plugin(self, make: PluginFactory) -> None:
        """`make` is asked at each start of slurmctld, until the configuration makes it give its plugin."""
        self.controller.plugin_factories[make] = None

    def start(self) -> None:
        daemon.start(self.controller, Cause("the run began"))

    def restart(self, crash: bool = False, why: str = "") -> None:
        """Ends when slurmctld answers again or has given up. A reconfigure is a clean restart."""
        cause = self.controller.cause(why or ("slurmctld crashed" if crash else "slurmctld was restarted"))
        # On a thread of its own, since the caller may be one of slurmctld's.
        self.sim.join(
            self.sim.spawn("init", CONTROLLER_HOST, lambda: daemon.restart(self.controller, crash, cause))
        )

    def fail_node(self, name: str) -> None:
        """The node dies. Raises KeyError for an unknown one."""
        node = self.controller.nodes.by_name[name]
        cause = self.controller.cause(f"{name} failed")
        self.slurmds.power_off(node)
        self.controller.post(lambda: node_admin.set_not_responding(self.controller, node, cause))

    def is_idle(self) -> bool:
        """No job is active or due to start, and no hook but maintenance runs."""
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
        return not any(self._due_to_start(job) for job in controller.queue.jobs)

    def _due_to_start(self, job: Job) -> bool:
        if job.priority == 0:
            return False
        if job.last_sched_eval == 0 or self.controller.queue.next_pass_us <= self.sim.now_us + BATCH_DELAY_US:
            return True
        if job.reason == JobReason.PRIORITY:  # Unless the job ahead of it is due, only backfill can start it.
            return self.controller.queue.awaits_backfill
        waits_for_others = job.reason == JobReason.DEPENDENCY or (
            job.reason == JobReason.RESOURCES and job.too_few_nodes
        )
        return not (waits_for_others or job.reason in _STUCK_REASONS)
