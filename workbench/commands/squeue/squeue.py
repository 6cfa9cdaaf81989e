"""squeue."""

import time

from workbench.cluster.model.job import Job
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.columns import OutputTable
from workbench.commands.parsing import job_filter
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id, split_ids
from workbench.commands.squeue.fields import JOB_FIELDS, STEP_FIELDS, SqueueJobRow, SqueueStepRow

FLAGS = FlagSet(
    (
        Flag("accounts", "A", "NAMES", "Only jobs of these accounts."),
        Flag("all", "a", help="Include hidden partitions."),
        Flag("array", "r", help="One line for each task of an array."),
        Flag("Format", "O", "FIELDS", "Columns by name, such as jobid,state:12."),
        Flag("format", "o", "FORMAT", 'Columns by letter, such as "%i %T %r".'),
        Flag("jobs", "j", "[IDS]", "Only these jobs."),
        Flag("licenses", "L", "NAMES", "Only jobs that ask for these."),
        Flag("long", "l", help="More columns."),
        Flag("me", help="Only your own jobs."),
        Flag("name", "n", "NAMES", "Only jobs of these names."),
        Flag("nodelist", "w", "HOSTS", "Only jobs on these nodes."),
        Flag("nodes", "w", "HOSTS", "The same."),
        Flag("noheader", "h", help="No header."),
        Flag("partitions", "p", "NAMES", "Only jobs in these partitions."),
        Flag("qos", "q", "NAMES", "Only jobs of these QOS."),
        Flag("reservation", "R", "NAME", "Only jobs of this reservation."),
        Flag("sort", "S", "LETTERS", "Sort by these columns, such as P,-t."),
        Flag("states", "t", "STATES", "Only jobs in these states, or all."),
        Flag("steps", "s", "[IDS]", "Show steps."),
        Flag("users", "u", "USERS", "Only jobs of these users."),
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
_PLAIN = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
_LONG = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
_STEPS = "%.15i %.8j %.9P %.8u %.9M %N"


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
    wanted = [parse_job_id(text) or command.fail(f"Invalid job id: {text}") for text in texts]
    tests = job_filter.job_predicates(command, flags)
    if "long" in flags and "noheader" not in flags:
        command.print(time.asctime(time.gmtime(command.controller.now)))

    def look() -> list[str]:
        jobs = [job for job in _visible(command, flags, wanted) if all(test(job) for test in tests)]
        return (_step_lines if "steps" in flags else _job_lines)(command, flags, jobs, wanted)

    command.print(*command.rpc(look, "slurm_load_jobs error"))


def _visible(command: CommandInvocation, flags: dict[str, str], wanted: list[JobSelector]) -> list[Job]:
    controller = command.controller
    jobs = wanted[0].find(controller) if len(wanted) == 1 else list(controller.jobs.values())
    if "state" not in flags:
        jobs = [job for job in jobs if not job.finished or job.completing or job.staging_out]
    if wanted:
        return [job for job in jobs if any(job_id.matches(job) for job_id in wanted)]
    if "all" in flags or "partition" in flags or command.by_operator:
        return jobs
    hidden = {name for name, partition in controller.partitions.items() if partition.conf.flag("Hidden")}
    return [job for job in jobs if not hidden.issuperset(job.partitions)]


def _job_lines(
    command: CommandInvocation, flags: dict[str, str], jobs: list[Job], wanted: list[JobSelector]
) -> list[str]:
    table = OutputTable(command, JOB_FIELDS, flags, _LONG if "long" in flags else _PLAIN)
    # Ties keep this order: the latest start first, and of those that have not started the newest.
    jobs = sorted(jobs, key=lambda job: (-job.start_time, job.id if job.start_time else -job.id))
    apart = "array" in flags or any(job_id.tasks for job_id in wanted)
    rows = [
        SqueueJobRow(command.controller, job, task)
        for job in jobs
        for task in (job.array_tasks if apart and job.array_tasks else [job.array_task_id])
        if not wanted or any(job_id.matches(job, task) for job_id in wanted)
    ]
    table.sort(rows, flags.get("sort", "P,t,-p"))
    return table.lines(rows, "noheader" not in flags)


def _step_lines(
    command: CommandInvocation, flags: dict[str, str], jobs: list[Job], wanted: list[JobSelector]
) -> list[str]:
    table = OutputTable(command, STEP_FIELDS, flags, _STEPS)
    rows = [
        SqueueStepRow(command.controller, step)
        for job in jobs
        for step in (job.allocation.steps if job.allocation else ())
        if not step.done
        and (not wanted or any(job_id.matches(job) and job_id.step in (None, step.id) for job_id in wanted))
    ]
    table.sort(rows, flags.get("sort", "P,i"))
    return table.lines(rows, "noheader" not in flags)
