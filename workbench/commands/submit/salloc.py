"""The salloc command. It allocates nodes and runs a command on the caller's host."""

import shlex
from typing import Any

from msgspec.structs import replace

from workbench.cluster.model.environment import job_variables
from workbench.cluster.model.request import JobRequest
from workbench.cluster.slurmctld import step_manager
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import interactive, submission
from workbench.commands.submit.components import SEPARATOR
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, ParsedOptions, open_options
from workbench.commands.submit.request_builder import verify_options
from workbench.commands.submit.submit_environment import allocation_variables, option_variables
from workbench.host.users import LOGIN_SHELL
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobState

FLAGS = FlagSet(options_of("salloc"), "[OPTIONS...] [COMMAND [ARGUMENTS...]]", BAD_OPTION_STATUS)


def main(command: CommandInvocation) -> None:
    with open_options(command, FLAGS) as options:
        options.setup_defaults()
        requests, option_values, cwd = _read_components(command, options)
        no_shell = "no-shell" in options.values
        job = submission.submit(command, requests, "Job submit/allocate failed")
        if job.state == JobState.PENDING:
            command.log.info(f"Pending job allocation {job.id}")
        allocation = interactive.wait_for_allocation(command, options, job)
        command.log.info(f"Granted job allocation {job.id}")
        options.post_submit(job.id, components=len(requests))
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
    env = (
        command.process.env
        | allocation_variables(command, options.values)
        | option_variables(option_values, command.release)
    )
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


def _read_components(
    command: CommandInvocation, options: ParsedOptions
) -> tuple[list[JobRequest], list[dict[str, Any]], str]:
    """Return the request and the option values of each component, and the command's working directory."""
    requests: list[JobRequest] = []
    option_values = []
    words = command.args
    while True:
        options.read_environment()
        rest = options.parse(words)
        is_last = rest[:1] != [SEPARATOR]
        options.argv = rest if is_last else []
        options.pre_submit(len(requests))
        size = verify_options(command, options)
        cwd = _working_directory(command, options.values.get("chdir"))
        no_shell = "no-shell" in options.values
        request = interactive.allocation_request(
            command, options, size, "no-shell" if no_shell else "interactive"
        )
        if not options.argv and not no_shell and command.release.has(Behaviour.ARGV_HAS_WHOLE_COMMAND):
            request.argv = _default_command(command)
        requests.append(request)
        option_values.append(dict(options.values))
        if is_last:
            return requests, option_values, cwd
        words = rest[1:]
        options.start_component()
        options.store("chdir", command.process.cwd)
        options.store("job-name", request.name)


def _default_command(command: CommandInvocation) -> tuple[str, ...]:
    """Return what salloc runs if it is given no command. The shell is that of /etc/passwd, not $SHELL."""
    conf = command.controller.conf
    if "use_interactive_step" not in conf.options("LaunchParameters"):
        return (LOGIN_SHELL,)
    step_options = conf.get("InteractiveStepOptions", "--interactive --preserve-env --pty $SHELL")
    return "/bin/sh", "-c", f"srun {step_options}"


def _working_directory(command: CommandInvocation, folder: str | None) -> str:
    """Return the folder in which the command runs. Unlike sbatch and srun, salloc needs it on this host."""
    if folder is None:
        return command.process.cwd
    try:
        command.cluster.machines.files(command.process.host, command.user).stat(f"{folder}/.")
    except OSError as error:
        command.fail(f"chdir({folder}): {error.strerror}")
    return command.path(folder)
