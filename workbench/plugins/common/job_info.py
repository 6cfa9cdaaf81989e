"""Builds the `job_info` proxy that burst buffer and switch hooks receive."""

from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output.record_values import format_tres, requested_tres
from workbench.lua.runtime.values import Proxy
from workbench.plugins.common.job_info_fields import NUMBER_DEFAULTS, TEXT_FIELDS, USER_TEXT_FIELDS
from workbench.plugins.common.job_record import SHARED_FIELDS
from workbench.slurm.constants import INFINITE, NO_VAL, NO_VAL16
from workbench.slurm.hostlist import compress
from workbench.slurm.releases import Behaviour

_FROM_REQUEST = """account admin_comment burst_buffer comment exc_nodes features licenses name network
    ntasks_per_node qos req_nodes requeue std_err std_in time_min tres_per_job tres_per_node tres_per_socket
    tres_per_task work_dir""".split()  # noqa: SIM905


def job_info(controller: Controller, job: Job, expected_start: int = 0) -> Proxy:
    """Return a read-only snapshot of the job.

    `expected_start` is the start time that the scheduler sets for a pending job while it stages its buffer.
    """
    partition = controller.partitions.get(job.current_partition)
    minutes = job.time_limit or (partition.conf.max_minutes if partition else INFINITE)
    has_priority = job.id in controller.jobs or job.request.priority is not None
    values = {
        **_requested_fields(job),
        **_allocation_fields(job),
        **_status_fields(job),
        **{name: value_of(job) for name, value_of in SHARED_FIELDS.items()},
        "cluster": controller.conf.get("ClusterName"),
        "priority": job.priority if has_priority else NO_VAL,
        "start_protocol_ver": controller.release.protocol_version,
        "time_limit": minutes,
        "tres_req_str": requested_tres(controller, job),
    }
    if job.id not in controller.jobs:  # A job becomes an array only after slurm_bb_job_process.
        values |= {"array_job_id": 0, "array_max_tasks": 0, "array_task_str": None}
    if expected_start:
        values |= {"start_time": expected_start, "end_time": expected_start + minutes * 60 % 2**32}
    if not controller.release.has(Behaviour.RECORD_HAS_DEFAULT_STD_OUT):
        values["std_out"] = job.request.std_out
    if job.allocation and not controller.release.has(Behaviour.BATCH_HOST_IS_CHOSEN_AT_LAUNCH):
        values["batch_host"] = job.allocation.batch_host
    missing = controller.release.missing_names("job_info")
    return Proxy.read_only({name: value for name, value in values.items() if name not in missing})


def _requested_fields(job: Job) -> dict[str, object]:
    """Return the default of every field, overridden by the values that the user requested."""
    request, requirements = job.request, job.requirements
    values: dict[str, object] = {**NUMBER_DEFAULTS, **dict.fromkeys(USER_TEXT_FIELDS + TEXT_FIELDS)}
    values |= {name: value for name, value in request.other.items() if name in values}
    values |= {name: value for name in _FROM_REQUEST if (value := getattr(request, name)) is not None}
    return values | {
        "array_max_tasks": job.array_limit,
        "batch_flag": int(job.batch),
        "command": next(iter(request.argv), None),
        "cpus_per_task": requirements.cpus_per_task,
        "exclusive": int(requirements.exclusive),
        "group_id": request.group_id,
        "mail_user": request.other.get("mail_user", job.user.name),
        "num_tasks": requirements.tasks or requirements.min_nodes,
        "shared": NO_VAL16 if request.shared is None else request.shared,
        "user_id": job.user.uid,
    }


def _allocation_fields(job: Job) -> dict[str, object]:
    """Return the size of the allocation, or the requested size if the job has no allocation."""
    alloc, requirements = job.allocation, job.requirements
    return {
        "batch_host": alloc.batch_host if alloc and alloc.launched else None,
        "billable_tres": float(alloc.cpus if alloc else NO_VAL),
        "max_nodes": 0 if alloc else max(requirements.min_nodes, requirements.max_nodes),
        "nodes": alloc.nodes if alloc else None,
        "num_cpus": alloc.cpus if alloc else requirements.min_cpus,
        "num_nodes": len(alloc.by_node) if alloc else requirements.min_nodes,
        "tres_alloc_str": format_tres(alloc.cpus, alloc.memory_mb, len(alloc.by_node)) if alloc else None,
    }


def _status_fields(job: Job) -> dict[str, object]:
    """Return the fields that change while the job waits and runs."""
    return {
        "accrue_time": job.accrue_time,
        "array_task_str": compress([f"_{task_id}" for task_id in job.array_tasks]).strip("_[]") or None,
        "burst_buffer_state": job.show_job_fields.get("BurstBufferState"),
        "dependency": str(job.dependency) or None,
        "eligible_time": job.begin_time,
        "last_sched_eval": job.last_sched_eval or job.submit_time,
        "pre_sus_time": job.suspended_s,
        "state_reason": job.reason.number,
        "suspend_time": job.suspend_time,
        "system_comment": job.system_comment or None,
    }
