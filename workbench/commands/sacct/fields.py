"""The fields that sacct can print for a job and for a step."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.cluster.model.step import Step
from workbench.cluster.slurmctld.accounting.tres import allocated_tres, requested_tres, share_tres
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import record_values
from workbench.project.accounting.database import NORMAL_QOS
from workbench.project.accounting.settings import STANDARD_TRES, format_memory, format_tres
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import JobState
from workbench.slurm.times import format_minutes, format_seconds, format_timestamp

# Every field with its width. An abbreviation selects the first field that starts with it.
_FIELDS = """Account/10 AdminComment/15 AllocCPUS/10 AllocNodes/10 AllocTRES/10 AssocID/7 AveCPU/10
    AveCPUFreq/10 AveDiskRead/14 AveDiskWrite/14 AvePages/10 AveRSS/10 AveVMSize/10 BlockID/16 Cluster/10
    Comment/14 Constraints/19 ConsumedEnergy/14 ConsumedEnergyRaw/17 Container/19 CPUTime/10 CPUTimeRAW/10
    DBIndex/-21 DerivedExitCode/15 Elapsed/10 ElapsedRaw/10 Eligible/19 End/19 Exclusive/14 ExitCode/8
    Extra/14 FailedNode/10 Flags/19 GID/6 Group/9 JobID/-12 JobIDRaw/-12 JobName/10 Layout/9 Licenses/10
    MaxDiskRead/12 MaxDiskReadNode/15 MaxDiskReadTask/15 MaxDiskWrite/12 MaxDiskWriteNode/16
    MaxDiskWriteTask/16 MaxPages/8 MaxPagesNode/12 MaxPagesTask/14 MaxRSS/10 MaxRSSNode/10 MaxRSSTask/10
    MaxVMSize/10 MaxVMSizeNode/14 MaxVMSizeTask/14 McsLabel/12 MinCPU/10 MinCPUNode/10 MinCPUTask/10 NCPUS/10
    NNodes/8 NodeList/15 NTasks/8 OriginalSLUID/14 OverSubscribe/14 Partition/10 Planned/10 PlannedCPU/10
    PlannedCPURAW/13 Priority/10 QOS/10 QOSRAW/6 QOSREQ/10 Reason/22 ReqCPUFreq/10 ReqCPUFreqGov/13
    ReqCPUFreqMax/13 ReqCPUFreqMin/13 ReqCPUS/8 ReqMem/10 ReqNodes/8 ReqTRES/10 Reservation/20
    ReservationId/8 ReqReservation/20 Restarts/8 SegmentSize/11 SLUID/14 Start/19 State/10 StdErr/20 StdIn/20
    StdOut/20 Submit/19 SubmitLine/20 Suspended/10 SystemComment/15 SystemCPU/10 Timelimit/10 TimelimitRaw/10
    TotalCPU/10 TRESUsageInAve/14 TRESUsageInMax/14 TRESUsageInMaxNode/18 TRESUsageInMaxTask/18
    TRESUsageInMin/14 TRESUsageInMinNode/18 TRESUsageInMinTask/18 TRESUsageInTot/14 TRESUsageOutAve/15
    TRESUsageOutMax/15 TRESUsageOutMaxNode/19 TRESUsageOutMaxTask/19 TRESUsageOutMin/15
    TRESUsageOutMinNode/19 TRESUsageOutMinTask/19 TRESUsageOutTot/15 UID/6 User/9 UserCPU/10 WCKey/10
    WCKeyID/10 WorkDir/20"""
WIDTHS = {name: int(width) for name, _, width in (item.partition("/") for item in _FIELDS.split())}


class JobRow(Struct, frozen=True):
    """The line of a job, of a component or array task, or of an array's tasks that have not started."""

    controller: Controller
    job: Job

    @property
    def id(self) -> str:
        job = self.job
        # slurmdbd learns that a job is a component only when the job starts.
        if job.het_job_id and job.allocation:
            return f"{job.het_job_id}+{job.het_job_offset}"
        if job.array_tasks:
            return f"{job.array_job_id}_[{record_values.array_tasks(job)}]"
        return str(job.id) if job.array_task_id is None else f"{job.array_job_id}_{job.array_task_id}"

    @property
    def state(self) -> str:
        job = self.job
        cancelled = job.state == JobState.CANCELLED and job.cancelled_by is not None
        return f"CANCELLED by {job.cancelled_by}" if cancelled else job.state

    @property
    def requested(self) -> Counter[str]:
        job = self.job
        partition = self.controller.partitions.get(job.partitions[0])
        return requested_tres(self.controller, job.request, job.requirements, job.licenses.demands, partition)

    @property
    def allocated(self) -> Counter[str]:
        job = self.job
        shares = list(job.allocation.by_node.values()) if job.allocation else []
        return allocated_tres(job, shares)

    @property
    def elapsed_s(self) -> int:
        return record_values.time_used(self.controller, self.job) if self.job.allocation else 0

    def tracked(self, tres: Counter[str]) -> str:
        """Format those TRES that the cluster tracks."""
        names = {*STANDARD_TRES, *self.controller.conf.options("AccountingStorageTRES")}
        return format_tres({name: count for name, count in tres.items() if name in names and count})

    def time_limit(self, format_limit: Callable[[int], str]) -> str:
        minutes = self.job.time_limit
        return (
            "Partition_Limit"
            if minutes is None
            else "UNLIMITED"
            if minutes == INFINITE
            else format_limit(minutes)
        )

    def stored_comment(self, text: str | None) -> str | None:
        return text if "job_comment" in self.controller.conf.options("AccountingStoreFlags") else None

    def step_tres(self, step: Step) -> Counter[str]:
        tres = share_tres([step.allocation.by_node[node] for node in step.tasks])
        if step.numbered and step.request.cpus_per_task:
            tres["cpu"] = step.task_count * step.request.cpus_per_task
        tres["billing"] = 0
        return tres


