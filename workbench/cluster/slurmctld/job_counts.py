"""The numbers of nodes, CPUs, tasks and megabytes that slurmctld reports for a job."""

from workbench.cluster.model.job import Job, TresAmounts
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, ResourceRequirements
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.memory_limits import memory_is_given, requested_memory
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour


def max_nodes(controller: Controller, job: Job) -> int:
    """Return the maximum node count, or 0 if there is none. It defaults to the number of tasks."""
    request = job.request
    if request.max_nodes is not None:
        return request.max_nodes
    tasks = request.num_tasks or 0
    if request.has_flag(JobFlag.SPREAD_JOB):
        return min(tasks, len(controller.nodes.by_name))
    return tasks if controller.release.has(Behaviour.TASK_COUNT_LIMITS_NODES) else 0


def min_nodes(job: Job) -> int:
    return job.requirements.min_nodes if job.request.min_nodes is None else job.request.min_nodes


def node_range(controller: Controller, job: Job) -> tuple[int, int]:
    """Return the job's node count, which is an estimate while it is pending, and its maximum (or 0)."""
    if job.allocation:
        return len(job.allocation.by_node), 0
    request, minimum, maximum = job.request, min_nodes(job), max_nodes(controller, job)
    tasks, cpus_per_task = request.num_tasks or 0, job.requirements.cpus_per_task
    if job.estimated_nodes:
        return job.estimated_nodes, maximum
    if request.ntasks_per_node:
        return max(minimum, tasks // request.ntasks_per_node), maximum
    partition = controller.partitions.get(job.current_partition)
    # There cannot be more nodes than tasks, so most jobs do not need this search for the largest node.
    nodes = list(controller.nodes.members(partition.mask if partition and tasks > minimum else 0))
    node_cpus = max((node.conf.cpus for node in nodes), default=1)
    if cpus_per_task > 1:
        return max(minimum, tasks // max(1, node_cpus // cpus_per_task)), maximum
    if tasks_per_core := request.number("ntasks_per_core"):
        cores = max((node.conf.sockets * node.conf.cores_per_socket for node in nodes), default=1)
        return max(minimum, -(-tasks // (tasks_per_core * cores))), maximum
    estimate = max(minimum, -(-tasks // node_cpus))
    has_range = controller.release.has(Behaviour.PENDING_JOB_SHOWS_NODE_RANGE)
    return estimate, max(estimate, maximum) if has_range else maximum


def cpu_count(job: Job) -> int:
    return job.allocation.cpus if job.allocation else job.requirements.min_cpus


def task_count(job: Job) -> int:
    return job.request.num_tasks or (len(job.allocation.by_node) if job.allocation else min_nodes(job))


def total_memory(controller: Controller, partition: Partition | None, per_node: int, nodes: int) -> int:
    """Return the megabytes of a request per node. Slurm counts 0 as all memory of the first node."""
    members = controller.nodes.members(partition.mask if partition else 0)
    return (per_node or next((node.conf.memory_mb for node in members), 0)) * nodes


def gres_memory(request: JobRequest, needs: ResourceRequirements) -> int:
    """Return the megabytes of a job whose memory depends on its number of GPUs, or 0 for any other job."""
    return 0 if memory_is_given(request) else sum(gres.memory * gres.total for gres in needs.gres)


def allocated_amounts(job: Job) -> TresAmounts | None:
    """Return the amounts in the job's `AllocTRES`."""
    return job.allocation.amounts if job.allocation else job.last_allocated


def requested_amounts(controller: Controller, job: Job) -> TresAmounts:
    """Return the amounts in the job's `ReqTRES`."""
    if job.updated_amounts:
        return job.updated_amounts
    needs, request, nodes = job.requirements, job.request, min_nodes(job)
    # MaxMemPerCPU can give the job more CPUs and less memory for each, but the request counts here.
    cpus = needs.min_cpus if request.min_cpus is None else request.min_cpus
    partition = controller.partitions.get(job.partitions[0])
    if memory := gres_memory(request, needs):
        return TresAmounts(cpus, memory, nodes)
    per_node, per_cpu = needs.memory_per_node, request.min_mem_per_cpu or needs.memory_per_cpu
    if partition and not memory_is_given(request):  # The default of the first partition counts.
        per_node, per_cpu = requested_memory(request, controller.conf, partition.conf)
    memory = per_cpu * cpus if per_node is None else total_memory(controller, partition, per_node, nodes)
    return TresAmounts(cpus, memory, nodes)
