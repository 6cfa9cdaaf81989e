"""The salloc command. It allocates nodes and runs a command on the caller's host."""

import shlex

from msgspec.structs import replace

from workbench.cluster.model.environment import job_variables
from workbench.cluster.slurmctld import step_manager
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import interactive
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, open_options
from workbench.commands.submit.submit_environment import allocation_variables
from workbench.slurm.states import JobState

FLAGS = FlagSet(options_of("salloc"), "[OPTIONS...] [COMMAND [ARGUMENTS...]]", BAD_OPTION_STATUS)


def main(command: CommandInvocation) -> None:
    with open_options(command, FLAGS) as options:
        options.setup_defaults()
        options.read_environment()
        interactive.parse_arguments(command, options)
        cwd = _working_directory(command, options.values.get("chdir"))
        no_shell = "no-shell" in options.values
        name = "no-shell" if no_shell else "interactive"
        job = interactive.request_job(command, options, name, "Job submit/allocate failed")
        if job.state == JobState.PENDING:
            command.log.info(f"Pending job allocation {job.id}")
        allocation = interactive.wait_for_allocation(command, options, job)
        command.log.info(f"Granted job allocation {job.id}")
        options.post_submit(job.id)
    if allocation.awaits_prologs:
        command.log.info("Waiting for resource configuration")
        interactive.wait_for_prologs(command, allocation)
        command.log.info(f"Nodes {allocation.nodes} are ready for job")
    if no_shell:
        return
    if not options.argv:
        command.not_modelled(
            "without a command", f"No shell is opened, and job {job.id} runs until it is cancelled."
        )
        return
    env = command.process.env | allocation_variables(command, options.values)
    env |= job_variables(allocation, command.controller.conf) | allocation.environment
    try:
        command.forward_output(
            command.cluster.shell.run(replace(command.process, env=env, cwd=cwd), shlex.join(options.argv))
        )
        if allocation.ending:
            command.log.info(f"Job allocation {job.id} has been revoked.")
        else:
            command.log.info(f"Relinquishing job allocation {job.id}")
    finally:
        step_manager.release_allocation(command.controller, allocation, command.status << 8)


def _working_directory(command: CommandInvocation, folder: str | None) -> str:
    """Return the folder in which the command runs. Unlike sbatch and srun, salloc needs it on this host."""
    if folder is None:
        return command.process.cwd
    try:
        command.cluster.machines.files(command.process.host, command.user).stat(f"{folder}/.")
    except OSError as error:
        command.fail(f"chdir({folder}): {error.strerror}")
    return command.path(folder)
