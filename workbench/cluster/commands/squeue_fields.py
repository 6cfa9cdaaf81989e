"""The columns of squeue."""

from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.commands import show_values as show
from workbench.cluster.commands.columns import Field
from workbench.cluster.commands.show_values import or_null
from workbench.cluster.commands.values import show_size
from workbench.cluster.controller import Controller
from workbench.cluster.job import Job
from workbench.cluster.step import Step
from workbench.project.times import format_moment, format_short
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import STATE_ABBREVIATIONS, JobState


class JobRow(Struct, frozen=True):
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
        return "UNLIMITED" if self.limit == INFINITE else format_short(max(self.limit * 60 - used, 0))


class StepRow(Struct, frozen=True):
    controller: Controller
    step: Step

    @property
    def job(self) -> Job:
        return self.step.run.job

    @property
    def used(self) -> int:
        return self.controller.now - self.step.start_time


def _reason(job: Job) -> str:
    return job.description or job.reason


def _nodes_or_reason(job: Job) -> str:
    explained = job.shown_state in (JobState.PENDING, JobState.STAGE_OUT, JobState.TIMEOUT, JobState.FAILED)
    return f"({_reason(job)})" if explained else show.nodes_of(job)


def _end(row: JobRow) -> str:
    return "NONE" if row.job.active and row.limit == INFINITE else format_moment(row.job.end_time, "N/A")


def _memory(job: Job) -> int:
    return job.shape.memory_per_cpu if job.shape.memory_per_node is None else job.shape.memory_per_node


def _job(letter: str, name: str, header: str, value: Callable[[Job], object]) -> Field[JobRow]:
    return Field(letter, name, header, lambda row: value(row.job))


def _asked(letter: str, name: str, header: str, field: str, unset: str = show.NULL) -> Field[JobRow]:
    return _job(letter, name, header, lambda job: getattr(job.request, field) or unset)


def _moment(letter: str, name: str, header: str, field: str) -> Field[JobRow]:
    return _job(letter, name, header, lambda job: format_moment(getattr(job, field), "N/A"))


JOB_FIELDS: tuple[Field[JobRow], ...] = (
    Field("i", "JobArrayId", "JOBID", lambda row: row.id, lambda row: row.rank),
    Field("K", "ArrayTaskId", "ARRAY_TASK_ID", lambda row: row.tasks),
    Field("M", "TimeUsed", "TIME", lambda row: format_short(row.used), lambda row: row.used, cut=False),
    Field("l", "TimeLimit", "TIME_LIMIT", lambda row: row.until_limit(0), lambda row: row.limit, cut=False),
    Field("L", "TimeLeft", "TIME_LEFT", lambda row: row.until_limit(row.used), cut=False),
    Field(
        "m", "MinMemory", "MIN_MEMORY", lambda row: show_size(_memory(row.job)), lambda row: _memory(row.job)
    ),
    Field("p", "Priority", "PRIORITY", lambda row: f"{row.job.priority / INFINITE:16.14f}"),
    Field("e", "EndTime", "END_TIME", _end),
    Field("", "Cluster", "CLUSTER", lambda row: row.controller.conf.get("ClusterName")),
    _job("A", "JobId", "JOBID", lambda job: job.id),
    _job("F", "ArrayJobId", "ARRAY_JOB_ID", lambda job: job.array_job_id or job.id),
    _job("B", "BatchHost", "EXEC_HOST", lambda job: next(iter(job.run.shares)) if job.run else "n/a"),
    _job("c", "MinCPUs", "MIN_CPUS", lambda job: max(job.shape.cpus_per_node, job.shape.cpus_per_task)),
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
    _job("t", "StateCompact", "ST", lambda job: STATE_ABBREVIATIONS[job.shown_state]),
    _job("T", "State", "STATE", lambda job: job.shown_state),
    _job("u", "UserName", "USER", lambda job: job.user.name),
    _job("U", "UserId", "UID", lambda job: job.user.uid),
    _job("w", "WCKey", "WCKEY", lambda job: or_null(job.request.other.get("wckey"))),
    _job("y", "Nice", "NICE", lambda job: job.request.nice or 0),
    _job("", "BatchFlag", "BATCH_FLAG", lambda job: int(job.batch)),
    _job("", "BurstBuffer", "BURST_BUFFER", lambda job: or_null(job.details.get("BurstBuffer"))),
    _job(
        "", "BurstBufferState", "BURST_BUFFER_STATE", lambda job: or_null(job.details.get("BurstBufferState"))
    ),
    _job("", "cpus-per-task", "CPUS_PER_TASK", lambda job: job.shape.cpus_per_task),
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


def _step_rank(row: StepRow) -> tuple[int, int]:
    return row.job.id, int(row.step.id) if row.step.id.isdecimal() else INFINITE


STEP_FIELDS: tuple[Field[StepRow], ...] = (
    Field("i", "StepId", "STEPID", lambda row: f"{row.job.id}.{row.step.id}", _step_rank),
    Field("A", "NumTasks", "TASKS", lambda row: len(row.step.all_tasks)),
    Field("j", "StepName", "NAME", lambda row: row.step.request.name),
    Field("l", "TimeLimit", "TIME_LIMIT", lambda _row: "UNLIMITED"),
    Field("M", "TimeUsed", "TIME", lambda row: format_short(row.used), lambda row: row.used, cut=False),
    Field("N", "Nodes", "NODELIST", lambda row: row.step.nodes),
    Field("P", "Partition", "PARTITION", lambda row: row.step.run.partition),
    Field("S", "StartTime", "START_TIME", lambda row: format_moment(row.step.start_time)),
    Field("u", "UserName", "USER", lambda row: row.job.user.name),
    Field("U", "UserId", "UID", lambda row: row.job.user.uid),
    Field("", "JobId", "JOB_ID", lambda row: row.job.id),
)
