"""The steps of a job update that change the numbers of nodes, tasks, CPUs and GRES, and the memory."""

from msgspec.structs import replace

from workbench.cluster.model.gres_request import TRES_FIELDS
from workbench.cluster.model.request import ResourceRequirements, SlurmError
from workbench.cluster.slurmctld import job_counts
from workbench.cluster.slurmctld.field_checks import check_tres_names
from workbench.cluster.slurmctld.requirements import (
    is_arbitrary,
    min_cpus_per_node,
    requested_gres,
    requirements_of,
)
from workbench.cluster.slurmctld.updates import running_job
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.job_flags import JobFlag

_SIZE_FIELDS = (
    "min_nodes", "max_nodes", "num_tasks", "cpus_per_task", "ntasks_per_node", "ntasks_per_socket",
    "sockets_per_node",
)  # fmt: skip


def derive_task_count(update: JobUpdate) -> None:
    """Compute the number of tasks from a fixed node count and the tasks per node, unless it is given."""
    change, job = update.change, update.job
    if not any(map(update.given, ("num_tasks", "min_nodes", "ntasks_per_node", "ntasks_per_tres"))):
        return
    tasks = change.num_tasks
    nodes = job_counts.min_nodes(job) if change.min_nodes is None else change.min_nodes
    maximum = job_counts.max_nodes(update.controller, job) if change.max_nodes is None else change.max_nodes
    if tasks is None and maximum in (0, nodes):
        per_node = update.new_or_current("ntasks_per_node")
        if job.request.ntasks_per_node and not update.given("ntasks_per_node"):
            per_node = change.number("ntasks_per_tres") or per_node
        else:
            per_node = update.new_or_current("ntasks_per_tres") or per_node
        tasks = None if per_node is None else nodes * per_node
    if tasks is not None and tasks != (job.request.num_tasks or 0):
        change.num_tasks, update.tasks_changed = tasks, True


def check_gres(update: JobUpdate) -> None:
    """Validate the new GRES together with the job's other values. This can change the job's size."""
    if not update.tasks_changed and not any(map(update.given, TRES_FIELDS)):
        return
    update.require_pending()
    change, conf = update.change, update.controller.conf
    current = update.job.request.copy()
    current.max_nodes = job_counts.max_nodes(update.controller, update.job)
    current.num_tasks = current.num_tasks or 0
    merged = current.copy()
    for field in filter(update.given, (*TRES_FIELDS, *_SIZE_FIELDS)):
        merged.set(field, change.number(field) if field in _SIZE_FIELDS else change.text(field))
    merged.min_cpus = change.min_cpus or 0
    merged.set("ntasks_per_tres", change.number("ntasks_per_tres"))
    gres = requested_gres(merged, conf)
    if not merged.max_nodes and any(counts.per_job and counts.per_node for counts in gres):
        raise SlurmError("ESLURM_INVALID_GRES")
    update.has_gres = any(counts.total for counts in gres)
    merged.min_cpus, current.cpus_per_task = merged.min_cpus or None, current.cpus_per_task or 1
    for field in (
        *_SIZE_FIELDS,
        "min_cpus",
    ):  # A value that the job already has no longer counts as a change.
        change.set(field, None if merged.get(field) == current.get(field) else merged.number(field))


def derive_cpus_and_memory(update: JobUpdate) -> None:
    """Raise the tasks and CPUs to fit a new node count, and compute the job's new ReqTRES."""
    change, job = update.change, update.job
    cpus, memory_mb, nodes = update.amounts.cpus, update.amounts.memory_mb, update.amounts.nodes
    per_node, per_cpu = change.min_mem_per_node, change.min_mem_per_cpu
    if change.min_nodes is not None and change.min_nodes != INFINITE:
        nodes = change.min_nodes
        tasks = update.new_or_current("num_tasks") or 0
        if 0 < tasks < nodes and update.pending:
            change.num_tasks = nodes
        needed = max(
            max(tasks, nodes) * (update.new_or_current("cpus_per_task") or 1),
            (update.new_or_current("pn_min_cpus") or 1) * nodes,
        )
        current = job.allocation.cpus if job.allocation and job.active else cpus
        if needed > (current if change.min_cpus is None else change.min_cpus):
            change.min_cpus = needed
            if per_node is None and per_cpu is None:
                per_node, per_cpu = job.requirements.memory_per_node, job.requirements.memory_per_cpu
    node_count = job_counts.min_nodes(job) if change.min_nodes is None else change.min_nodes
    if change.min_cpus is None and change.pn_min_cpus:
        change.min_cpus = change.pn_min_cpus * node_count
    elif change.min_cpus is None and update.tasks_changed:
        change.min_cpus = change.num_tasks
    cpus = cpus if change.min_cpus is None else change.min_cpus
    if per_node is not None:
        partition = update.new_partitions[0] if update.new_partitions else update.partition
        memory_mb = job_counts.total_memory(update.controller, partition, per_node, node_count) or memory_mb
    elif per_cpu:
        memory_mb = per_cpu * (cpus or update.amounts.cpus)
    update.amounts = replace(update.amounts, cpus=cpus, memory_mb=memory_mb, nodes=nodes)


