"""The columns of squeue."""

from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.step import Step
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import record_values as show
from workbench.commands.output.columns import OutputField
from workbench.commands.output.record_values import or_null
from workbench.commands.parsing.value_types import format_size
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import STATE_ABBREVIATIONS, JobState
from workbench.slurm.times import format_short_duration, format_timestamp


class SqueueJobRow(Struct, frozen=True):
    controller: Controller
    job: Job
    task: int | None  # Of an array; None also for a record that stands for several.

    @property
    def tasks(self) -> str:
        if self.task is not None:
            return str(self.task)
        return show.array_tasks(self.job) if self.job.array_tasks else "N/A"

    @property
    def id(self) -> str:
        if not self.job.array_job_id:
            return str(self.job.id)
        return f"{self.job.array_job_id}_{f'[{self.tasks}]' if self.task is None else self.task}"

    @property
    def rank(self) -> tuple[int, int]:
        return self.job.array_job_id or self.job.id, INFINITE if self.task is None else self.task

    @property
    def used(self) -> int:
        return show.time_used(self.controller, self.job)

    @property
    def limit(self) -> int:
        return show.time_limit(self.controller, self.job)

    def until_limit(self, used: int) -> str:
        return (
            "UNLIMITED" if self.limit == INFINITE else format_short_duration(max(self.limit * 60 - used, 0))
        )


class SqueueStepRow(Struct, frozen=True):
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
    explained = job.display_state in (JobState.PENDING, JobState.STAGE_OUT, JobState.TIMEOUT, JobState.FAILED)
    return f"({_reason(job)})" if explained else show.nodes_of(job)


def _end(row: SqueueJobRow) -> str:
    return "NONE" if row.job.active and row.limit == INFINITE else format_timestamp(row.job.end_time, "N/A")


def _memory(job: Job) -> int:
    return (
        job.requirements.memory_per_cpu
        if job.requirements.memory_per_node is None
        else job.requirements.memory_per_node
    )


def _job(letter: str, name: str, header: str, value: Callable[[Job], object]) -> OutputField[SqueueJobRow]:
    return OutputField(letter, name, header, lambda row: value(row.job))


def _asked(
    letter: str, name: str, header: str, field: str, unset: str = show.NULL
) -> OutputField[SqueueJobRow]:
    return _job(letter, name, header, lambda job: getattr(job.request, field) or unset)


def _moment(letter: str, name: str, header: str, field: str) -> OutputField[SqueueJobRow]:
    return _job(letter, name, header, lambda job: format_timestamp(getattr(job, field), "N/A"))


