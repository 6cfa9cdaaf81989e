"""The `impact` command, which shows how a new job_submit script would treat a site's real jobs."""

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.progress import progress_bar
from workbench.cli.signals import interrupted_by_termination
from workbench.trace.model import LuaVersion
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.worker.process import MAX_PROCESSES, default_process_count


@click.command("impact")
@click.argument("project", type=options.PATH)
@click.option(
    "--script", type=options.PATH, required=True, metavar="NEW.lua", help="The new job_submit script."
)
@click.option("--csv", type=options.PATH, metavar="FILE", help="Also write a row for each job to this file.")
@click.option(
    "--jobs",
    type=click.IntRange(1, MAX_PROCESSES),
    metavar="N",
    help="The number of processes. The default is one for each core.",
)
@options.slurm
@options.lua
@options.as_json
def command(
    project: Path,
    script: Path,
    csv: Path | None,
    jobs: int | None,
    slurm: str | None,
    lua: LuaVersion | None,
    as_json: bool,
) -> int:
    """Show which real jobs a new job_submit script treats differently.

    This runs each job that `import` stored in PROJECT through the project's job_submit.lua and through the
    new script. The exit status is 1 if any job changes.
    """
    from workbench.cli.output.impact_report import print_impact_report
    from workbench.impact.runner import ImpactRun

    try:
        run = ImpactRun(project, script, slurm, lua)
        with interrupted_by_termination(), progress_bar(run.total) as show:
            report = run.run(jobs or default_process_count(), lambda done: show(done, "jobs"))
    except BadInput as error:
        printing.report_input_error(error.problem, project)
        return 2
    print_impact_report(report, run.old, as_json)
    if csv:
        write_atomically(csv, report.to_csv())
    return 1 if report.changed else 0
