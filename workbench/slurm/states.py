"""Slurm's names for the states of jobs, steps and partitions, and for the reasons that jobs show.

Each member is a string that equals Slurm's own spelling, so it can be compared with text from a trace or a
scenario, and it formats as that text.
"""

from enum import StrEnum
from functools import cache
from typing import Literal

from workbench.slurm.tables import slurm_table


class JobState(StrEnum):
    """A job's state as squeue's %T prints it. Steps use the same names.

    The last three members are flags in Slurm, which squeue prints in place of the base state.
    """

    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUSPENDED = "SUSPENDED"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    FAILED = "FAILED"
    TIMEOUT = "TIMEOUT"
    NODE_FAIL = "NODE_FAIL"
    PREEMPTED = "PREEMPTED"
    BOOT_FAIL = "BOOT_FAIL"
    DEADLINE = "DEADLINE"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    CONFIGURING = "CONFIGURING"
    COMPLETING = "COMPLETING"
    STAGE_OUT = "STAGE_OUT"

    @property
    def number(self) -> int:
        """The value in a job's `job_state` field: the number of a base state, or the bit of a flag."""
        return _STATE_FLAGS.get(self) or BASE_STATES.index(self)


_STATE_FLAGS = {JobState.CONFIGURING: 0x4000, JobState.COMPLETING: 0x8000, JobState.STAGE_OUT: 0x80_0000}

# The states that are not flags, in the order of Slurm's numbers for them.
BASE_STATES = tuple(state for state in JobState if state not in _STATE_FLAGS)
# The base states of a job that has an allocation.
ACTIVE_STATES = (JobState.RUNNING, JobState.SUSPENDED)
# The states of a job that has not ended, or whose cleanup has not ended.
UNFINISHED_STATES = (JobState.PENDING, *ACTIVE_STATES, *_STATE_FLAGS)

# All the states that squeue and scancel accept, including those that the simulation never enters.
STATE_ABBREVIATIONS = {
    "PENDING": "PD", "RUNNING": "R", "SUSPENDED": "S", "COMPLETED": "CD", "CANCELLED": "CA", "FAILED": "F",
    "TIMEOUT": "TO", "NODE_FAIL": "NF", "PREEMPTED": "PR", "BOOT_FAIL": "BF", "DEADLINE": "DL",
    "OUT_OF_MEMORY": "OOM", "COMPLETING": "CG", "CONFIGURING": "CF", "RESIZING": "RS", "RESV_DEL_HOLD": "RD",
    "REQUEUED": "RQ", "REQUEUE_FED": "RF", "REQUEUE_HOLD": "RH", "REVOKED": "RV", "SIGNALING": "SI",
    "SPECIAL_EXIT": "SE", "STAGE_OUT": "SO", "STOPPED": "ST",
}  # fmt: skip


class JobReason(StrEnum):
    """Why a job is pending or why it ended, as squeue's %r prints it.

    Slurm keeps free text, such as "ReqNodeNotAvail, UnavailableNodes:n1", in a separate field, and prints it
    in place of the reason. The simulation does the same with a job's `description`.
    """

    NONE = "None"
    PRIORITY = "Priority"
    DEPENDENCY = "Dependency"
    RESOURCES = "Resources"
    PARTITION_NODE_LIMIT = "PartitionNodeLimit"
    PARTITION_TIME_LIMIT = "PartitionTimeLimit"
    PARTITION_DOWN = "PartitionDown"
    PARTITION_INACTIVE = "PartitionInactive"
    JOB_HELD_ADMIN = "JobHeldAdmin"
    BEGIN_TIME = "BeginTime"
    LICENSES = "Licenses"
    REQ_NODE_NOT_AVAIL = "ReqNodeNotAvail"
    JOB_HELD_USER = "JobHeldUser"
    NODE_DOWN = "NodeDown"
    BAD_CONSTRAINTS = "BadConstraints"
    SYSTEM_FAILURE = "SystemFailure"
    JOB_LAUNCH_FAILURE = "JobLaunchFailure"
    NON_ZERO_EXIT_CODE = "NonZeroExitCode"
    TIME_LIMIT = "TimeLimit"
    RAISED_SIGNAL = "RaisedSignal"
    CLEANING = "Cleaning"
    PROLOG = "Prolog"
    DEPENDENCY_NEVER_SATISFIED = "DependencyNeverSatisfied"
    JOB_HOLD_MAX_REQUEUE = "JobHoldMaxRequeue"
    JOB_ARRAY_TASK_LIMIT = "JobArrayTaskLimit"
    BURST_BUFFER_RESOURCES = "BurstBufferResources"
    BURST_BUFFER_STAGE_IN = "BurstBufferStageIn"
    BURST_BUFFER_OPERATION = "BurstBufferOperation"
    PARTITION_CONFIG = "PartitionConfig"
    MAX_MEM_PER_LIMIT = "MaxMemPerLimit"
    OUT_OF_MEMORY = "OutOfMemory"
    DEADLINE = "DeadLine"
    HRES_DISABLED = "HRESDisabled"
    QOS_NOT_ALLOWED = "QOSNotAllowed"
    ACCOUNT_NOT_ALLOWED = "AccountNotAllowed"

    @property
    def number(self) -> int:
        """The value in a job's `state_reason` field, or 0 if the workbench does not know Slurm's number."""
        return _REASON_NUMBERS.get(self) or _limit_reason_numbers().get(self, 0)

    @property
    def is_from_accounting(self) -> bool:
        """Whether a limit or an access list of the job's account, QOS or partition keeps it pending."""
        return self in _ACCESS_REASONS or self in _limit_reason_numbers()

    @classmethod
    def _missing_(cls, value: object) -> "JobReason | None":
        """Accept the reasons for QOS and association limits, which limit-reasons.tsv lists."""
        if not isinstance(value, str) or value not in _limit_reason_numbers():
            return None
        reason = str.__new__(cls, value)
        reason._name_ = reason._value_ = value
        return reason


