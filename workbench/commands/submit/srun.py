"""The srun command. Inside a job it starts a step; elsewhere it first creates a job for the step."""

from itertools import groupby
from posixpath import basename

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.request import SlurmError, StepRequest
from workbench.cluster.model.step import FAILED_STATUS, OUT_OF_MEMORY_STATUS, Step
from workbench.cluster.slurmctld import step_manager
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import format_ranges
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import interactive
from workbench.commands.submit.job_size import requested_nodes, resolve_step_size
from workbench.commands.submit.option_checks import resolve_options
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, ParsedOptions, open_options
from workbench.commands.submit.request_builder import step_gres
from workbench.commands.submit.submit_environment import exported_environment, submission_variables
from workbench.slurm.linux import signal_text
from workbench.slurm.states import JobState

FLAGS = FlagSet(options_of("srun"), "[OPTIONS...] PROGRAM [ARGUMENTS...]", BAD_OPTION_STATUS)
_STEP_OPTIONS = (
    "chdir cpu-bind cpus-per-task error exclusive export input job-name jobid nodefile nodelist nodes ntasks "
    "ntasks-per-node output overcommit overlap quiet verbose"
)


def main(command: CommandInvocation) -> None:
    environment = command.environment
    with open_options(command, FLAGS) as options:
        if "SLURM_JOB_ID" not in environment:
            options.setup_defaults()
        options.read_environment()
        interactive.parse_arguments(command, options)
        if not options.argv and "test-only" not in options.values:
            command.fatal("No command given to execute.")
        if "jobid" in options.values:
            command.status = _exit_status(_run_step_in_job(command, options))
            return
        name = basename(options.argv[0]) if options.argv else "srun"
        job = interactive.request_job(command, options, name, "Unable to allocate resources")
        allocation = interactive.wait_for_allocation(command, options, job)
        interactive.wait_for_prologs(command, allocation)
        status = FAILED_STATUS
        try:
            status = _run_step(command, options, allocation, own_job=True)
        finally:
            step_manager.release_allocation(command.controller, allocation, status)
        command.status = _exit_status(status)


def _exit_status(wait_status: int) -> int:
    """Convert a step's wait status to the exit status of srun."""
    if wait_status == OUT_OF_MEMORY_STATUS:
        return 1
    signal = wait_status & 0x7F
    return 128 + signal if signal else wait_status >> 8


def _run_step_in_job(command: CommandInvocation, options: ParsedOptions) -> int:
    for option, _ in options.given.values():
        if option.help and option.slot not in _STEP_OPTIONS.split() and options.is_explicit(option.name):
            command.not_modelled(f"--{option.name}", "It has no effect on a step inside an existing job.")
    resolve_options(command, options)
    resolve_step_size(command, options)
    allocation = _find_allocation(command, options.values["jobid"])
    if "begin" in options.values:
        command.log.error("--begin is ignored because nodes are already allocated.")
    return _run_step(command, options, allocation)


def _find_allocation(command: CommandInvocation, job_id: int) -> Allocation:
    job = command.controller.jobs.get(job_id)
    if job is None:
        command.fail(
            f"Unable to confirm allocation for job {job_id}: {SlurmError('ESLURM_INVALID_JOB_ID')}",
        )
    if job.state == JobState.PENDING and job.allocation is None:
        command.fail(f"Unable to confirm allocation for job {job_id}: {SlurmError('ESLURM_JOB_PENDING')}")
    if not command.may_access(job):
        command.fail(f"Unable to create step for job {job_id}: {SlurmError('ESLURM_ACCESS_DENIED')}")
    allocation = None if job.completing else step_manager.wait_for_nodes(command.controller, job)
    if allocation is None:
        command.fail(f"Slurm job {job_id} has expired")
    return allocation


def _run_step(
    command: CommandInvocation, options: ParsedOptions, allocation: Allocation, own_job: bool = False
) -> int:
    """Run a step and return its wait status. If srun created the job, the step uses all of it."""
    sizes = {} if own_job else options.values
    min_nodes, max_nodes = sizes.get("nodes", (0, 0))
    if min_nodes > len(allocation.by_node):
        command.fail(f"Only allocated {len(allocation.by_node)} nodes asked for {min_nodes}")
    has_own_name = options.is_explicit("job-name") or (own_job and "job-name" in options.values)
    request = StepRequest(
        argv=tuple(options.argv),
        environment=exported_environment(command.environment, options.values.get("export"))
        | (submission_variables(command) if own_job else {})
        | allocation.environment,
        name=options.values["job-name"] if has_own_name else basename(options.argv[0]),
        nodes=max(min_nodes, min(max_nodes, len(allocation.by_node))) or None,
        tasks=sizes.get("ntasks"),
        tasks_per_node=sizes.get("ntasks-per-node"),
        cpus_per_task=sizes.get("cpus-per-task"),
        node_list=tuple(requested_nodes(command, sizes)),
        cpu_bind=options.values.get("cpu-bind"),
        memory_mb=options.values.get("mem") if own_job or options.is_explicit("mem") else None,
        overcommit="overcommit" in options.values,
        gres=() if own_job else step_gres(command, options),
    )
    try:
        step = step_manager.create_step(command.controller, allocation, request, command.process)
    except SlurmError as error:
        command.log.error(f"Unable to create step for job {allocation.job.id}: {error}")
        return FAILED_STATUS
    options.post_submit(allocation.job.id, int(step.id))
    command.cluster.slurmds.start_step(step)
    step.changed.wait_until(lambda: step.done)
    _report_tasks(command, step)
    out_of_memory = any(task.status == OUT_OF_MEMORY_STATUS for task in step.all_tasks)
    return OUT_OF_MEMORY_STATUS if out_of_memory else step.status


def _report_tasks(command: CommandInvocation, step: Step) -> None:
    for error in step.launch_errors:
        command.log.error(error)
    if step.fatal_signals and step.allocation.ending:
        command.log.info("Job step aborted: Waiting up to 32 seconds for job step to finish.")
    out_of_memory_reported = False  # srun reports only the first tasks that ran out of memory.
    for node, tasks in step.tasks.items():
        for status, group in groupby(tasks, lambda task: task.status):
            if not status or (status == OUT_OF_MEMORY_STATUS and out_of_memory_reported):
                continue
            if status == OUT_OF_MEMORY_STATUS:
                outcome, out_of_memory_reported = "Out Of Memory", True
            else:
                signal = status & 0x7F
                outcome = signal_text(signal) if signal else f"Exited with exit code {status >> 8}"
            ranks = [task.global_id for task in group]
            command.log.error(f"{node}: task{'s' * (len(ranks) > 1)} {format_ranges(ranks)}: {outcome}")