def _job_exit_code(job: Job) -> str:
    """A cancelled job has the code 0:0, and one that failed before it started has 1:0."""
    if job.state == JobState.FAILED and job.allocation is None:
        return "1:0"
    return record_values.exit_code(job.exit_status if job.state == JobState.FAILED else 0)


def _derived_exit_code(job: Job) -> str:
    steps = job.allocation.steps if job.allocation and job.finished else []
    return record_values.exit_code(max((step.status for step in steps if step.numbered), default=0))


def _start(job: Job) -> str:
    return format_timestamp(job.start_time) if job.allocation else "None" if job.finished else "Unknown"


def _step_state(step: Step) -> str:
    if not step.done:
        return JobState.SUSPENDED if step.suspended else JobState.RUNNING
    return (
        JobState.CANCELLED if step.status & 0x7F else JobState.FAILED if step.status else JobState.COMPLETED
    )


def _step_name(step: Step) -> str:
    program = next(iter(step.request.argv), "").rpartition("/")[2]
    return step.request.name or program if step.numbered else step.id


JOB_VALUES: dict[str, Callable[[JobRow], object]] = {
    "Account": lambda row: row.job.request.account,
    "AdminComment": lambda row: row.job.request.admin_comment,
    "AllocCPUS": lambda row: row.allocated["cpu"],
    "AllocNodes": lambda row: row.allocated["node"],
    "AllocTRES": lambda row: row.tracked(row.allocated),
    "Cluster": lambda row: row.controller.conf.get("ClusterName"),
    "Comment": lambda row: row.stored_comment(row.job.request.comment),
    "Constraints": lambda row: row.job.request.features,
    "CPUTime": lambda row: format_seconds(row.elapsed_s * row.allocated["cpu"]),
    "CPUTimeRAW": lambda row: row.elapsed_s * row.allocated["cpu"],
    "DerivedExitCode": lambda row: _derived_exit_code(row.job),
    "Elapsed": lambda row: format_seconds(row.elapsed_s),
    "ElapsedRaw": lambda row: row.elapsed_s,
    "Eligible": lambda row: format_timestamp(row.job.begin_time),
    "End": lambda row: format_timestamp(row.job.end_time if row.job.finished else 0),
    "ExitCode": lambda row: _job_exit_code(row.job),
    "GID": lambda row: row.job.user.gid,
    "Group": lambda row: row.controller.machines.users.group_of(row.job.user.name),
    "JobID": lambda row: row.id,
    "JobIDRaw": lambda row: row.job.id,
    "JobName": lambda row: row.job.request.name,
    "NCPUS": lambda row: row.allocated["cpu"],
    "NNodes": lambda row: row.allocated["node"] or row.requested["node"],
    "NodeList": lambda row: row.job.allocation.nodes if row.job.allocation else "None assigned",
    "NTasks": lambda _: None,
    "Partition": lambda row: record_values.partition_of(row.job),
    "Priority": lambda row: row.job.priority,
    "QOS": lambda row: row.job.qos or ("Unknown" if row.job.request.qos else NORMAL_QOS),
    "ReqCPUS": lambda row: row.requested["cpu"],
    "ReqMem": lambda row: format_memory(row.requested["mem"]),
    "ReqNodes": lambda row: row.requested["node"],
    "ReqTRES": lambda row: row.tracked(row.requested),
    "Reservation": lambda row: row.job.request.reservation,
    "Restarts": lambda row: row.job.restarts,
    "Start": lambda row: _start(row.job),
    "State": lambda row: row.state,
    "Submit": lambda row: format_timestamp(row.job.submit_time),
    "SubmitLine": lambda row: row.job.request.submit_line,
    "Timelimit": lambda row: row.time_limit(format_minutes),
    "TimelimitRaw": lambda row: row.time_limit(str),
    "UID": lambda row: row.job.user.uid,
    "User": lambda row: row.job.user.name,
    "WorkDir": lambda row: row.job.request.work_dir,
}
# The other fields of `JOB_VALUES` are empty in the line of a step.
STEP_VALUES: dict[str, Callable[[JobRow, Step], object]] = {
    **dict.fromkeys(("AllocCPUS", "NCPUS", "ReqCPUS"), lambda row, step: row.step_tres(step)["cpu"]),
    **dict.fromkeys(("AllocNodes", "NNodes", "ReqNodes"), lambda _, step: len(step.tasks)),
    **dict.fromkeys(("Eligible", "Start", "Submit"), lambda _, step: format_timestamp(step.start_time)),
    "Account": lambda row, _: row.job.request.account,
    "AllocTRES": lambda row, step: row.tracked(row.step_tres(step)),
    "Cluster": lambda row, _: row.controller.conf.get("ClusterName"),
    "ExitCode": lambda _, step: record_values.exit_code(step.status if step.done else 0),
    "JobID": lambda row, step: f"{row.id}.{step.id}",
    "JobIDRaw": lambda row, step: f"{row.job.id}.{step.id}",
    "JobName": lambda _, step: _step_name(step),
    "NodeList": lambda _, step: step.nodes,
    "NTasks": lambda _, step: step.task_count,
    "State": lambda _, step: _step_state(step),
}
UNMODELLED_IN_STEPS = ("CPUTime", "CPUTimeRAW", "Elapsed", "ElapsedRaw", "End", "SubmitLine")