@cache
def _limit_reason_numbers() -> dict[str, int]:
    return {reason: int(number) for *_, reason, number in slurm_table("limit-reasons")}


def limit_reason(owner: Literal["qos", "association"], limit: str, tres: str) -> JobReason:
    """Return the reason of a job that exceeds a limit. `tres` is empty for a limit on jobs or time."""
    key = (owner, limit, tres.partition("/")[0] or "-")
    return next(JobReason(row[3]) for row in slurm_table("limit-reasons") if row[:3] == key)


_REASON_NUMBERS = {
    JobReason.PRIORITY: 1,
    JobReason.DEPENDENCY: 2,
    JobReason.RESOURCES: 3,
    JobReason.PARTITION_NODE_LIMIT: 4,
    JobReason.PARTITION_TIME_LIMIT: 5,
    JobReason.PARTITION_DOWN: 6,
    JobReason.PARTITION_INACTIVE: 7,
    JobReason.JOB_HELD_ADMIN: 8,
    JobReason.BEGIN_TIME: 9,
    JobReason.LICENSES: 10,
    JobReason.REQ_NODE_NOT_AVAIL: 15,
    JobReason.JOB_HELD_USER: 16,
    JobReason.NODE_DOWN: 20,
    JobReason.BAD_CONSTRAINTS: 21,
    JobReason.SYSTEM_FAILURE: 22,
    JobReason.JOB_LAUNCH_FAILURE: 23,
    JobReason.NON_ZERO_EXIT_CODE: 24,
    JobReason.TIME_LIMIT: 25,
    JobReason.RAISED_SIGNAL: 33,
    JobReason.CLEANING: 35,
    JobReason.PROLOG: 36,
    JobReason.QOS_NOT_ALLOWED: 37,
    JobReason.ACCOUNT_NOT_ALLOWED: 38,
    JobReason.DEPENDENCY_NEVER_SATISFIED: 39,
    JobReason.JOB_HOLD_MAX_REQUEUE: 71,
    JobReason.JOB_ARRAY_TASK_LIMIT: 72,
    JobReason.BURST_BUFFER_RESOURCES: 73,
    JobReason.BURST_BUFFER_STAGE_IN: 74,
    JobReason.BURST_BUFFER_OPERATION: 75,
    JobReason.PARTITION_CONFIG: 178,
    JobReason.OUT_OF_MEMORY: 181,
}

# The reasons of a job that its partition does not allow to start.
PARTITION_REASONS = (
    JobReason.PARTITION_NODE_LIMIT,
    JobReason.PARTITION_TIME_LIMIT,
    JobReason.PARTITION_DOWN,
    JobReason.PARTITION_INACTIVE,
    JobReason.PARTITION_CONFIG,
)
_ACCESS_REASONS = (JobReason.QOS_NOT_ALLOWED, JobReason.ACCOUNT_NOT_ALLOWED)
BURST_BUFFER_REASONS = (
    JobReason.BURST_BUFFER_RESOURCES,
    JobReason.BURST_BUFFER_STAGE_IN,
    JobReason.BURST_BUFFER_OPERATION,
)


class PartitionState(StrEnum):
    """The `State` of a partition, as slurm.conf and scontrol spell it."""

    UP = "UP"
    DOWN = "DOWN"
    DRAIN = "DRAIN"
    INACTIVE = "INACTIVE"
