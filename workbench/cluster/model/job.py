"""Jobs and their allocations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct, field

from workbench.cluster.model.dependency import NO_DEPENDENCIES, DependencyList
from workbench.cluster.model.licenses import NO_LICENSES, LicenseCharge, LicenseRequest
from workbench.cluster.model.node import Node
from workbench.cluster.model.request import JobRequest, ResourceRequirements
from workbench.project.settings import User
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import ACTIVE_STATES, JobReason, JobState
from workbench.trace.events import Cause

if TYPE_CHECKING:
    from workbench.cluster.model.step import Step

MAX_JOBS = 1_000_000
YEAR_S = 365 * 24 * 3600
_SPECIAL_EXIT_BIT = 0x1000
_STILL_RUNNING = Cause("the job has not ended")


class TresAmounts(Struct, frozen=True):
    """The total CPUs, memory and nodes that a job requests or has been allocated."""

    cpus: int
    memory_mb: int
    nodes: int


class NodeAllocation(Struct, eq=False):
    """A job's share of one node, and the progress of its prolog and epilog there."""

    node: Node
    tasks: int
    cpus: int
    memory_mb: int  # 0 if the scheduler does not track memory.
    gres: dict[str, int]
    gpus: tuple[int, ...] = ()  # The indexes of its GPUs, once the job has started.
    prolog: str = ""  # Empty at first, then "running", then "done" or "failed".
    terminating: bool = False
    epilog_done: bool = False  # slurmctld has stopped waiting for the epilog.
    epilog_reported: bool = False  # slurmctld has handled its result. That can be later for a DOWN node.


class Allocation(Struct, eq=False):
    """An actual or attempted allocation of nodes and resources to a job. A requeued job gets a new one."""

    job: Job
    sluid: str
    partition: str
    by_node: dict[str, NodeAllocation]  # By node name, in node order.
    nodes: str  # A host list, such as "n[1-4]".
    charges: list[LicenseCharge]
    start_time: int
    planned_end_time: int
    real_end_time: int = 0
    launched: bool = False  # The launch request has been sent to the nodes.
    awaits_prologs: bool = False  # Prologs started at allocation are running. srun and salloc wait for them.
    ending: bool = False
    requeued: bool = False
    node_failure_status: int | None = None  # Set if a node's failure requeued it, for the completion record.
    end_cause: Cause = _STILL_RUNNING
    held_by: set[str] = field(default_factory=set)  # Plugins that keep its nodes COMPLETING.
    steps: list[Step] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # The variables that plugins have added.
    plugin_data: dict[str, object] = field(default_factory=dict)
    removed_shares: dict[str, NodeAllocation] = field(default_factory=dict)  # Lost when the job was shrunk.

    @property
    def end_time(self) -> int:
        return self.real_end_time or self.planned_end_time

    @property
    def cpus(self) -> int:
        return sum(share.cpus for share in self.by_node.values())

    @property
    def memory_mb(self) -> int:
        return sum(share.memory_mb for share in self.by_node.values())

    @property
    def amounts(self) -> TresAmounts:
        return TresAmounts(self.cpus, self.memory_mb, len(self.by_node))

    @property
    def batch_host(self) -> str:
        return next(iter(self.by_node))

    def share_of(self, node: str) -> NodeAllocation:
        """Return the job's share of a node that it has, or had before it was shrunk."""
        return self.by_node.get(node) or self.removed_shares[node]

    def memory_limit_mb(self, node: str) -> int:
        """Return the job's memory limit on a node, even if the scheduler does not track memory."""
        share, needs = self.share_of(node), self.job.requirements
        requested = needs.memory_per_node or needs.memory_per_cpu * share.cpus
        return share.memory_mb or requested or share.node.conf.memory_mb


