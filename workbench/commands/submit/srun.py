"""The srun command. Inside a job it starts a step; elsewhere it first creates a job for the step."""

from itertools import count, groupby, pairwise
from posixpath import basename
from typing import NamedTuple

from msgspec.structs import replace

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.request import SlurmError, StepRequest
from workbench.cluster.model.step import FAILED_STATUS, OUT_OF_MEMORY_STATUS, Step
from workbench.cluster.slurmctld import step_manager
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import format_ranges
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import interactive, submission
from workbench.commands.submit.components import split_at_separator
from workbench.commands.submit.job_size import JobSize, requested_nodes, resolve_step_size
from workbench.commands.submit.option_checks import resolve_options
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, ParsedOptions, open_options
from workbench.commands.submit.request_builder import step_gres, verify_options
from workbench.commands.submit.submit_environment import exported_environment, submission_variables
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.linux import signal_text
from workbench.slurm.states import JobState

FLAGS = FlagSet(options_of("srun"), "[OPTIONS...] PROGRAM [ARGUMENTS...]", BAD_OPTION_STATUS)
_MAX_COMPONENTS = 128
_STEP_OPTIONS = (
    "chdir cpu-bind cpus-per-task error exclusive export input job-name jobid nodefile nodelist nodes ntasks "
    "het-group ntasks-per-node output overcommit overlap quiet verbose"
)


class _Part(NamedTuple):
    """The options for one component of a job. Only a heterogeneous job or step has several parts."""

    offset: int
    options: ParsedOptions
    size: JobSize | None  # None for a step in an existing job.


def main(command: CommandInvocation) -> None:
    with open_options(command, FLAGS) as options:
        parts = _read_parts(command, options)
        if "jobid" in options.values:
            command.status = _exit_status(_run_step_in_job(command, parts))
        else:
            command.status = _exit_status(_run_job(command, parts))


def _read_parts(command: CommandInvocation, options: ParsedOptions) -> list[_Part]:
    """Read the arguments between the `:` separators. A part without a program runs that of the next part."""
    parts: list[_Part] = []
    words: list[str] | None = command.args
    for position in count():
        if words is None:
            break
        own_words, groups = words, _het_groups(command, words)
        for offset in groups or [position]:
            options.start_component()
            if "SLURM_JOB_ID" not in command.environment:
                options.setup_defaults()
            options.read_environment(offset)
            rest = options.parse(own_words)
            if not rest and "test-only" not in options.values:
                command.fatal("No command given to execute.")
            options.argv, words = split_at_separator(rest)
            for name in ("het-group", "pack-group"):
                options.store(name, str(offset) if groups or offset else None)
            options.pre_submit(offset)
            size = None if "jobid" in options.values else verify_options(command, options)
            if size is None:
                _check_step_options(command, options)
            parts.append(_Part(offset, options.copy(), size))
            if size and options.argv:  # The next component inherits the default name.
                options.values.setdefault("job-name", basename(options.argv[0]))
    if len({part.offset for part in parts}) < len(parts):
        command.fatal("Duplicate het groups in single srun not supported")
    return parts


def _het_groups(command: CommandInvocation, words: list[str]) -> list[int]:
    """Return the component offsets that --het-group names."""
    found, _ = FLAGS.split(command, words, permute=False)
    texts = [text or "" for option, text in found if option.name in ("het-group", "pack-group")]
    if not texts:
        return []
    try:
        groups = sorted(set(map(int, expand(f"[{texts[-1].strip('[]')}]"))))
    except (BadHostlist, ValueError):
        groups = []
    if not groups or groups[-1] >= _MAX_COMPONENTS:
        command.fail(f"Invalid --het-group value: {texts[-1]}")
    return groups


def _share_programs(parts: list[_Part]) -> None:
    for later, part in pairwise(reversed(parts)):
        part.options.argv = part.options.argv or later.options.argv


