"""The output fields of squeue."""

from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.step import Step
from workbench.cluster.slurmctld import job_counts
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import record_values
from workbench.commands.output.columns import OutputField
from workbench.commands.output.record_values import or_null
from workbench.commands.parsing.value_types import format_size
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import STATE_ABBREVIATIONS, JobState
from workbench.slurm.times import format_short_duration, format_timestamp


class SqueueJobRow(Struct, frozen=True):
    """One line of squeue's output: a job, an array task, or the pending tasks of an array."""

    controller: Controller
    job: Job
    task: int | None  # The array task id. None if the row is not an array, or represents several tasks.

    @property
    def tasks(self) -> str:
        if self.task is not None:
            return str(self.task)
        return record_values.array_tasks(self.job) if self.job.array_tasks else "N/A"

    @property
    def id(self) -> str:
        if self.job.components:
            return f"{self.job.het_job_id}+{self.job.het_job_offset}"
        if not self.job.array_job_id:
            return str(self.job.id)
        return f"{self.job.array_job_id}_{f'[{self.tasks}]' if self.task is None else self.task}"

    @property
    def sort_key(self) -> tuple[int, int]:
        """Tasks that have no record of their own come last, even if each has its own line."""
        own_task = self.job.array_task_id
        return self.job.array_job_id or self.job.id, INFINITE if own_task is None else own_task

    @property
    def used(self) -> int:
        return record_values.time_used(self.controller, self.job)

    @property
    def limit(self) -> int:
        return record_values.time_limit(self.controller, self.job)

    @property
    def planned_times(self) -> tuple[int, int]:
        return record_values.planned_times(self.controller, self.job)

    def format_time_left(self, used: int) -> str:
        return (
            "UNLIMITED" if self.limit == INFINITE else format_short_duration(max(self.limit * 60 - used, 0))
        )


class SqueueStepRow(Struct, frozen=True):
    """One line of the output of `squeue --steps`."""

    controller: Controller
    step: Step

    @property
    def job(self) -> Job:
        return self.step.allocation.job

    @property
    def used(self) -> int:
        return self.controller.now - self.step.start_time


def _reason(job: Job) -> str:
    return job.description or job.reason


def _nodes_or_reason(job: Job) -> str:
    if job.display_state in (JobState.PENDING, JobState.STAGE_OUT, JobState.TIMEOUT, JobState.FAILED):
        return f"({_reason(job)})"
    return record_values.nodes_of(job)


def _end_time(row: SqueueJobRow) -> str:
    return (
        "NONE" if row.job.active and row.limit == INFINITE else format_timestamp(row.planned_times[1], "N/A")
    )


def _job_field(
    letter: str, name: str, header: str, value: Callable[[Job], object]
) -> OutputField[SqueueJobRow]:
    return OutputField(letter, name, header, lambda row: value(row.job))


def _request_field(
    letter: str, name: str, header: str, field: str, unset: str = record_values.NULL
) -> OutputField[SqueueJobRow]:
    return _job_field(letter, name, header, lambda job: getattr(job.request, field) or unset)


def _timestamp_field(letter: str, name: str, header: str, field: str) -> OutputField[SqueueJobRow]:
    return _job_field(letter, name, header, lambda job: format_timestamp(getattr(job, field), "N/A"))


