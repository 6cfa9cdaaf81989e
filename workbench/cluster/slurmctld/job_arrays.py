"""Job arrays. One pending job record represents all tasks that do not have their own record yet."""

import re

from msgspec.structs import replace

from workbench.cluster.model.job import MAX_JOBS, Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.util.text import split_commas

_ARRAY_ITEM = re.compile(r"\[?([0-9]{0,9})\]?(?:-([0-9]{0,9})\]?(?::([0-9]{1,9})\]?)?)?(?:%.*)?")


def parse_array(controller: Controller, request: JobRequest) -> tuple[list[int], int]:
    """Return the task ids, and the number of tasks that may run at once (0 for no limit)."""
    if not request.array_inx:
        return [], 0
    max_size = min(controller.conf.number("MaxArraySize", 1001), MAX_JOBS)
    tasks: set[int] = set()
    for item in split_commas(request.array_inx):
        if not (match := _ARRAY_ITEM.fullmatch(item)):
            raise SlurmError("ESLURM_INVALID_ARRAY")
        first, step = int(match[1] or 0), int(match[3] or 1)
        last = first if match[2] is None else int(match[2] or 0)
        if not first <= last < max_size or (match[3] and not 0 < step < max_size):
            raise SlurmError("ESLURM_INVALID_ARRAY")
        tasks.update(range(first, last + 1, step))
    most_tasks = controller.conf.options("SchedulerParameters").get("max_array_tasks", "")
    if request.script is None or (most_tasks.isdecimal() and len(tasks) > int(most_tasks)):
        raise SlurmError("ESLURM_INVALID_ARRAY")
    limit = re.match("[0-9]{1,9}", request.array_inx.partition("%")[2])
    return sorted(tasks), int(limit[0]) if limit else 0


def split_array(
    controller: Controller, job: Job, task_id: int | None = None, for_update: bool = False
) -> Job:
    """Create a job record for one task of a pending array. The last task keeps the array's job id."""
    task_id = job.array_tasks[0] if task_id is None else task_id
    job.array_tasks.remove(task_id)
    if not job.array_tasks:
        job.array_task_id = task_id
        return job
    sluid = controller.new_sluid()
    task = replace(
        job,
        id=controller.next_job_id,
        request=job.request.copy(),
        sluid=sluid,
        original_sluid=sluid,
        array_task_id=task_id,
        array_tasks=[],
        has_cancelled_tasks=False,
        show_job_fields=dict(job.show_job_fields),
        last_recorded=(),
    )
    controller.next_job_id += 1
    controller.register_job(task)
    controller.record_job(
        task, controller.cause(f"the job was created for task {task_id} of job array {job.array_job_id}")
    )
    for plugin in controller.plugins:
        plugin.task_split_off(job, task, for_update)
    return task
