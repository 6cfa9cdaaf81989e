"""A job's record, and each of its runs on nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct, field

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
_STILL_RUNNING = Cause("it has not ended")


class NodeAllocation(Struct, eq=False):
    """What a run has of one node, and how far it has got there."""

    node: Node
    tasks: int
    cpus: int
    memory_mb: int  # 0 where memory is not counted.
    gres: dict[str, int]
    prolog: str = ""  # "running", then "done" or "failed".
    terminating: bool = False
    epilog_done: bool = False


class Allocation(Struct, eq=False):
    """One allocation of a job, or an attempt at one. A requeued job gets another."""

    job: Job
    sluid: str
    partition: str
    by_node: dict[str, NodeAllocation]  # By node name, in node order.
    nodes: str  # Ranged.
    charges: list[LicenseCharge]
    start_time: int
    planned_end_time: int
    real_end_time: int = 0
    launched: bool = False  # Its nodes have heard of it.
    awaits_prologs: bool = False  # Those that began with the allocation; srun and salloc wait for them.
    ending: bool = False
    requeued: bool = False
    end_cause: Cause = _STILL_RUNNING  # Of its end.
    held_by: set[str] = field(default_factory=set)  # Plugins that keep its nodes COMPLETING.
    steps: list[Step] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # Added by plugins.
    plugin_data: dict[str, object] = field(default_factory=dict)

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
    def batch_host(self) -> str:
        return next(iter(self.by_node))

    def memory_limit_mb(self, node: str) -> int:
        """What the job may use there, whether or not the scheduler counts memory."""
        share, needs = self.by_node[node], self.job.requirements
        asked = needs.memory_per_node or needs.memory_per_cpu * share.cpus
        return share.memory_mb or asked or share.node.conf.memory_mb


class Job(Struct, eq=False):
    id: int
    request: JobRequest  # As accepted: partition and name are filled in.
    user: User
    sluid: str
    original_sluid: str  # A requeue gives it another.
    submit_time: int
    requirements: ResourceRequirements
    licenses: LicenseRequest = NO_LICENSES
    state: JobState = JobState.PENDING
    completing: bool = False
    configuring: bool = False
    staging_out: bool = False
    pending_preparations: int = 0  # Plugins' threads that must end before it launches, or starts again.
    reason: JobReason = JobReason.NONE
    description: str = ""  # Printed in place of the reason.
    too_few_nodes: bool = False  # As the last veto had it.
    priority: int = 1
    restarts: int = 0
    launch_failures: int = 0
    exit_status: int = 0  # A wait status.
    time_limit: int | None = None  # Minutes; None until it starts, unless given or a default applies.
    begin_time: int = 0
    eligible_time: int = 0
    start_time: int = 0
    end_time: int = 0
    suspend_time: int = 0
    suspended_s: int = 0
    last_sched_eval: int = 0
    backfilled: bool = False
    system_comment: str = ""
    dependency: str = ""  # What is still unmet.
    array_job_id: int = 0
    array_task_id: int | None = None
    array_tasks: list[int] = field(default_factory=list)  # Those that this pending record still stands for.
    array_limit: int = 0
    allocation: Allocation | None = None  # The present or last one; None again after a requeue.
    show_job_fields: dict[str, str] = field(default_factory=dict)  # Plugins' lines for `scontrol show job`.
    last_recorded: tuple[object, ...] = ()

    @property
    def display_state(self) -> JobState:
        """As squeue's %T prints it."""
        if self.completing:
            return JobState.COMPLETING
        if self.staging_out:
            return JobState.STAGE_OUT
        return JobState.CONFIGURING if self.configuring else self.state

    @property
    def state_number(self) -> int:
        """As scripts see it: the base state, with flag bits."""
        return (
            self.state.number
            | JobState.CONFIGURING.number * self.configuring
            | JobState.COMPLETING.number * self.completing
            | JobState.STAGE_OUT.number * self.staging_out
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
    def label(self) -> str:
        """As Slurm's log names it."""
        if self.array_task_id is None:
            return f"JobId={self.id}"
        return f"JobId={self.array_job_id}_{self.array_task_id}({self.id})"

    def defer_until(self, unix_time: int) -> None:
        """Keep the job from starting before that time."""
        self.begin_time = max(self.begin_time, unix_time)

    def add_system_comment(self, line: str) -> None:
        """Slurm stops adding lines once the comment has 1024 characters."""
        if len(self.system_comment) < 1024:
            self.system_comment = f"{self.system_comment}\n{line}".lstrip("\n")


def limit_seconds(minutes: int | None) -> int:
    return YEAR_S if minutes is None or minutes == INFINITE else minutes * 60