JOB_FIELDS: tuple[OutputField[SqueueJobRow], ...] = (
    OutputField("i", "JobArrayId", "JOBID", lambda row: row.id, lambda row: row.sort_key),
    OutputField("K", "ArrayTaskId", "ARRAY_TASK_ID", lambda row: row.tasks),
    OutputField(
        "M",
        "TimeUsed",
        "TIME",
        lambda row: format_short_duration(row.used),
        lambda row: row.used,
        truncate=False,
    ),
    OutputField(
        "l",
        "TimeLimit",
        "TIME_LIMIT",
        lambda row: row.format_time_left(0),
        lambda row: row.limit,
        truncate=False,
    ),
    OutputField("L", "TimeLeft", "TIME_LEFT", lambda row: row.format_time_left(row.used), truncate=False),
    OutputField(
        "m",
        "MinMemory",
        "MIN_MEMORY",
        lambda row: format_size(record_values.min_memory(row.controller, row.job)[1]),
        lambda row: record_values.min_memory(row.controller, row.job)[1],
    ),
    OutputField("p", "Priority", "PRIORITY", lambda row: f"{row.job.priority / INFINITE:16.14f}"),
    OutputField("e", "EndTime", "END_TIME", _end_time),
    OutputField("", "Cluster", "CLUSTER", lambda row: row.controller.conf.get("ClusterName")),
    _job_field("A", "JobId", "JOBID", lambda job: job.id),
    _job_field("F", "ArrayJobId", "ARRAY_JOB_ID", lambda job: job.array_job_id or job.id),
    _job_field(
        "B", "BatchHost", "EXEC_HOST", lambda job: job.allocation.batch_host if job.allocation else "n/a"
    ),
    _job_field("c", "MinCPUs", "MIN_CPUS", lambda job: job.requirements.cpus_per_node),
    _job_field("C", "NumCPUs", "CPUS", job_counts.cpu_count),
    OutputField("D", "NumNodes", "NODES", lambda row: job_counts.node_range(row.controller, row.job)[0]),
    _job_field("E", "Dependency", "DEPENDENCY", record_values.dependency),
    _job_field("g", "GroupName", "GROUP", lambda job: job.user.name),
    _job_field("G", "GroupId", "GROUP", lambda job: job.user.gid),
    _job_field("N", "NodeList", "NODELIST", record_values.nodes_of),
    _job_field("o", "Command", "COMMAND", lambda job: or_null(next(iter(job.request.argv), None))),
    _job_field("P", "Partition", "PARTITION", record_values.partition_of),
    _job_field("Q", "PriorityLong", "PRIORITY", lambda job: job.priority),
    _job_field("r", "Reason", "REASON", _reason),
    _job_field("R", "ReasonList", "NODELIST(REASON)", _nodes_or_reason),
    _job_field("s", "SLUID", "SLUID", lambda job: job.sluid),
    _job_field("t", "StateCompact", "ST", lambda job: STATE_ABBREVIATIONS[record_values.state_name(job)]),
    _job_field("T", "State", "STATE", record_values.state_name),
    _job_field("u", "UserName", "USER", lambda job: job.user.name),
    _job_field("U", "UserId", "UID", lambda job: job.user.uid),
    _job_field("w", "WCKey", "WCKEY", lambda job: or_null(job.request.other.get("wckey"))),
    _job_field("y", "Nice", "NICE", lambda job: job.request.nice or 0),
    _job_field("", "BatchFlag", "BATCH_FLAG", lambda job: int(job.batch)),
    _job_field(
        "", "BurstBuffer", "BURST_BUFFER", lambda job: or_null(job.show_job_fields.get("BurstBuffer"))
    ),
    _job_field(
        "",
        "BurstBufferState",
        "BURST_BUFFER_STATE",
        lambda job: or_null(job.show_job_fields.get("BurstBufferState")),
    ),
    _job_field("", "cpus-per-task", "CPUS_PER_TASK", lambda job: job.requirements.cpus_per_task),
    _job_field("", "exit_code", "EXIT_CODE", lambda job: job.exit_status),
    _job_field("", "HetJobId", "HET_JOB_ID", lambda job: job.het_job_id or "N/A"),
    _job_field("", "HetJobIdSet", "HET_JOB_ID_SET", lambda job: record_values.component_ids(job) or "N/A"),
    _job_field(
        "", "HetJobOffset", "HET_JOB_OFFSET", lambda job: job.het_job_offset if job.components else "N/A"
    ),
    _job_field("", "LicensesAlloc", "LICENSES_ALLOC", record_values.licenses_allocated),
    _job_field("", "NumTasks", "TASKS", job_counts.task_count),
    _job_field("", "Requeue", "REQUEUE", lambda job: job.request.requeue or 0),
    _job_field("", "RestartCnt", "RESTART_COUNT", lambda job: job.restarts),
    _job_field(
        "", "StdOut", "STDOUT", lambda job: record_values.expand_path(job, record_values.output_pattern(job))
    ),
    _job_field("", "system_comment", "SYSTEM_COMMENT", lambda job: or_null(job.system_comment)),
    OutputField("S", "StartTime", "START_TIME", lambda row: format_timestamp(row.planned_times[0], "N/A")),
    _timestamp_field("V", "SubmitTime", "SUBMIT_TIME", "submit_time"),
    _timestamp_field("", "EligibleTime", "ELIGIBLE_TIME", "begin_time"),
    _request_field("a", "Account", "ACCOUNT", "account"),
    _request_field("b", "tres-per-node", "TRES_PER_NODE", "tres_per_node", "N/A"),
    _request_field("f", "Feature", "FEATURES", "features"),
    _request_field("j", "Name", "NAME", "name"),
    _request_field("k", "Comment", "COMMENT", "comment"),
    _request_field("n", "ReqNodes", "REQ_NODES", "req_nodes", ""),
    _job_field("q", "QOS", "QOS", lambda job: or_null(record_values.qos_of(job))),
    _request_field("v", "Reservation", "RESERVATION", "reservation"),
    _request_field("W", "Licenses", "LICENSES", "licenses"),
    _request_field("x", "ExcNodes", "EXC_NODES", "exc_nodes", ""),
    _request_field("Z", "WorkDir", "WORK_DIR", "work_dir"),
    _request_field("", "admin_comment", "ADMIN_COMMENT", "admin_comment"),
    _request_field("", "Gres", "TRES_PER_NODE", "tres_per_node", "N/A"),
    _request_field("", "Network", "NETWORK", "network"),
    _request_field("", "tres-per-job", "TRES_PER_JOB", "tres_per_job", "N/A"),
    _request_field("", "tres-per-task", "TRES_PER_TASK", "tres_per_task", "N/A"),
)


def _step_sort_key(row: SqueueStepRow) -> tuple[int, int]:
    return row.job.id, int(row.step.id) if row.step.id.isdecimal() else INFINITE


STEP_FIELDS: tuple[OutputField[SqueueStepRow], ...] = (
    OutputField("i", "StepId", "STEPID", lambda row: f"{row.job.id}.{row.step.id}", _step_sort_key),
    OutputField("A", "NumTasks", "TASKS", lambda row: row.step.task_count),
    OutputField("j", "StepName", "NAME", lambda row: row.step.request.name),
    OutputField("l", "TimeLimit", "TIME_LIMIT", lambda _row: "UNLIMITED"),
    OutputField(
        "M",
        "TimeUsed",
        "TIME",
        lambda row: format_short_duration(row.used),
        lambda row: row.used,
        truncate=False,
    ),
    OutputField("N", "Nodes", "NODELIST", lambda row: row.step.nodes),
    OutputField("P", "Partition", "PARTITION", lambda row: row.step.allocation.partition),
    OutputField("S", "StartTime", "START_TIME", lambda row: format_timestamp(row.step.start_time)),
    OutputField("u", "UserName", "USER", lambda row: row.job.user.name),
    OutputField("U", "UserId", "UID", lambda row: row.job.user.uid),
    OutputField("", "JobId", "JOB_ID", lambda row: row.job.id),
)
