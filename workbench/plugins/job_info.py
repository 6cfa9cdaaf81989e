"""A job as the `job_info` proxy shows it."""

from workbench.cluster.commands.show_jobs import requested_tres, tres
from workbench.cluster.controller import Controller
from workbench.cluster.job import Job
from workbench.cluster.request import INFINITE
from workbench.lua.values import Proxy
from workbench.plugins.job_info_fields import NICE_OFFSET, NO_VAL, NUMBERS, TEXTS, USER_TEXTS
from workbench.project.hostlist import compress
from workbench.project.settings import CONTROLLER_HOST

_FROM_REQUEST = """account admin_comment burst_buffer comment exc_nodes features licenses name network
    ntasks_per_node qos req_nodes requeue std_err std_in time_min tres_per_job tres_per_node tres_per_socket
    tres_per_task work_dir""".split()  # noqa: SIM905
_REASON_NUMBERS = {
    "Priority": 1,
    "Dependency": 2,
    "Resources": 3,
    "PartitionNodeLimit": 4,
    "PartitionTimeLimit": 5,
    "PartitionDown": 6,
    "PartitionInactive": 7,
    "JobHeldAdmin": 8,
    "BeginTime": 9,
    "Licenses": 10,
    "ReqNodeNotAvail": 15,
    "JobHeldUser": 16,
    "NodeDown": 20,
    "BadConstraints": 21,
    "SystemFailure": 22,
    "JobLaunchFailure": 23,
    "NonZeroExitCode": 24,
    "TimeLimit": 25,
    "RaisedSignal": 33,
    "Cleaning": 35,
    "Prolog": 36,
    "DependencyNeverSatisfied": 39,
    "JobHoldMaxRequeue": 71,
    "JobArrayTaskLimit": 72,
    "BurstBufferResources": 73,
    "BurstBufferStageIn": 74,
    "BurstBufferOperation": 75,
    "PartitionConfig": 178,
    "OutOfMemory": 181,
}


def job_info(controller: Controller, job: Job, expected_start: int = 0) -> Proxy:
    """The scheduler writes `expected_start` into the record of a pending job whose buffer it stages."""
    request, shape, run = job.request, job.shape, job.run
    partition = controller.partitions.get(job.partitions[0])
    minutes = job.time_limit or (partition.conf.max_minutes if partition else INFINITE)
    queued = job.id in controller.jobs
    output = "slurm-%A_%a.out" if job.array_job_id else "slurm-%j.out"
    values: dict[str, object] = {**NUMBERS, **dict.fromkeys(USER_TEXTS + TEXTS)}
    values |= {name: value for name, value in request.other.items() if name in values}
    values |= {name: value for name in _FROM_REQUEST if (value := getattr(request, name)) is not None}
    values |= {
        "accrue_time": job.eligible_time,
        "alloc_node": CONTROLLER_HOST,
        "array_job_id": job.array_job_id,
        "array_max_tasks": job.array_limit,
        "array_task_id": NO_VAL if job.array_task_id is None else job.array_task_id,
        "array_task_str": compress([f"_{it}" for it in job.array_tasks]).strip("_[]") or None,
        "batch_flag": int(job.batch),
        "batch_host": next(iter(run.shares)) if run and run.launched else None,
        "billable_tres": float(run.cpus if run else NO_VAL),
        "burst_buffer_state": job.details.get("BurstBufferState"),
        "cluster": controller.conf.get("ClusterName"),
        "command": next(iter(request.argv), None),
        "cpus_per_task": shape.cpus_per_task,
        "dependency": job.dependency or None,
        "eligible_time": job.eligible_time,
        "end_time": job.end_time,
        "exclusive": int(shape.exclusive),
        "exit_code": job.exit_status,
        "group_id": request.group_id,
        "job_id": job.id,
        "job_state": job.state_number,
        "last_sched_eval": job.last_considered or job.submit_time,
        "mail_user": request.other.get("mail_user", job.user.name),
        "max_nodes": 0 if run else shape.max_nodes,
        "min_mem_per_cpu": shape.memory_per_cpu or None,
        "min_mem_per_node": shape.memory_per_node,
        "nice": NICE_OFFSET + (request.nice or 0),
        "nodes": run.nodes if run else None,
        "num_cpus": run.cpus if run else shape.min_cpus,
        "num_nodes": len(run.shares) if run else shape.min_nodes,
        "num_tasks": shape.min_cpus // shape.cpus_per_task,
        "partition": run.partition if run else request.partition,
        "pn_min_cpus": max(shape.cpus_per_node, shape.cpus_per_task * (shape.tasks_per_node or 1)),
        "pre_sus_time": job.suspended_s,
        "priority": job.priority if queued or request.priority is not None else NO_VAL,
        "restart_cnt": job.restarts,
        "sluid": job.sluid,
        "start_time": job.start_time,
        "state_desc": job.description or None,
        "state_reason": _REASON_NUMBERS.get(job.reason, 0),
        "std_out": request.std_out or (output if job.batch else None),
        "submit_time": job.submit_time,
        "suspend_time": job.suspend_time,
        "system_comment": job.system_comment or None,
        "time_limit": minutes,
        "tres_alloc_str": run
        and tres(run.cpus, sum(it.memory_mb for it in run.shares.values()), len(run.shares)),
        "tres_req_str": requested_tres(controller, job),
        "user_id": job.user.uid,
    }
    if expected_start:
        values |= {"start_time": expected_start, "end_time": expected_start + minutes * 60 % 2**32}
    return Proxy.of(values)