def _run_job(command: CommandInvocation, parts: list[_Part]) -> int:
    """Create a job, run a step on all of it, and return the step's wait status."""
    options = parts[-1].options
    programs = [part.options.argv[0] for part in parts if part.options.argv]
    _share_programs(parts)
    name = options.values.get("job-name") or (basename(programs[0]) if programs else "srun")
    requests = [
        interactive.allocation_request(command, part.options, part.size, name) for part in parts if part.size
    ]
    if "test-only" in options.values:
        raise submission.test_only_exit(command, requests)
    job = submission.submit(command, requests, "Unable to allocate resources")
    allocation = interactive.wait_for_allocation(command, options, job)
    allocations = [component.allocation for component in job.led_jobs if component.allocation]
    for each in allocations:
        interactive.wait_for_prologs(command, each)
    status = FAILED_STATUS
    try:
        status = _run_step(command, parts, allocations)
    finally:
        step_manager.release_allocation(command.controller, allocation, status)
    return status


def _exit_status(wait_status: int) -> int:
    """Convert a step's wait status to the exit status of srun."""
    if wait_status == OUT_OF_MEMORY_STATUS:
        return 1
    signal = wait_status & 0x7F
    return 128 + signal if signal else wait_status >> 8


def _check_step_options(command: CommandInvocation, options: ParsedOptions) -> None:
    for option, _ in options.given.values():
        if option.help and option.slot not in _STEP_OPTIONS.split() and options.is_explicit(option.name):
            command.not_modelled(f"--{option.name}", "It has no effect on a step inside an existing job.")
    resolve_options(command, options)
    resolve_step_size(command, options)


def _run_step_in_job(command: CommandInvocation, parts: list[_Part]) -> int:
    _share_programs(parts)
    parts = sorted(parts, key=lambda part: part.offset)
    options, last_offset = parts[-1].options, parts[-1].offset
    job = _find_allocation(command, options.values["jobid"]).job
    if "begin" in options.values:
        command.log.error("--begin is ignored because nodes are already allocated.")
    if not job.components and last_offset:
        command.fail_not_modelled(": (a heterogeneous step in an ordinary job)")
    if last_offset >= len(job.led_jobs):
        highest = len(job.led_jobs) - 1
        command.fail(f"Requested het-group offset exceeds highest hetjob index ({last_offset} > {highest})")
    allocations = [_find_allocation(command, job.led_jobs[part.offset].id) for part in parts]
    return _run_step(command, parts, allocations)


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


def _step_request(command: CommandInvocation, part: _Part, allocation: Allocation) -> StepRequest:
    """Build the request for one part of a step. If srun created the job, the step uses all of it."""
    options, own_job = part.options, part.size is not None
    sizes = {} if own_job else options.values
    min_nodes, max_nodes = sizes.get("nodes", (0, 0))
    if min_nodes > len(allocation.by_node):
        command.fail(f"Only allocated {len(allocation.by_node)} nodes asked for {min_nodes}")
    has_own_name = options.is_explicit("job-name") or (own_job and "job-name" in options.values)
    return StepRequest(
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
        prints_output=options.values.get("output", "all") == "all",
        labels_output="label" in options.values,
    )


def _run_step(command: CommandInvocation, parts: list[_Part], allocations: list[Allocation]) -> int:
    """Run a step with one part in each allocation, and return its wait status."""
    steps: list[Step] = []
    for part, allocation in zip(parts, allocations, strict=True):
        request = replace(_step_request(command, part, allocation), shared_id=steps[0].id if steps else "")
        try:
            steps.append(step_manager.create_step(command.controller, allocation, request, command.process))
        except SlurmError as error:
            command.log.error(f"Unable to create step for job {allocation.job.id}: {error}")
            for step in steps:
                for node in step.tasks:
                    step_manager.close_step(command.controller, step, node)
            return FAILED_STATUS
    job = allocations[0].job
    parts[0].options.post_submit(job.het_job_id or job.id, int(steps[0].id), len(parts))
    for step in steps:
        command.cluster.slurmds.start_step(step)
    for step in steps:
        _wait_for_tasks(command, step)
    out_of_memory = any(task.status == OUT_OF_MEMORY_STATUS for step in steps for task in step.all_tasks)
    return OUT_OF_MEMORY_STATUS if out_of_memory else max(step.status for step in steps)


def _wait_for_tasks(command: CommandInvocation, step: Step) -> None:
    """Wait for the step to end, and report the tasks that failed."""
    step.changed.wait_until(lambda: step.done)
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
