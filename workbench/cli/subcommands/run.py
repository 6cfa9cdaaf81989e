"""The `run` command, which runs one scenario in the terminal."""

import gc
import sys
from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.signals import interrupted_by_termination
from workbench.trace.model import LuaVersion
from workbench.trace.redaction.options import RedactionOptions
from workbench.util.problems import BadInput


@click.command("run")
@click.argument("path", type=options.PATH)
@options.scenario
@options.seed
@options.slurm
@options.lua
@options.as_json
@options.verbose
@options.quiet
@options.strict
@click.option("--trace", "target", type=options.PATH, metavar="FILE", help="Save the run as a trace file.")
@options.redaction
@options.note
def command(
    path: Path,
    scenario: str | None,
    seed: int | None,
    slurm: str | None,
    lua: LuaVersion | None,
    as_json: bool,
    verbose: bool,
    quiet: bool,
    strict: bool,
    target: Path | None,
    redaction: RedactionOptions,
    note: str,
) -> int:
    """Run one scenario and show its calls, log and findings."""
    from workbench.cli.output.run_report import JsonOutput, TextOutput
    from workbench.cli.run_follower import RunFollower
    from workbench.engine.loading.loader import open_path

    # The imported modules are never garbage. Scanning them, in the forked child and again when this process
    # exits, would take a seventh of a short run.
    gc.freeze()
    writer, folder = None, printing.project_folder(path)
    if target:
        from workbench.cli.output.trace_output import TraceWriter, check_target

        check_target(target, path)
        writer = TraceWriter(target, redaction)
    follower = RunFollower(
        lambda index: JsonOutput(index) if as_json else TextOutput(index, folder, verbose, quiet),
        writer,
        note,
        strict,
    )
    try:
        with interrupted_by_termination():
            run_result = follower.run(open_path(path, scenario, seed, lua, slurm))
    except BadInput as error:
        printing.report_input_error(error.problem, folder)
        return 2
    if run_result.input_error:
        sys.stdout.flush()
        printing.report_input_error(run_result.input_error, folder)
    if writer:
        writer.review()
    return run_result.status
