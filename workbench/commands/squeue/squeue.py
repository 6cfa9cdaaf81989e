"""The squeue command."""

import re
import time

from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.columns import OutputTable
from workbench.commands.parsing import job_filter
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id, split_ids
from workbench.commands.squeue.fields import JOB_FIELDS, STEP_FIELDS, SqueueJobRow, SqueueStepRow
from workbench.slurm.states import JobState

FLAGS = FlagSet(
    (
        Flag("accounts", "A", "NAMES", "Show only jobs that use these accounts."),
        Flag("all", "a", help="Include hidden partitions."),
        Flag("array", "r", help="Print one line for each task of an array."),
        Flag("Format", "O", "FIELDS", "Select columns by name, such as jobid,state:12."),
        Flag("format", "o", "FORMAT", 'Select columns by letter, such as "%i %T %r".'),
        Flag("jobs", "j", "[IDS]", "Show only these jobs."),
        Flag("licenses", "L", "NAMES", "Show only jobs that request these licenses."),
        Flag("long", "l", help="Show more columns."),
        Flag("me", help="Show only your own jobs."),
        Flag("name", "n", "NAMES", "Show only jobs with these names."),
        Flag("nodelist", "w", "HOSTS", "Show only jobs on these nodes."),
        Flag("nodes", "w", "HOSTS", "The same as --nodelist."),
        Flag("noheader", "h", help="Do not print a header."),
        Flag("partitions", "p", "NAMES", "Show only jobs in these partitions."),
        Flag("qos", "q", "NAMES", "Show only jobs with these QOS."),
        Flag("reservation", "R", "NAME", "Show only jobs in this reservation."),
        Flag("sort", "S", "LETTERS", "Sort by these columns, such as P,-t."),
        Flag("states", "t", "STATES", "Show only jobs in these states, or all."),
        Flag("steps", "s", "[IDS]", "Show job steps instead of jobs."),
        Flag("users", "u", "USERS", "Show only these users' jobs."),
        *COMMON_FLAGS,
        *parse_flag_specs(
            "clusters/M=X expand-patterns federation hide iterate/i=X json=[X] local noconvert notme "
            "only-job-state priority/P sibling start verbose/v yaml=[X]"
        ),
    ),
    "[OPTIONS...]",
)
_FILTER_NAMES = {
    "accounts": "account",
    "nodes": "nodelist",
    "partitions": "partition",
    "states": "state",
    "users": "user",
}
_DEFAULT_FORMAT = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
_LONG_FORMAT = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
_STEP_FORMAT = "%.15i %.8j %.9P %.8u %.9M %N"
_SORT_LETTERS = "BCdDegGHiIjJlLmMNpPQStTuUvVz"
_IGNORED_SORT_LETTERS = "cfhnO"  # squeue accepts these, but does not sort by them.


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    flags = {_FILTER_NAMES.get(name, name): value for name, value in flags.items()}
    if words[("jobs" in flags or "steps" in flags) :]:
        command.fail(f"Unrecognized option: {words[-1]}")
    if "long" in flags and "format" in flags:
        command.fatal(
            "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry."
        )
    texts = split_ids([flags.get("jobs", ""), flags.get("steps", ""), *words])
    selectors = [parse_job_id(text) or command.fail(f"Invalid job id: {text}") for text in texts]
    selectors = [replace(selector, component=None) for selector in selectors]  # squeue lists all components.
    predicates = job_filter.job_predicates(command, flags)
    if "sort" in flags and "steps" not in flags:
        flags["sort"] = _job_sort_keys(command, flags["sort"])
    if "long" in flags and "noheader" not in flags:
        command.print(time.asctime(time.gmtime(command.controller.now)))

    def load() -> list[str]:
        jobs = [
            job for job in _visible_jobs(command, flags, selectors) if all(test(job) for test in predicates)
        ]
        return (_step_lines if "steps" in flags else _job_lines)(command, flags, jobs, selectors)

    command.print(*command.rpc(load, "slurm_load_jobs error"))


