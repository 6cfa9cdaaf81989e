"""Computes and formats the values of jobs and nodes that several commands print."""

import re
from collections.abc import Iterable

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Node
from workbench.cluster.slurmctld import job_counts
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.parsing.value_types import format_size
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.hostlist import compress
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobState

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


def state_name(job: Job) -> str:
    return "SPECIAL_EXIT" if job.special_exit and job.display_state == JobState.PENDING else job.display_state


def component_ids(job: Job) -> str | None:
    """Format the job ids of a heterogeneous job, for example `7-8`."""
    return format_ranges(component.id for component in job.components) if job.components else None


def time_limit(controller: Controller, job: Job) -> int:
    """Return the job's time limit in minutes, which defaults to its partition's maximum."""
    partition = controller.partitions.get(job.current_partition)
    default = partition.conf.max_minutes if partition else INFINITE
    return default if job.time_limit is None else job.time_limit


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


def planned_times(controller: Controller, job: Job) -> tuple[int, int]:
    """Return the job's start and end time. For a pending job, they are known only if --begin delays it."""
    if job.state != JobState.PENDING:
        return job.start_time, job.end_time
    start = max(job.start_time, controller.now) if job.start_time else job.begin_time
    if not job.start_time and start <= controller.now:
        return 0, 0
    return start, max(job.end_time, start + time_limit(controller, job) * 60 % 2**32)


def accrue_time(job: Job) -> int:
    """Return the time from which the job gains age priority. The next scheduling pass stores it."""
    return job.accrue_time or (job.begin_time if job.state == JobState.PENDING else 0)


def qos_of(job: Job) -> str | None:
    """Slurm shows the requested QOS while the job is pending, and the QOS in effect afterwards."""
    return job.request.qos if job.state == JobState.PENDING else job.qos


def min_memory(controller: Controller, job: Job) -> tuple[str, int]:
    """Return what the job's memory request applies to ("TRES", "CPU" or "Node"), and its megabytes."""
    needs = job.requirements
    per_tres = job.request.text("mem_per_tres")
    if per_tres and controller.release.has(Behaviour.MIN_MEMORY_SHOWS_MEMORY_PER_GPU):
        count = re.search(":([0-9]{1,18})$", per_tres)
        return "TRES", int(count[1]) if count else 0
    return ("CPU", needs.memory_per_cpu) if needs.memory_per_node is None else ("Node", needs.memory_per_node)


def format_tres(cpus: int, memory_mb: int, nodes: int | None) -> str:
    amounts = {"cpu": cpus, "mem": memory_mb and format_size(memory_mb), "node": nodes, "billing": cpus}
    return ",".join(f"{name}={amount}" for name, amount in amounts.items() if amount)


def requested_tres(controller: Controller, job: Job) -> str:
    amounts = job_counts.requested_amounts(controller, job)
    return format_tres(amounts.cpus, amounts.memory_mb, amounts.nodes)


def dependency(job: Job) -> str:
    return str(job.dependency) or NULL


def licenses_allocated(job: Job) -> str:
    return or_null(";".join(charge.text for charge in job.allocation.charges) if job.allocation else None)


def exit_code(wait_status: int) -> str:
    """Format a wait status as `CODE:SIGNAL`."""
    return f"{wait_status >> 8 & 0xFF}:{wait_status & 0x7F}"


def output_pattern(job: Job) -> str | None:
    """Return the name of the job's output file, before its `%` patterns are expanded."""
    default = "slurm-%A_%a.out" if job.array_job_id else "slurm-%j.out"
    return job.request.std_out or (default if job.batch else None)


def expand_path(job: Job, pattern: str | None) -> str:
    """Expand a file name such as `slurm-%j.out` to an absolute path. A backslash turns the expansion off."""
    if not pattern:
        return ""
    folder = "" if pattern.startswith("/") else f"{(job.request.work_dir or '').removesuffix('/')}/"
    if "\\" in pattern:
        return folder + pattern.replace("\\", "")
    task = NO_VAL if job.array_task_id is None else job.array_task_id
    numbers = {"j": job.id, "J": job.id, "A": job.array_job_id or job.id, "a": task, "b": task % 10}
    numbers |= {"r": job.restarts, "n": 0, "t": 0}
    texts = {"%": "%", "s": "batch", "S": job.sluid, "u": job.user.name, "x": job.request.name or ""}
    texts["N"] = job.allocation.batch_host if job.allocation else NULL

    def expand(found: re.Match[str]) -> str:
        width, letter = min(int(found[1] or 0), 10), found[2]
        return f"{numbers[letter]:0{width}}" if letter in numbers else texts.get(letter, found[0])

    return folder + re.sub("%([0-9]{0,9})(.)", expand, pattern)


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
