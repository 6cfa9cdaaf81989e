"""The sbatch command."""

from collections.abc import Iterator
from itertools import count
from posixpath import basename

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import batch_script, submission
from workbench.commands.submit.components import SEPARATOR
from workbench.commands.submit.foreign_directives import apply_foreign_directives
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, ParsedOptions, open_options
from workbench.commands.submit.request_builder import build_request, verify_options
from workbench.commands.submit.submit_environment import batch_environment, option_variables

FLAGS = FlagSet(options_of("sbatch"), "[OPTIONS...] SCRIPT [ARGUMENTS...]", BAD_OPTION_STATUS)


def main(command: CommandInvocation) -> None:
    with open_options(command, FLAGS) as options:
        script = _read_script(command, options)
        requests = _build_requests(command, options, script)
        values = options.values
        if "test-only" in values:
            raise submission.test_only_exit(command, requests)
        job = submission.submit(command, requests, "Batch job submission failed")
        options.post_submit(job.id, components=len(requests))
    if "quiet" not in values:
        command.print(str(job.id) if "parsable" in values else f"Submitted batch job {job.id}")
    if "wait" in values:
        command.status = _wait_for_exit_status(command, job)


def _read_script(command: CommandInvocation, options: ParsedOptions) -> str:
    """Parse the command line for the first time, to find the script."""
    options.setup_defaults()
    rest = options.parse([word for word in command.args if word != SEPARATOR])
    if rest and "wrap" in options.values:
        command.fail("Script arguments not permitted with --wrap option")
    options.argv = [_find_script(command, options, rest[0]), *rest[1:]] if rest else []
    if "wrap" in options.values:
        script = batch_script.wrap_command(options.values["wrap"])
    else:
        script = batch_script.read_script(command, options.argv[0] if rest else None)
    options.early_pass_done = True
    return script


def _build_requests(command: CommandInvocation, options: ParsedOptions, script: str) -> list[JobRequest]:
    """Return a request for each component. Only a heterogeneous job has more than one."""
    requests: list[JobRequest] = []
    option_values = []
    for _ in _read_components(command, options, script):
        values = options.values
        name = basename(options.argv[0]) if options.argv else "wrap" if "wrap" in values else "sbatch"
        request = build_request(command, options, verify_options(command, options), name)
        if "bbf" in values:
            script = batch_script.with_directives(script, submission.read_bbf(command, values["bbf"]))
        request.std_in = request.std_in or "/dev/null"
        request.environment = batch_environment(command, values, request.name)
        requests.append(request)
        option_values.append(dict(values))
        # The next component also inherits the default name and input, and the absolute paths.
        options.store("job-name", None if request.name == name == "sbatch" else request.name)
        if "SLURM_GET_USER_ENV" in request.environment:  # Most values of --export imply this option.
            options.store("get-user-env", 1)
        options.store("input", request.std_in)
        options.store("output", request.std_out)
        options.store("error", request.std_err)
    requests[0].script = script
    requests[0].environment |= option_variables(option_values, command.release)
    return requests


def _read_components(command: CommandInvocation, options: ParsedOptions, script: str) -> Iterator[None]:
    """Set the options of each component in turn. The command line overrides the #SBATCH lines.

    If the script has more components than the command line, the last part of the command line is used again.
    """
    file = command.path(options.argv[0]) if options.argv else None
    name = basename(file or "stdin")
    words = command.args[: len(command.args) - len(options.argv)]
    directives = None
    for offset in count():
        options.start_component()
        options.setup_defaults()
        directives = directives or batch_script.directives(command, script, name)
        for line, directive in directives[offset] if offset < len(directives) else ():
            if stray := options.parse(directive, (file, line)):
                command.fail(f"Invalid directive found in batch script: {stray[0]}", status=BAD_OPTION_STATUS)
        if "ignore-pbs" not in options.values:
            apply_foreign_directives(command, options, script, name, file)
        options.read_environment()
        rest = options.parse(words)
        options.pre_submit(offset)
        yield
        if rest[:1] == [SEPARATOR]:
            words = rest[1:]
        elif offset + 1 >= len(directives):
            return


def _find_script(command: CommandInvocation, options: ParsedOptions, name: str) -> str:
    """Look for the script in the job's working directory and then in PATH, unless it starts with . or /."""
    if name.startswith((".", "/")):
        return name
    folders = [options.text("chdir"), *command.environment.get("PATH", "").split(":")]
    paths = (f"{folder}/{name}" for folder in folders if folder)
    return next((path for path in paths if command.read_file(path) is not None), name)


def _wait_for_exit_status(command: CommandInvocation, job: Job) -> int:
    def all_tasks() -> list[Job]:
        if not job.array_job_id:
            return [job]
        return [task for task in command.controller.jobs.values() if task.array_job_id == job.id]

    command.controller.changed.wait_until(lambda: job.finished and all(task.finished for task in all_tasks()))
    return max(1 if task.exit_status & 0x7F else task.exit_status >> 8 for task in all_tasks())
