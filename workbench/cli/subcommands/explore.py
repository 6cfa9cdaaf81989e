"""`explore`: search thread orders and faults for a run that breaks a rule."""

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
from workbench.util.bundled import RESOURCES
from workbench.util.problems import BadInput
from workbench.util.text import counted
from workbench.worker.process import MAX_PROCESSES, default_process_count


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise click.BadParameter("write I/N with I from 0 to N-1, as in 0/4.")
    return int(match[1]), int(match[2])


def _print_job_script(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        sys.stdout.write((RESOURCES / "explore.sbatch").read_text())
        context.exit()


@click.command("explore")
@click.argument("path", type=options.PATH)
@click.option(
    "--runs", type=click.IntRange(1, 10**9), default=1000, metavar="N", help="How many runs to play (1000)."
)
@click.option(
    "--jobs",
    type=click.IntRange(1, MAX_PROCESSES),
    metavar="N",
    help="How many processes to use (one for each core). The result is the same.",
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Play only share I (from 0) of N of the runs.")
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Keep failures here, not in a temporary folder."
)
@click.option("--merge", is_flag=True, help="PATH is the --out folder of some shards: add up their results.")
@click.option(
    "--job-script",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_job_script,
    help="Print the batch script that explores as a Slurm job array.",
)
@options.scenario
@options.seed
@options.lua
@options.as_json
@options.no_redact
@options.secrets
def command(
    path: Path,
    runs: int,
    jobs: int | None,
    shard: tuple[int, int] | None,
    out: Path | None,
    merge: bool,
    scenario: str | None,
    seed: int | None,
    lua: LuaVersion | None,
    as_json: bool,
    no_redact: bool,
    secrets: tuple[str, ...],
) -> int:
    """Search thread orders and faults for a run that breaks a rule."""
    from workbench.cli.output.explore_report import report_result
    from workbench.engine.loading.loader import open_path
    from workbench.explore import shards
    from workbench.explore.artifacts import ArtifactWriter
    from workbench.explore.explorer import Explorer, Workload

    if merge:
        if shard or out:
            raise click.UsageError("--merge reads the folder PATH, and takes neither --shard nor --out.")
        return report_result(shards.merge_shards(path), out=path, setup=None, project=None, as_json=as_json)
    project = printing.project_folder(path)
    keeper = ArtifactWriter(out, no_redact, secrets, f"shard-{shard[0]}" if shard else "")
    try:
        setup = open_path(path, scenario, seed, lua)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        index, count = shard or (0, 1)
        search = Explorer(setup, Workload(runs, jobs or default_process_count(), index, count), keeper)
        for caveat in search.result.caveats if sys.stderr.isatty() else ():
            Terminal(sys.stderr).line((caveat.message, "warning"))
        with stop_requests() as should_stop, progress_bar(search.result.planned) as show:
            result = search.run(
                lambda so_far: show(so_far.runs, f"runs, {counted(len(so_far.findings), 'failure')}"),
                should_stop,
            )
    except BadInput as refusal:
        printing.report_refusal(refusal.problem, project)
        return 2
    if shard:
        shards.write_result(keeper.path(""), result)
    return report_result(result, out=keeper.folder, setup=setup, project=project, as_json=as_json)
