"""The steps of a job update that can change the allocation of a running job: licenses, memory and nodes."""

from msgspec.structs import replace

from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.node_usage import remove_nodes
from workbench.cluster.slurmctld.request_checks import checked_licenses
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.slurm.constants import INFINITE


def check_licenses(update: JobUpdate) -> None:
    if update.differs("licenses"):
        update.new_licenses = checked_licenses(update.controller, update.change.licenses, update.job)


def change_licenses(update: JobUpdate) -> None:
    """Slurm charges a running job for its new licenses without checking whether they are free."""
    controller, job, licenses = update.controller, update.job, update.new_licenses
    if licenses is None:
        return
    if job.allocation and job.active:
        if not update.running:
            raise SlurmError("ESLURM_JOB_NOT_PENDING_NOR_RUNNING")
        demands = (*job.licenses.demands, *licenses.demands)
        if not all(demand.name in controller.conf.licenses for demand in demands):
            raise SlurmError("ESLURM_JOB_NOT_PENDING")  # Hierarchical resources cannot be changed.
        if licenses.demands:
            update.require_operator()
        resources, alloc = controller.resources, job.allocation
        cause = controller.cause(f"the licenses of job {job.id} were changed")
        resources.book_charges(job.id, alloc.charges, cause, taken=False)
        alloc.charges = [
            resources.plan_charge(demand, 0) for demand in licenses.demands[: 1 if licenses.any_of else None]
        ]
        resources.book_charges(job.id, alloc.charges, cause)
    job.licenses = licenses
    update.store("licenses")


def lower_memory(update: JobUpdate) -> None:
    job, memory_mb = update.job, update.change.min_mem_per_node
    alloc = job.allocation
    assert alloc
    if all(step.id != "extern" for step in alloc.steps):
        raise SlurmError("ESLURM_EXTERN_ONLY")
    current_mb = job.requirements.memory_per_node or max(map(alloc.memory_limit_mb, alloc.by_node))
    if not memory_mb or memory_mb >= current_mb:
        raise SlurmError("ESLURM_INVALID_TASK_MEMORY")
    job.request.min_mem_per_node, job.request.min_mem_per_cpu = memory_mb, None
    job.requirements = replace(job.requirements, memory_per_node=memory_mb, memory_per_cpu=0)
    for share in alloc.by_node.values():
        freed = max(0, share.memory_mb - memory_mb)
        share.memory_mb -= freed
        share.node.memory_used -= freed
    update.controller.slurmds.lower_memory(alloc, memory_mb)


def reject_growth(update: JobUpdate) -> None:
    change, alloc = update.change, update.job.allocation
    if change.min_nodes == INFINITE:  # NumNodes=ALL has a meaning only for a job that another has expanded.
        change.min_nodes = None
    if alloc and update.job.active and (change.min_nodes or 0) > len(alloc.by_node):
        raise SlurmError("ESLURM_NOT_SUPPORTED")


def change_node_count(update: JobUpdate) -> None:
    """Shrink a running job to its first nodes."""
    job, count = update.job, update.change.min_nodes
    if count is None or not (job.allocation and job.active):
        return
    if count == 0:
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    if count < len(job.allocation.by_node):
        shrink_to(update, list(job.allocation.by_node)[:count])
    if job.request.num_tasks:
        job.request.num_tasks = min(
            job.request.num_tasks, job.allocation.cpus // job.requirements.cpus_per_task
        )
    assert job.updated_amounts
    update.amounts = job.updated_amounts


def shrink_to(update: JobUpdate, names: list[str]) -> None:
    controller, job = update.controller, update.job
    alloc = job.allocation
    assert alloc
    if "disable_job_shrink" in controller.conf.options("SchedulerParameters"):
        raise SlurmError("ESLURM_NOT_SUPPORTED")
    if not names or not alloc.by_node.keys() >= set(names) or (job.batch and alloc.batch_host not in names):
        raise SlurmError("ESLURM_INVALID_NODE_NAME")
    cause = controller.cause(f"{update.user.name} made the job smaller")
    remove_nodes(controller, alloc, [name for name in alloc.by_node if name not in names], cause)
    job.updated_amounts = alloc.amounts
