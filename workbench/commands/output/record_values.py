"""Computes and formats the values of jobs and nodes that several commands print."""

import re
from collections.abc import Iterable

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Node
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.parsing.value_types import format_size
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.hostlist import compress
from workbench.slurm.states import JobReason, JobState

NULL = "(null)"


def or_null(value: object) -> str:
    return NULL if value in (None, "") else str(value)


def format_ranges(numbers: Iterable[int]) -> str:
    return compress(map(str, numbers)).strip("[]")


def array_tasks(job: Job) -> str:
    """Format the array tasks that a pending job record represents, for example `1-99:2%3`."""
    tasks = job.array_tasks
    stride = tasks[1] - tasks[0] if len(tasks) > 10 else 1
    regular = stride > 1 and tasks == list(range(tasks[0], tasks[-1] + 1, stride))
    text = f"{tasks[0]}-{tasks[-1]}:{stride}" if regular else format_ranges(tasks)
    return f"{text}%{job.array_limit}" if job.array_limit else text


def time_limit(controller: Controller, job: Job) -> int:
    """Return the job's time limit in minutes, which defaults to its partition's maximum."""
    partition = controller.partitions.get(job.partitions[0])
    return job.time_limit or (partition.conf.max_minutes if partition else INFINITE)


def time_used(controller: Controller, job: Job) -> int:
    """Return the seconds that the job has run, excluding the time that it was suspended."""
    if job.state == JobState.PENDING or not job.start_time:
        return 0
    not_running_since = job.suspend_time if job.state == JobState.SUSPENDED else job.end_time
    until = controller.now if job.state == JobState.RUNNING else not_running_since
    return max(until - job.start_time - job.suspended_s, 0)


def partition_of(job: Job) -> str:
    return job.allocation.partition if job.allocation else job.request.partition or ""


def nodes_of(job: Job) -> str:
    """Return the job's node list. For a completing job, it lists only the nodes whose epilog is not done."""
    if job.allocation is None:
        return ""
    if job.completing:
        return compress([name for name, share in job.allocation.by_node.items() if not share.epilog_done])
    return job.allocation.nodes


def node_count(job: Job) -> int:
    return len(job.allocation.by_node) if job.allocation else job.requirements.min_nodes


def cpu_count(job: Job) -> int:
    return job.allocation.cpus if job.allocation else job.requirements.min_cpus


def task_count(job: Job) -> int:
    return job.requirements.tasks or node_count(job) * (job.requirements.tasks_per_node or 1)


def format_tres(cpus: int, memory_mb: int, nodes: int | None) -> str:
    amounts = {"mem": memory_mb and format_size(memory_mb), "node": nodes}
    given = (f"{name}={amount}" for name, amount in amounts.items() if amount)
    return ",".join([f"cpu={cpus}", *given, f"billing={cpus}"])


def requested_tres(controller: Controller, job: Job) -> str:
    return format_tres(
        job.requirements.min_cpus, requested_memory(controller, job), job.requirements.min_nodes
    )


def requested_memory(controller: Controller, job: Job) -> int:
    """Return the total memory in MB that the job requests."""
    requirements, partition = job.requirements, controller.partitions.get(job.partitions[0])
    if requirements.memory_per_node is None:
        return requirements.memory_per_cpu * requirements.min_cpus
    nodes = controller.nodes.members(partition.mask if partition else 0)
    return (
        requirements.memory_per_node or next((node.conf.memory_mb for node in nodes), 0)
    ) * requirements.min_nodes


def dependency(job: Job) -> str:
    suffix = "(failed)" if job.reason == JobReason.DEPENDENCY_NEVER_SATISFIED else "(unfulfilled)"
    return re.sub(r"[^,?]+", rf"\g<0>{suffix}", job.dependency) or NULL


def licenses_allocated(job: Job) -> str:
    return or_null(";".join(charge.text for charge in job.allocation.charges) if job.allocation else None)


def exit_code(wait_status: int) -> str:
    """Format a wait status as `CODE:SIGNAL`."""
    return f"{wait_status >> 8 & 0xFF}:{wait_status & 0x7F}"


def output_path(job: Job, pattern: str | None) -> str:
    """Expand a file name pattern such as `slurm-%j.out`."""
    request = job.request
    default = f"{request.work_dir}/slurm-{'%A_%a' if job.array_job_id else '%j'}.out"
    task = NO_VAL if job.array_task_id is None else job.array_task_id
    replacements = {"%": "%", "j": job.id, "A": job.array_job_id or job.id, "a": task}
    replacements |= {"u": job.user.name, "x": request.name}
    return re.sub("%([%jAaux])", lambda found: str(replacements[found[1]]), pattern or default)


def base_state(node: Node) -> str:
    """Return the node's state without flags such as DRAIN."""
    if node.down:
        return "FUTURE" if node.conf.state == "FUTURE" else "DOWN"
    busy = sum(
        allocation.by_node[node.name].cpus
        for allocation in node.allocations
        if allocation.job.state == JobState.RUNNING and not allocation.ending
    )
    return "IDLE" if not busy else "ALLOCATED" if busy >= node.conf.cpus else "MIXED"


def full_state(node: Node) -> str:
    flags = {"COMPLETING": node.completing, "DRAIN": node.drained, "NOT_RESPONDING": not node.responds}
    return "+".join([base_state(node), *(name for name, present in flags.items() if present)])


def gres_of(node: Node) -> str:
    return or_null(",".join(":".join(filter(None, (name, kind, str(n)))) for name, kind, n in node.conf.gres))
