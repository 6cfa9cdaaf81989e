"""The values of `job_rec` and of the items in `slurm.jobs`, which job_submit and jobcomp scripts read."""

from collections import Counter
from collections.abc import Callable
from functools import cache

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.slurmctld import job_counts
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output.record_values import component_ids, format_tres, output_pattern, requested_tres
from workbench.plugins.common.job_fields import job_fields
from workbench.project.settings import CONTROLLER_HOST
from workbench.slurm.constants import MEM_PER_CPU, NICE_OFFSET, NO_VAL
from workbench.slurm.releases import Behaviour

_NO_ENERGY = "3=18446744073709551614"
_REQUEST_NAMES = {"gres": "tres_per_node", "resv_name": "reservation"}


def as_lua_float(value: object) -> object:
    """Convert an integer to a float, because these plugins pass every number to Lua as a float."""
    return float(value) if type(value) is int else value


@cache
def record_field_names() -> tuple[str, ...]:
    return tuple(field.name for field in job_fields().values() if field.in_record != "-")


def record_field(controller: Controller, job: Job, name: str) -> object:
    field = job_fields().get(name)
    if field is None or field.in_record == "-":
        return None
    if name == "std_out" and not controller.release.has(Behaviour.RECORD_HAS_DEFAULT_STD_OUT):
        return job.request.std_out
    if name in _JOB_GETTERS:
        return as_lua_float(_JOB_GETTERS[name](job))
    if name in _ALLOCATION_GETTERS:
        value = _ALLOCATION_GETTERS[name](job.allocation) if job.allocation else None
    elif name in ("gres_req", "tres_fmt_req_str"):
        value = requested_tres(controller, job)
    elif name == "tres_req_str":
        amounts = job_counts.requested_amounts(controller, job)
        value = _format_tres_ids(amounts.cpus, amounts.memory_mb, amounts.nodes)
    elif name in ("tres_alloc_str", "tres_fmt_alloc_str"):
        used = job_counts.allocated_amounts(job)
        numbers = (used.cpus, used.memory_mb, used.nodes) if used else None
        value = numbers and (
            _format_tres_ids(*numbers, _NO_ENERGY) if name == "tres_alloc_str" else format_tres(*numbers)
        )
    elif name == "origin_cluster":  # Only srun and salloc set it.
        value = None if job.batch else controller.conf.get("ClusterName")
    elif name == "max_nodes":
        value = job_counts.max_nodes(controller, job)
    else:
        source = _REQUEST_NAMES.get(name, name)
        value = getattr(job.request, source, job.request.other.get(source))
    return as_lua_float(
        0 if value is None and field.to_declaration(writable=False).type == "number" else value
    )


def _format_tres_ids(cpus: int, memory_mb: int, nodes: int, energy: str = "") -> str:
    return ",".join(
        filter(None, (f"1={cpus}", f"2={memory_mb}" * bool(memory_mb), energy, f"4={nodes},5={cpus}"))
    )


def _raw_memory(job: Job) -> int:
    per_node = job.requirements.memory_per_node
    return MEM_PER_CPU | job.requirements.memory_per_cpu if per_node is None else per_node


def _partition_list(job: Job) -> str | None:
    """Return the requested partitions. Once the job has started, the one that it runs in is first."""
    if not job.allocation:
        return job.request.partition
    return ",".join(dict.fromkeys((job.allocation.partition, *job.partitions)))


def _allocated_gres(alloc: Allocation) -> str | None:
    total: Counter[str] = Counter()
    for share in alloc.by_node.values():
        total.update(share.gres)
    return ",".join(f"{name}:{count}" for name, count in total.items()) or None


# The fields that have the same name and value in `job_rec` and in `job_info`.
SHARED_FIELDS: dict[str, Callable[[Job], object]] = {
    "alloc_node": lambda _: CONTROLLER_HOST,
    "array_job_id": lambda job: job.array_job_id,
    "array_task_id": lambda job: NO_VAL if job.array_task_id is None else job.array_task_id,
    "end_time": lambda job: job.end_time,
    "exit_code": lambda job: job.exit_status,
    "het_job_id": lambda job: job.het_job_id,
    "het_job_id_set": component_ids,
    "het_job_offset": lambda job: job.het_job_offset,
    "job_id": lambda job: job.id,
    "job_state": lambda job: job.state_number,
    "min_mem_per_cpu": lambda job: job.requirements.memory_per_cpu or None,
    "min_mem_per_node": lambda job: job.requirements.memory_per_node,
    "nice": lambda job: NICE_OFFSET + (job.request.nice or 0),
    "partition": lambda job: job.allocation.partition if job.allocation else job.request.partition,
    "pn_min_cpus": lambda job: job.requirements.cpus_per_node,
    "restart_cnt": lambda job: job.restarts,
    "sluid": lambda job: job.sluid,
    "start_time": lambda job: job.start_time,
    "state_desc": lambda job: job.description or None,
    "std_out": output_pattern,
    "submit_time": lambda job: job.submit_time,
}
_JOB_GETTERS: dict[str, Callable[[Job], object]] = {
    **SHARED_FIELDS,
    "argv": lambda job: job.request.argv,
    "array_task_cnt": lambda job: len(job.array_tasks) if job.array_job_id == job.id else None,
    "best_switch": lambda _: 1,
    "curr_dependency": lambda job: str(job.dependency) or None,
    "orig_dependency": lambda job: job.dependency.original_text or None,
    "derived_ec": lambda job: job.derived_status,
    "direct_set_prio": lambda job: int(job.priority_is_fixed),
    "max_cpus": lambda job: job.request.other.get("max_cpus", NO_VAL),
    "min_cpus": lambda job: job.requirements.min_cpus,
    "min_nodes": job_counts.min_nodes,
    "original_sluid": lambda job: job.original_sluid,
    "partition": _partition_list,
    "pack_job_id": lambda job: job.het_job_id,
    "pack_job_id_set": component_ids,
    "pack_job_offset": lambda job: job.het_job_offset,
    "pn_min_memory": _raw_memory,
    "priority": lambda job: job.priority,
    "qos": lambda job: job.qos,
    "state_reason": lambda job: job.reason.value,
    "time_limit": lambda job: NO_VAL if job.time_limit is None else job.time_limit,
    "user_name": lambda job: job.user.name if job.has_user_name else None,
}
_ALLOCATION_GETTERS: dict[str, Callable[[Allocation], object]] = {
    "batch_host": lambda alloc: alloc.batch_host,
    "gres_used": _allocated_gres,
    "nodes": lambda alloc: alloc.nodes,
    "total_cpus": lambda alloc: alloc.cpus,
    "total_nodes": lambda alloc: len(alloc.by_node),
}