def change_cpus(update: JobUpdate) -> None:
    change = update.change
    if update.given("min_cpus") or update.given("max_cpus"):
        update.require_pending()
        minimum, maximum = update.new_or_current("min_cpus"), update.new_or_current("max_cpus")
        if minimum == 0 or 0 < (NO_VAL if maximum is None else maximum) < (minimum or 1):
            raise SlurmError("ESLURM_INVALID_CPU_COUNT")
        update.store("min_cpus", "max_cpus")
    if change.pn_min_cpus:
        update.store_if_pending("pn_min_cpus")
    if change.cpus_per_task is not None:
        update.require_pending()
        if change.cpus_per_task == 0:
            raise SlurmError("ESLURM_INVALID_CPU_COUNT")
        if change.cpus_per_task != (update.job.request.cpus_per_task or 1):
            update.store("cpus_per_task")


def change_nodes(update: JobUpdate) -> None:
    change, job = update.change, update.job
    if change.min_nodes is not None and is_arbitrary(job.request):
        raise SlurmError("ESLURM_NOT_SUPPORTED")
    if job.active:  # A later step shrinks a running job.
        if change.max_nodes not in (None, change.min_nodes):
            update.require_pending()
        return
    if change.min_nodes is None and change.max_nodes is None:
        return
    minimum = job_counts.min_nodes(job) if change.min_nodes is None else change.min_nodes
    maximum = job_counts.max_nodes(update.controller, job) if change.max_nodes is None else change.max_nodes
    if minimum < 1 or 0 < maximum < minimum:
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    update.store("min_nodes", "max_nodes")


def change_segments(update: JobUpdate) -> None:
    change, request = update.change, update.job.request
    if update.given("segment_size"):
        update.require_pending()
        size, nodes = change.number("segment_size") or 0, job_counts.min_nodes(update.job)
        if 0 < size < nodes and nodes % size:
            raise SlurmError("ESLURM_INVALID_NODE_COUNT")
        update.store("segment_size")
    for flag, reset in (
        (JobFlag.SPREAD_SEGMENTS, JobFlag.RESET_SPREAD_SEGMENTS),
        (JobFlag.CONSOLIDATE_SEGMENTS, JobFlag.RESET_CONSOLIDATE_SEGMENTS),
    ):
        if change.has_flag(flag | reset):
            update.require_pending()
            if change.has_flag(flag) and change.has_flag(reset):
                raise SlurmError("ESLURM_NOT_SUPPORTED")
            others = (request.number("bitflags") or 0) & ~flag.value
            request.set("bitflags", others | flag.value * change.has_flag(flag))


def change_tasks(update: JobUpdate) -> None:
    job, tasks = update.job, update.change.num_tasks
    if tasks is None or not update.tasks_changed:
        return
    update.require_pending()
    if tasks < max(1, job_counts.min_nodes(job)):
        raise SlurmError("ESLURM_BAD_TASK_COUNT")
    if job.request.max_nodes is None and not job.request.num_tasks:
        job.request.max_nodes = 0  # The maximum follows the tasks only if they were given at submission.
    update.store("num_tasks")


def change_memory(update: JobUpdate) -> None:
    change, request = update.change, update.job.request
    if change.min_mem_per_node is None and change.min_mem_per_cpu is None:
        return
    if update.running:
        running_job.lower_memory(update)
        return
    update.require_pending()
    request.min_mem_per_cpu = change.min_mem_per_cpu or None
    request.min_mem_per_node = None if change.min_mem_per_cpu else change.min_mem_per_node or 0


def change_gres(update: JobUpdate) -> None:
    if update.has_gres:
        update.store(*TRES_FIELDS)


def change_tasks_per_node(update: JobUpdate) -> None:
    for field in filter(update.given, ("ntasks_per_node", "ntasks_per_socket")):
        update.require_pending()
        update.require_operator()
        update.store(field)
    if tasks := update.change.ntasks_per_node:
        update.job.request.pn_min_cpus = max(update.job.request.pn_min_cpus or 1, tasks)


def change_tres_fields(update: JobUpdate) -> None:
    check_tres_names(update.controller.conf, update.change)
    update.store(*TRES_FIELDS, "tres_bind", "tres_freq")


def new_requirements(update: JobUpdate) -> ResourceRequirements:
    """Return what the job needs now. If its fields contradict each other, return the last valid result."""
    controller, request = update.controller, update.job.request
    if update.partition is None:
        return update.job.requirements
    try:
        needs = requirements_of(request, controller.conf, update.partition.conf, controller.nodes)
    except SlurmError:
        return update.job.requirements
    if request.max_nodes == 0:  # A task count that an update has added does not limit the nodes.
        needs = replace(needs, max_nodes=0)
    if needs.cpus_per_node > min_cpus_per_node(request):  # MaxMemPerCPU has raised it.
        return needs
    return replace(needs, cpus_per_node=request.pn_min_cpus or 1)
