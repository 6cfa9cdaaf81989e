"""The callbacks through which slurmctld calls plugins. A plugin overrides those that it needs."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.request import JobRequest
from workbench.cluster.model.step import Step
from workbench.cluster.plugin_api.node_plugin import NodePlugin
from workbench.host.process import CommandResult, Process
from workbench.project.settings import User
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

# Handles `scontrol show SUBJECT`. It receives the calling process and the words after SUBJECT.
ShowHandler = Callable[[Process, list[str]], CommandResult]


class DaemonStartFailed(Exception):
    """Raised by a plugin that has logged a fatal error, so that slurmctld exits."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class Veto(Struct, frozen=True):
    """The reason why the scheduler or a plugin does not let a job start."""

    cause: Cause
    reason: JobReason  # The job's pending reason. The scheduler treats RESOURCES like busy nodes.
    description: str = ""
    hold: bool = False
    error_name: str = ""  # The error code for an srun or salloc whose allocation was tried at submission.
    # With RESOURCES, this means that there are too few nodes, even if all were idle.
    too_few_nodes: bool = False


class PausedPlugin(Struct, frozen=True):
    """What a plugin has set aside in the old slurmctld, while a reconfigure starts a new one."""

    resume: Callable[[], object]  # Called if the new one does not start. May raise DaemonStartFailed.
    discard: Callable[[], object] = lambda: None  # Called when the old one exits. Must not wait.


class Plugin(NodePlugin):
    """The base class of a plugin.

    One instance exists for the whole run, so its attributes act as slurmctld's saved state. All controller
    callbacks except `quiesce` are called with the controller's lock held.
    """

    def start(self) -> None:
        """Called after slurmctld reads its configuration, before recovery. May raise DaemonStartFailed."""

    def recover_state(self) -> None:
        """Called when saved jobs are recovered, with `pending_preparations` at 0. Must not end a job."""

    def after_recovery(self) -> None:
        """Called after `recover_state` of all plugins. It may end the jobs whose work was lost."""

    def quiesce(self) -> None:
        """Called at the start of a clean shutdown, to wait for the threads that slurmctld waits for."""

    def stop(self, crashed: bool) -> None:
        """Called when slurmctld exits and its other threads are dead. Must not wait after a crash."""

    def pause(self, config_is_valid: bool) -> PausedPlugin:
        """Called in place of `stop` at a reconfigure. A plugin that keeps Lua states must set them aside.

        If the new configuration is not valid, the new slurmctld is certain to fail.
        """
        self.stop(crashed=False)
        return PausedPlugin(resume=self.start)

    def reload_configuration(self) -> None:
        """Called at a reconfigure in the releases whose slurmctld keeps running. May raise like `start`."""

    def review_submission(self, request: JobRequest, user: User, messages: list[str]) -> None:
        """Called before a submitted job gets its id and its defaults. May raise SlurmError."""

    def review_update(self, request: JobRequest, job: Job, user: User, messages: list[str]) -> None:
        """Called before an update, a hold or a release is applied. May raise SlurmError."""

    def check_licenses(self, demands: tuple[LicenseDemand, ...], job: Job | None) -> Cause | None:
        """Check a well-formed license request, new or revalidated. Return a cause to reject it."""
        return None

    def component_script(self, script: str, offset: int) -> str:
        """Return the batch script to store for one component of a heterogeneous job."""
        return script

    def check_request(self, request: JobRequest, user: User, messages: list[str]) -> None:
        """Called when a request has passed all other checks, but has no job id yet. May raise SlurmError."""

    def admit(self, job: Job, messages: list[str]) -> None:
        """Called just before a new job is queued. May raise SlurmError, and the job id is then not reused."""

    def task_split_off(self, array: Job, task: Job, for_update: bool) -> None:
        """Called when a pending task of an array has been given its own job record."""

    def before_scheduling(self) -> None:
        """Called at the start of each pass of the main scheduler."""

    def check_eligibility(self, job: Job) -> Veto | None:
        """Called when a scheduling pass reaches an eligible job, before nodes are selected."""
        return None

    def prepare(self, alloc: Allocation) -> Veto | None:
        """Called when nodes and layers have been selected for a job, before it is charged."""
        return None

    def revoke(self, alloc: Allocation) -> None:
        """Called when this plugin's `prepare` succeeded, but a later plugin vetoed the allocation."""

    def allocated(self, alloc: Allocation) -> None:
        """Called when the job has its nodes. Use `lifecycle.begin_preparation` to keep it CONFIGURING."""

    def step_created(self, step: Step) -> None:
        """Called when slurmctld has created a step for srun."""

    def cancelling(self, job: Job, hurry: bool) -> None:
        """Called just before scancel acts on a job in any state, even one that has ended."""

    def ended(self, job: Job, requeued: bool) -> None:
        """Called when the job has its final state or is being requeued, before its epilogs run."""

    def resizing(self, job: Job) -> None:
        """Called just before a running job loses some of its nodes."""

    def deallocating(self, alloc: Allocation) -> None:
        """Called just before the nodes are told to end the job.

        It must not wait. Use `lifecycle.hold_nodes` to keep the nodes allocated.
        """

    def released(self, alloc: Allocation) -> None:
        """Called when all node epilogs have ended, just before the job's charges are released."""

    def has_buffer(self, job: Job) -> bool:
        """Whether the job has a burst buffer that is not torn down yet. `afterburstbuffer` waits for that."""
        return False

    def busy(self) -> bool:
        """Whether the plugin has unfinished work, so that the cluster is not idle."""
        return False

    def show_handlers(self) -> Mapping[str, ShowHandler]:
        return {}
