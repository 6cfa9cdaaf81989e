"""The `explore` command, which searches for race conditions, leaks and policy bypasses."""

import re
import sys
from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.progress import progress_bar
from workbench.cli.output.terminal import Terminal
from workbench.cli.signals import stop_requests
from workbench.trace.model import LuaVersion
from workbench.trace.redaction.options import RedactionOptions
from workbench.util.bundled import RESOURCES
from workbench.util.problems import BadInput
from workbench.util.text import counted
from workbench.worker.process import MAX_PROCESSES, default_process_count


def _parse_shard(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise click.BadParameter("use I/N, where I is from 0 to N-1, for example 0/4.")
    return int(match[1]), int(match[2])


def _print_job_script(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        sys.stdout.write((RESOURCES / "explore.sbatch").read_text())
        context.exit()


@click.command("explore")
@click.argument("path", type=options.PATH)
@click.option(
    "--runs",
    type=click.IntRange(1, 10**9),
    default=1000,
    metavar="N",
    help="The number of runs. The default is 1000.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, MAX_PROCESSES),
    metavar="N",
    help="The number of processes, which does not affect the result. The default is one for each core.",
)
@click.option(
    "--shard",
    metavar="I/N",
    callback=_parse_shard,
    help="Split the runs into N shards, and run only shard I (from 0).",
)
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Save failures here, not in a temporary folder."
)
@click.option("--merge", is_flag=True, help="Merge the results of shards. PATH is their --out folder.")
@click.option(
    "--job-script",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_job_script,
    help="Print a batch script that runs the explorer as a Slurm job array.",
)
@options.scenario
@options.seed
@options.slurm
@options.lua
@options.as_json
@options.redaction
def command(
    path: Path,
    runs: int,
    jobs: int | None,
    shard: tuple[int, int] | None,
    out: Path | None,
    merge: bool,
    scenario: str | None,
    seed: int | None,
    slurm: str | None,
    lua: LuaVersion | None,
    as_json: bool,
    redaction: RedactionOptions,
) -> int:
    """Find race conditions, leaks and policy bypasses.

    This runs a scenario many times, with different orders of threads and injected faults, and reports the
    runs that break a rule. For job_submit and cli_filter, it also tries other spellings of each request.
    """
    from workbench.cli.output.explore_report import report_result
    from workbench.cli.output.trace_output import review_redaction
    from workbench.engine.loading.loader import open_path
    from workbench.explore import shards
    from workbench.explore.artifacts import ArtifactWriter
    from workbench.explore.explorer import Explorer, Workload

    if merge:
        if shard or out:
            raise click.UsageError("--merge cannot be combined with --shard or --out.")
        return report_result(shards.merge_shards(path), out=path, setup=None, project=None, as_json=as_json)
    project = printing.project_folder(path)
    artifacts = ArtifactWriter(out, redaction, f"shard-{shard[0]}" if shard else "")
    try:
        setup = open_path(path, scenario, seed, lua, slurm)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        index, count = shard or (0, 1)
        explorer = Explorer(setup, Workload(runs, jobs or default_process_count(), index, count), artifacts)
        for caveat in explorer.result.caveats if sys.stderr.isatty() else ():
            Terminal(sys.stderr).line((caveat.message, "warning"))
        with stop_requests() as should_stop, progress_bar(explorer.result.planned_runs) as show:
            result = explorer.run(
                lambda so_far: show(so_far.runs, f"runs, {counted(len(so_far.findings), 'failure')}"),
                should_stop,
            )
    except BadInput as error:
        printing.report_input_error(error.problem, project)
        return 2
    if shard:
        shards.write_result(artifacts.path(""), result)
    status = report_result(result, out=artifacts.folder, setup=setup, project=project, as_json=as_json)
    for file, redacted in artifacts.redactions.items():
        review_redaction(redacted, file, check=redaction.check and not result.interrupted)
    return status