JOB_FIELDS: tuple[OutputField[SqueueJobRow], ...] = (
    OutputField("i", "JobArrayId", "JOBID", lambda row: row.id, lambda row: row.rank),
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
        "l", "TimeLimit", "TIME_LIMIT", lambda row: row.until_limit(0), lambda row: row.limit, truncate=False
    ),
    OutputField("L", "TimeLeft", "TIME_LEFT", lambda row: row.until_limit(row.used), truncate=False),
    OutputField(
        "m",
        "MinMemory",
        "MIN_MEMORY",
        lambda row: format_size(_memory(row.job)),
        lambda row: _memory(row.job),
    ),
    OutputField("p", "Priority", "PRIORITY", lambda row: f"{row.job.priority / INFINITE:16.14f}"),
    OutputField("e", "EndTime", "END_TIME", _end),
    OutputField("", "Cluster", "CLUSTER", lambda row: row.controller.conf.get("ClusterName")),
    _job("A", "JobId", "JOBID", lambda job: job.id),
    _job("F", "ArrayJobId", "ARRAY_JOB_ID", lambda job: job.array_job_id or job.id),
    _job(
        "B",
        "BatchHost",
        "EXEC_HOST",
        lambda job: next(iter(job.allocation.by_node)) if job.allocation else "n/a",
    ),
    _job(
        "c",
        "MinCPUs",
        "MIN_CPUS",
        lambda job: max(job.requirements.cpus_per_node, job.requirements.cpus_per_task),
    ),
    _job("C", "NumCPUs", "CPUS", show.cpu_count),
    _job("D", "NumNodes", "NODES", show.node_count),
    _job("E", "Dependency", "DEPENDENCY", show.dependency),
    _job("g", "GroupName", "GROUP", lambda job: job.user.name),
    _job("G", "GroupId", "GROUP", lambda job: job.user.gid),
    _job("N", "NodeList", "NODELIST", show.nodes_of),
    _job("o", "Command", "COMMAND", lambda job: or_null(next(iter(job.request.argv), None))),
    _job("P", "Partition", "PARTITION", show.partition_of),
    _job("Q", "PriorityLong", "PRIORITY", lambda job: job.priority),
    _job("r", "Reason", "REASON", _reason),
    _job("R", "ReasonList", "NODELIST(REASON)", _nodes_or_reason),
    _job("s", "SLUID", "SLUID", lambda job: job.sluid),
    _job("t", "StateCompact", "ST", lambda job: STATE_ABBREVIATIONS[job.display_state]),
    _job("T", "State", "STATE", lambda job: job.display_state),
    _job("u", "UserName", "USER", lambda job: job.user.name),
    _job("U", "UserId", "UID", lambda job: job.user.uid),
    _job("w", "WCKey", "WCKEY", lambda job: or_null(job.request.other.get("wckey"))),
    _job("y", "Nice", "NICE", lambda job: job.request.nice or 0),
    _job("", "BatchFlag", "BATCH_FLAG", lambda job: int(job.batch)),
    _job("", "BurstBuffer", "BURST_BUFFER", lambda job: or_null(job.show_job_fields.get("BurstBuffer"))),
    _job(
        "",
        "BurstBufferState",
        "BURST_BUFFER_STATE",
        lambda job: or_null(job.show_job_fields.get("BurstBufferState")),
    ),
    _job("", "cpus-per-task", "CPUS_PER_TASK", lambda job: job.requirements.cpus_per_task),
    _job("", "exit_code", "EXIT_CODE", lambda job: job.exit_status),
    _job("", "LicensesAlloc", "LICENSES_ALLOC", show.licenses_allocated),
    _job("", "NumTasks", "TASKS", show.task_count),
    _job("", "Requeue", "REQUEUE", lambda job: job.request.requeue or 0),
    _job("", "RestartCnt", "RESTART_COUNT", lambda job: job.restarts),
    _job("", "StdOut", "STDOUT", lambda job: show.output_path(job, job.request.std_out)),
    _job("", "system_comment", "SYSTEM_COMMENT", lambda job: or_null(job.system_comment)),
    _moment("S", "StartTime", "START_TIME", "start_time"),
    _moment("V", "SubmitTime", "SUBMIT_TIME", "submit_time"),
    _moment("", "EligibleTime", "ELIGIBLE_TIME", "eligible_time"),
    _asked("a", "Account", "ACCOUNT", "account"),
    _asked("b", "tres-per-node", "TRES_PER_NODE", "tres_per_node", "N/A"),
    _asked("f", "Feature", "FEATURES", "features"),
    _asked("j", "Name", "NAME", "name"),
    _asked("k", "Comment", "COMMENT", "comment"),
    _asked("n", "ReqNodes", "REQ_NODES", "req_nodes", ""),
    _asked("q", "QOS", "QOS", "qos"),
    _asked("v", "Reservation", "RESERVATION", "reservation"),
    _asked("W", "Licenses", "LICENSES", "licenses"),
    _asked("x", "ExcNodes", "EXC_NODES", "exc_nodes", ""),
    _asked("Z", "WorkDir", "WORK_DIR", "work_dir"),
    _asked("", "admin_comment", "ADMIN_COMMENT", "admin_comment"),
    _asked("", "Gres", "TRES_PER_NODE", "tres_per_node", "N/A"),
    _asked("", "Network", "NETWORK", "network"),
    _asked("", "tres-per-job", "TRES_PER_JOB", "tres_per_job", "N/A"),
    _asked("", "tres-per-task", "TRES_PER_TASK", "tres_per_task", "N/A"),
)


def _step_rank(row: SqueueStepRow) -> tuple[int, int]:
    return row.job.id, int(row.step.id) if row.step.id.isdecimal() else INFINITE


STEP_FIELDS: tuple[OutputField[SqueueStepRow], ...] = (
    OutputField("i", "StepId", "STEPID", lambda row: f"{row.job.id}.{row.step.id}", _step_rank),
    OutputField("A", "NumTasks", "TASKS", lambda row: len(row.step.all_tasks)),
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