def _visible_jobs(
    command: CommandInvocation, flags: dict[str, str], selectors: list[JobSelector]
) -> list[Job]:
    controller = command.controller
    jobs = selectors[0].find(controller) if len(selectors) == 1 else list(controller.jobs.values())
    if "state" not in flags:
        jobs = [job for job in jobs if not job.finished or job.completing or job.staging_out]
    if selectors:
        return [job for job in jobs if any(selector.matches(job) for selector in selectors)]
    if "all" in flags or "partition" in flags or command.by_operator:
        return jobs
    hidden = {name for name, partition in controller.partitions.items() if partition.conf.flag("Hidden")}
    return [job for job in jobs if not hidden.issuperset(job.partitions)]


def _job_lines(
    command: CommandInvocation, flags: dict[str, str], jobs: list[Job], selectors: list[JobSelector]
) -> list[str]:
    table = OutputTable(command, JOB_FIELDS, flags, _LONG_FORMAT if "long" in flags else _DEFAULT_FORMAT)
    # Rows that sort equally keep this order: the latest start first, then pending jobs from the newest.
    jobs = sorted(jobs, key=lambda job: (-job.start_time, job.id if job.start_time else -job.id))
    expand_arrays = "array" in flags or any(selector.tasks for selector in selectors)
    if not expand_arrays:
        jobs = _merge_pending_tasks(jobs)
    rows = [
        SqueueJobRow(command.controller, job, task)
        for job in jobs
        for task in (job.array_tasks if expand_arrays and job.array_tasks else [job.array_task_id])
        if not selectors or any(selector.matches(job, task) for selector in selectors)
    ]
    table.sort(rows, flags.get("sort", "P,t,-p"))
    return table.lines(rows, header="noheader" not in flags)


def _job_sort_keys(command: CommandInvocation, text: str) -> str:
    """Check the keys of --sort, and return those that affect the order."""
    keys = re.sub("(?i)cluster", "", text)
    for letter in reversed(keys):
        if letter == "b":
            command.log.info("Invalid sort specification: b")
        elif letter not in _SORT_LETTERS + _IGNORED_SORT_LETTERS + ",+-":
            command.fail(f"Invalid sort specification: {letter}")
    return re.sub(f"[-+]?[b{_IGNORED_SORT_LETTERS}]", "", keys)


def _merge_pending_tasks(jobs: list[Job]) -> list[Job]:
    """List the pending tasks that have their own records on the line of their array.

    That line then has the reasons of all tasks, and does not show the array's limit on running tasks.
    """
    arrays = {job.id: job for job in jobs if job.array_tasks and job.state == JobState.PENDING}
    merged: set[Job] = set()
    for task in jobs if arrays else ():
        array = arrays.get(task.array_job_id)
        if array is None or task.array_task_id is None or task.state != JobState.PENDING:
            continue
        if (task.request.name, task.partitions) == (array.request.name, array.partitions):
            reasons = array.description
            if task.reason != array.reason and task.reason not in reasons:
                reasons = f"{reasons or array.reason},{task.reason}"
            tasks = sorted([*array.array_tasks, task.array_task_id])
            arrays[array.id] = replace(array, array_tasks=tasks, array_limit=0, description=reasons)
            merged.add(task)
    return [arrays.get(job.id, job) for job in jobs if job not in merged]


def _step_lines(
    command: CommandInvocation, flags: dict[str, str], jobs: list[Job], selectors: list[JobSelector]
) -> list[str]:
    table = OutputTable(command, STEP_FIELDS, flags, _STEP_FORMAT)
    rows = [
        SqueueStepRow(command.controller, step)
        for job in jobs
        for step in (job.allocation.steps if job.allocation else ())
        if not step.done
        and (
            not selectors
            or any(selector.matches(job) and selector.step in (None, step.id) for selector in selectors)
        )
    ]
    table.sort(rows, flags.get("sort", "P,i"))
    return table.lines(rows, header="noheader" not in flags)
