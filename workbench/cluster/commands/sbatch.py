"""sbatch."""

from posixpath import basename

from workbench.cluster.commands import batch_script, submission
from workbench.cluster.commands.flags import FlagSet
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.commands.job_request import build_request, exported
from workbench.cluster.commands.option_table import options_of
from workbench.cluster.commands.options import BAD_OPTION_STATUS, Options, open_options
from workbench.cluster.job import Job

FLAGS = FlagSet(options_of("sbatch"), "[OPTIONS...] SCRIPT [ARGUMENTS...]", BAD_OPTION_STATUS)


def main(call: Invocation) -> None:
    with open_options(call, FLAGS) as options:
        script = _read_all(call, options)
        values = options.values
        name = basename(options.argv[0]) if options.argv else "wrap" if "wrap" in values else "sbatch"
        request = build_request(call, options, name)
        if "bbf" in values:
            if (directives := call.read_file(values["bbf"])) is None:
                call.fail("Invalid --bbf specification")
            script = batch_script.with_directives(script, directives.decode(errors="replace"))
        request.script = script
        request.std_in = request.std_in or "/dev/null"
        request.environment = exported(submission.environment_of(call), values.get("export"))
        if "test-only" in values:
            raise submission.test(call, request)
        job = submission.submit(call, request, "Batch job submission failed")
        options.post_submit(job.id)
    if "quiet" not in values:
        call.print(str(job.id) if "parsable" in values else f"Submitted batch job {job.id}")
    if "wait" in values:
        call.status = _wait(call, job)


def _read_all(call: Invocation, options: Options) -> str:
    """Gives the script. The command line is read twice: to find the script, and to win over it."""
    options.setup_defaults()
    rest = options.parse(call.words)
    if rest[:1] == [":"]:
        call.unavailable(": (a heterogeneous job)")
    if rest and "wrap" in options.values:
        call.fail("Script arguments not permitted with --wrap option")
    if "wrap" in options.values:
        script = batch_script.wrap(options.values["wrap"])
    else:
        script = batch_script.read_script(call, rest[0] if rest else None)
    options.argv = [call.path(rest[0]), *rest[1:]] if rest else []
    options.past_early = True
    options.setup_defaults()
    file = options.argv[0] if rest else None
    for line, words in batch_script.directives(call, script, basename(file or "stdin")):
        if stray := options.parse(words, (file, line)):
            call.fail(f"Invalid directive found in batch script: {stray[0]}", status=BAD_OPTION_STATUS)
    options.take_environment("SBATCH_", submission.environment_of(call))
    options.parse(call.words)
    options.pre_submit()
    return script


def _wait(call: Invocation, job: Job) -> int:
    def family() -> list[Job]:
        if not job.array_job_id:
            return [job]
        return [it for it in call.controller.jobs.values() if it.array_job_id == job.id]

    call.controller.changed.wait_until(lambda: job.finished and all(it.finished for it in family()))
    return max(1 if it.exit_status & 0x7F else it.exit_status >> 8 for it in family())
