"""The environment variables that Slurm sets for a job, a step and a task."""

from itertools import groupby

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step, Task
from workbench.project.settings import PROJECT_ROOT, SlurmConf

_PER_COMPONENT = (
    "SLURM_JOB_ACCOUNT", "SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_ID", "SLURM_JOB_NAME", "SLURM_JOB_NODELIST",
    "SLURM_JOB_NUM_NODES", "SLURM_JOB_PARTITION", "SLURM_JOB_QOS", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE",
    "SLURM_TASKS_PER_NODE",
)  # fmt: skip


def _format_counts(counts: list[int]) -> str:
    """Format counts as Slurm does, for example [4, 4, 2] as "4(x2),2"."""
    runs = ((count, len(list(group))) for count, group in groupby(counts))
    return ",".join(f"{count}(x{times})" if times > 1 else str(count) for count, times in runs)


def component_variables(variables: dict[str, str], offset: int) -> dict[str, str]:
    """Return the variables under the names that they have for one component of a heterogeneous job."""
    return {
        f"{name}_{word}_GROUP_{offset}": value
        for name, value in variables.items()
        for word in ("PACK", "HET")
    }


def job_variables(alloc: Allocation, conf: SlurmConf) -> dict[str, str]:
    variables = _own_variables(alloc, conf)
    components = alloc.job.components
    for offset, job in enumerate(components):
        own = _own_variables(job.allocation, conf) if job.allocation else {}
        variables |= component_variables({name: own[name] for name in _PER_COMPONENT if name in own}, offset)
        variables |= dict.fromkeys(("SLURM_PACK_SIZE", "SLURM_HET_SIZE"), str(len(components)))
    return variables


def _own_variables(alloc: Allocation, conf: SlurmConf) -> dict[str, str]:
    job, request = alloc.job, alloc.job.request
    in_array = job.array_task_id is not None
    values = {
        "SLURM_CLUSTER_NAME": conf.get("ClusterName", "cluster"),
        "SLURM_CONF": f"{PROJECT_ROOT}/slurm.conf",
        "SLURM_JOB_ID": job.id,
        "SLURM_JOBID": job.id,
        "SLURM_JOB_NAME": request.name,
        "SLURM_JOB_USER": job.user.name,
        "SLURM_JOB_UID": job.user.uid,
        "SLURM_JOB_GID": job.user.gid,
        "SLURM_JOB_ACCOUNT": request.account,
        "SLURM_JOB_QOS": request.qos,
        "SLURM_JOB_PARTITION": alloc.partition,
        "SLURM_JOB_LICENSES": request.licenses,
        "SLURM_JOB_NODELIST": alloc.nodes,
        "SLURM_NODELIST": alloc.nodes,
        "SLURM_JOB_NUM_NODES": len(alloc.by_node),
        "SLURM_NNODES": len(alloc.by_node),
        "SLURM_JOB_CPUS_PER_NODE": _format_counts([share.cpus for share in alloc.by_node.values()]),
        "SLURM_TASKS_PER_NODE": _format_counts([share.tasks for share in alloc.by_node.values()]),
        "SLURM_JOB_START_TIME": alloc.start_time,
        "SLURM_JOB_END_TIME": alloc.end_time,
        "SLURM_NTASKS": request.num_tasks,
        "SLURM_CPUS_PER_TASK": request.cpus_per_task,
        "SLURM_MEM_PER_NODE": request.min_mem_per_node,
        "SLURM_MEM_PER_CPU": request.min_mem_per_cpu,
        "SLURM_RESTART_COUNT": job.restarts or None,
        "SLURM_ARRAY_JOB_ID": job.array_job_id if in_array else None,
        "SLURM_ARRAY_TASK_ID": job.array_task_id,
    }
    return {name: str(value) for name, value in values.items() if value is not None}


def step_variables(step: Step) -> dict[str, str]:
    if not step.numbered:
        return {}
    counts = [len(tasks) for tasks in step.tasks.values()]
    return {
        "SLURM_STEP_ID": step.id,
        "SLURM_STEPID": step.id,
        "SLURM_STEP_NODELIST": step.nodes,
        "SLURM_STEP_NUM_NODES": str(len(counts)),
        "SLURM_STEP_NUM_TASKS": str(step.task_count),
        "SLURM_STEP_TASKS_PER_NODE": _format_counts(counts),
        "SLURM_NTASKS": str(step.task_count),
    }


def task_variables(task: Task) -> dict[str, str]:
    return {
        "SLURM_PROCID": str(task.global_id),
        "SLURM_LOCALID": str(task.local_id),
        "SLURM_NODEID": str(task.step.node_index(task.node)),
        "SLURM_TASK_PID": str(task.pid),
        "SLURMD_NODENAME": task.node,
    }
