"""The sbatch command."""

from posixpath import basename

from workbench.cluster.model.job import Job
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import batch_script, submission
from workbench.commands.submit.foreign_directives import apply_foreign_directives
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, ParsedOptions, open_options
from workbench.commands.submit.request_builder import build_request
from workbench.commands.submit.submit_environment import batch_environment

FLAGS = FlagSet(options_of("sbatch"), "[OPTIONS...] SCRIPT [ARGUMENTS...]", BAD_OPTION_STATUS)


def main(command: CommandInvocation) -> None:
    with open_options(command, FLAGS) as options:
        script = _read_options_and_script(command, options)
        values = options.values
        name = basename(options.argv[0]) if options.argv else "wrap" if "wrap" in values else "sbatch"
        request = build_request(command, options, name)
        if "bbf" in values:
            script = batch_script.with_directives(script, submission.read_bbf(command, values["bbf"]))
        request.script = script
        request.std_in = request.std_in or "/dev/null"
        request.environment = batch_environment(command, values, request.name)
        if "test-only" in values:
            raise submission.test_only_exit(command, request)
        job = submission.submit(command, request, "Batch job submission failed")
        options.post_submit(job.id)
    if "quiet" not in values:
        command.print(str(job.id) if "parsable" in values else f"Submitted batch job {job.id}")
    if "wait" in values:
        command.status = _wait_for_exit_status(command, job)


def _read_options_and_script(command: CommandInvocation, options: ParsedOptions) -> str:
    """Read the options from all sources, and return the script.

    The command line is parsed twice: first to find the script, and then to override its #SBATCH lines.
    """
    options.setup_defaults()
    rest = options.parse(command.args)
    if rest[:1] == [":"]:
        command.fail_not_modelled(": (a heterogeneous job)")
    if rest and "wrap" in options.values:
        command.fail("Script arguments not permitted with --wrap option")
    options.argv = [_find_script(command, options, rest[0]), *rest[1:]] if rest else []
    if "wrap" in options.values:
        script = batch_script.wrap_command(options.values["wrap"])
    else:
        script = batch_script.read_script(command, options.argv[0] if rest else None)
    options.early_pass_done = True
    options.setup_defaults()
    file = command.path(options.argv[0]) if rest else None
    for line, words in batch_script.directives(command, script, basename(file or "stdin")):
        if stray := options.parse(words, (file, line)):
            command.fail(f"Invalid directive found in batch script: {stray[0]}", status=BAD_OPTION_STATUS)
    if "ignore-pbs" not in options.values:
        apply_foreign_directives(command, options, script, basename(file or "stdin"), file)
    options.read_environment()
    options.parse(command.args)
    options.pre_submit()
    return script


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