class Job(Struct, eq=False):
    """The controller's record of a job."""

    id: int
    request: JobRequest  # The accepted request, with defaults such as the partition filled in.
    user: User
    sluid: str
    original_sluid: str  # The first SLUID. A requeue changes `sluid`.
    submit_time: int
    requirements: ResourceRequirements
    licenses: LicenseRequest = NO_LICENSES
    state: JobState = JobState.PENDING
    completing: bool = False
    configuring: bool = False
    staging_out: bool = False
    special_exit: bool = False  # It was requeued with State=SpecialExit, and has not been released.
    pending_preparations: int = 0  # Plugin threads that must end before the job launches or is rescheduled.
    reason: JobReason = JobReason.NONE
    description: str = ""  # Printed in place of the reason.
    too_few_nodes: bool = False  # Copied from the most recent `Veto`.
    estimated_nodes: int = 0  # The node count that the test at submission selected. It is 0 for a held job.
    last_tested_partition: str = ""  # The first one that passed that test, or the last one for a held job.
    priority: int = 1
    priority_is_fixed: bool = False  # The priority was set directly, so slurmctld does not recompute it.
    restarts: int = 0
    launch_failures: int = 0
    exit_status: int = 0  # A wait status.
    # In minutes. If none is requested or configured, it is None until the start.
    time_limit: int | None = None
    time_limit_set_by_operator: bool = False  # The partition's MaxTime then does not apply.
    tres_set_by_operator: frozenset[str] = frozenset()  # The accounting limits on these do not apply.
    qos: str | None = None  # The QOS in effect. `request.qos` is what was typed, which can be a list.
    cancelled_by: int | None = None  # A uid.
    begin_time: int = 0  # The earliest start. Without --begin, it is the time when the job became eligible.
    accrue_time: int = 0
    resize_time: int = 0
    start_time: int = 0
    end_time: int = 0
    suspend_time: int = 0
    suspended_s: int = 0
    last_sched_eval: int = 0
    backfilled: bool = False
    has_user_name: bool = False  # slurmctld looks up the owner's name when it launches prologs at allocation.
    system_comment: str = ""
    failed_node: str = ""
    dependency: DependencyList = NO_DEPENDENCIES
    last_allocated: TresAmounts | None = None  # AllocTRES of a job that was requeued after it had ended.
    last_derived_status: int = 0  # That of the run before a requeue.
    updated_amounts: TresAmounts | None = None  # ReqTRES, which after an update can differ from the request.
    # For a heterogeneous job, all of its components. They share this list, and the first is the leader.
    components: list[Job] = field(default_factory=list)
    array_job_id: int = 0
    array_task_id: int | None = None
    has_cancelled_tasks: bool = False  # Tasks of this array were cancelled before they had their own records.
    # The array tasks that have no record of their own yet.
    array_tasks: list[int] = field(default_factory=list)
    array_limit: int = 0
    allocation: Allocation | None = None  # The current or last allocation. A requeue resets it to None.
    show_job_fields: dict[str, str] = field(default_factory=dict)  # Added to `scontrol show job` by plugins.
    last_recorded: tuple[object, ...] = ()

    @property
    def display_state(self) -> JobState:
        """The state as squeue's %T prints it."""
        if self.completing:
            return JobState.COMPLETING
        if self.staging_out:
            return JobState.STAGE_OUT
        return JobState.CONFIGURING if self.configuring else self.state

    @property
    def state_number(self) -> int:
        """The state as scripts see it: the number of the base state, combined with the flag bits."""
        return (
            self.state.number
            | JobState.CONFIGURING.number * self.configuring
            | JobState.COMPLETING.number * self.completing
            | JobState.STAGE_OUT.number * self.staging_out
            | _SPECIAL_EXIT_BIT * self.special_exit
        )

    @property
    def active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def finished(self) -> bool:
        return self.state != JobState.PENDING and not self.active

    @property
    def batch(self) -> bool:
        return self.request.script is not None

    @property
    def requeueable(self) -> bool:
        return self.batch and bool(self.request.requeue)

    @property
    def partitions(self) -> list[str]:
        return (self.request.partition or "").split(",")

    @property
    def current_partition(self) -> str:
        """The one of a pending job's partitions whose limits and nodes Slurm uses to describe it."""
        names = self.partitions
        return self.last_tested_partition if self.last_tested_partition in names else names[0]

    @property
    def derived_status(self) -> int:
        """The highest wait status of the steps that have ended, apart from the batch script."""
        if self.allocation is None:
            return self.last_derived_status
        steps = (step for step in self.allocation.steps if step.done and step.id != "batch")
        steps = (step for step in steps if not step.outlived_script)  # They end after the job's record.
        return max((task.status or 0 for step in steps for task in step.all_tasks), default=0)

    @property
    def het_job_id(self) -> int:
        return self.components[0].id if self.components else 0

    @property
    def het_job_offset(self) -> int:
        return self.components.index(self) if self.components else 0

    @property
    def led_jobs(self) -> list[Job]:
        """The jobs that an action on this job affects: all components for a leader, and otherwise itself."""
        return self.components if self.het_job_id == self.id else [self]

    @property
    def label(self) -> str:
        """The job's name in Slurm's log, such as "JobId=7"."""
        if self.components:
            return f"JobId={self.het_job_id}+{self.het_job_offset}({self.id})"
        if self.array_task_id is None:
            return f"JobId={self.id}"
        return f"JobId={self.array_job_id}_{self.array_task_id}({self.id})"

    def defer_until(self, unix_time: int) -> None:
        """Keep the job from starting before that time."""
        self.begin_time = max(self.begin_time, unix_time)

    def forget_past_begin_time(self, now: int) -> None:
        """Make the job count as eligible only from the next time when the scheduler finds it so."""
        if self.begin_time < now:
            self.begin_time = 0

    def add_system_comment(self, line: str) -> None:
        """Append a line to the system comment, unless that already has Slurm's limit of 1024 characters."""
        if len(self.system_comment) < 1024:
            self.system_comment = f"{self.system_comment}\n{line}".lstrip("\n")


def limit_seconds(minutes: int | None) -> int:
    return YEAR_S if minutes is None or minutes == INFINITE else minutes * 60
