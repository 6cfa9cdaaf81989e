"""The `trace` command, with its subcommands `show`, `diff`, `export` and `unpack`."""

import sys
from pathlib import Path

import click
from msgspec import structs

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.cli.output.trace_output import SharedTrace, check_target
from workbench.cli.subcommands import replay
from workbench.reports import describe, json_data
from workbench.reports.diff import diff
from workbench.reports.export import FORMATS
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript
from workbench.trace.file import read_trace, write_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import TRACE_SUFFIX
from workbench.trace.redaction.options import RedactionOptions
from workbench.trace.unpack import unpack
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.text import counted


@click.group("trace")
def command() -> None:
    """Show, replay, compare, export or unpack a trace."""


command.add_command(replay.command)


@command.command("show")
@click.argument("file", type=options.PATH)
@click.option(
    "--job", "number", type=int, metavar="N", help="Show only this job, and the reason for its state."
)
@options.as_json
@options.verbose
@options.quiet
def show(file: Path, number: int | None, as_json: bool, verbose: bool, quiet: bool) -> None:
    """Print a trace without running anything in it."""
    trace = read_trace(file)
    index = TraceIndex.of(trace)
    if number is not None and number not in index.jobs:
        known = f"It has jobs {min(index.jobs)} to {max(index.jobs)}." if index.jobs else "It has no jobs."
        raise BadInput(f"The trace has no job {number}. {known}", str(file))
    job = None if number is None else index.jobs[number]
    calls = {call.id for call in job.calls} if job else set()
    findings = [
        finding for finding in trace.findings if not job or finding.job == job.id or finding.call in calls
    ]
    run_result = evaluate_run(index, trace.findings)
    if as_json:
        print_json(json_data.run_to_json(index, findings, run_result, job))
        return
    terminal, transcript = Terminal(), Transcript(index, verbose)
    printing.heading(terminal, trace.header)
    hidden = "; hidden values appear as REDACTED1, REDACTED2, …" if trace.header.redacted else ""
    terminal.line((f"Recorded by Slurm Lua Workbench {trace.header.workbench}{hidden}", "quiet"))
    if not quiet:
        terminal.line()
        printing.event_lines(
            terminal, transcript.job_lines(job) if job else transcript.next_lines(complete=True), index
        )
    if not job:
        printing.jobs(terminal, index)
    printing.causes_and_failures(
        terminal, findings, [] if job else run_result.failures, trace.header.setup.files
    )
    if job:
        terminal.line()
        terminal.line((describe.job_explanation(job, index), "strong"), indent=4)
    else:
        printing.summary(terminal, run_result, index, findings)


@command.command("diff")
@click.argument("first", metavar="A", type=options.PATH)
@click.argument("second", metavar="B", type=options.PATH)
@click.option("--log", is_flag=True, help="Also compare what the scripts logged.")
@options.as_json
def compare(first: Path, second: Path, log: bool, as_json: bool) -> int:
    """List the differences between two traces.

    This compares submissions, calls, results, payloads and job outcomes. The exit status is 1 if any differ.
    """
    differences = diff(read_trace(first), read_trace(second), log)
    terminal = Terminal()
    if as_json:
        print_json({"ok": not differences, "differences": map(structs.asdict, differences)})
    elif differences:
        terminal.line(("A ", "warning"), str(first))
        terminal.line(("B ", "good"), str(second))
        terminal.line()
        printing.differences(terminal, differences, "A", "B")
        terminal.line()
        terminal.line((f"{counted(len(differences), 'difference')}.", "bad"))
    else:
        terminal.line(("No differences in calls, results, payloads or job outcomes.", "good"))
    return 1 if differences else 0


@command.command("export")
@click.argument("file", type=options.PATH)
@click.option(
    "--format",
    "kind",
    type=click.Choice([*FORMATS, "trace"]),
    help="The output format. By default, the suffix of OUT selects it.",
)
@click.option(
    "-o", "--output", type=options.PATH, metavar="OUT", help="The file to write, instead of standard output."
)
@options.redaction
@options.note
def export(file: Path, kind: str | None, output: Path | None, redaction: RedactionOptions, note: str) -> None:
    """Export a trace in another format, with its secrets redacted."""
    output = None if output == Path("-") else output
    by_suffix = {TRACE_SUFFIX: "trace"} | {
        export_format.suffix: name for name, export_format in FORMATS.items()
    }
    kind = kind or by_suffix.get(output.suffix.lower() if output else "")
    if kind is None:
        raise click.UsageError(f"Use --format, or an output file that ends in one of {', '.join(by_suffix)}.")
    if output:
        check_target(output, file)
    elif kind == "trace":
        raise click.UsageError("A trace is a binary file, so it needs an output file. Use -o OUT.")
    trace = read_trace(file)
    if note:
        trace.header = trace.header.with_note(note)
    shared = SharedTrace(trace, redaction)
    if output is None:
        Terminal().line(FORMATS[kind].render(shared.trace).removesuffix("\n"))
    else:
        if kind == "trace":
            write_trace(output, shared.trace)
        else:
            write_atomically(output, FORMATS[kind].render(shared.trace).encode())
        Terminal(sys.stderr).line(f"Wrote {output}. {shared.summary()}.")
    shared.review(output, is_replayable=kind == "trace")


@command.command("unpack")
@click.argument("file", type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
def unpack_project(file: Path, folder: Path) -> None:
    """Extract a trace's project into a new or empty folder."""
    trace = read_trace(file)
    setup, terminal = trace.header.setup, Terminal()
    written = unpack(trace, folder)
    terminal.line(f"Wrote {counted(len(written), 'file')} to {folder}.")
    for link in setup.links.keys() - written:
        terminal.line(
            (
                f"Skipped the link {link}, because its target {setup.links[link]} is not in the project.",
                "warning",
            )
        )
    release = ("--slurm", setup.slurm) if setup.slurm_chosen else ()
    printing.suggest_command(
        terminal, "run", folder / setup.scenario, "--seed", setup.seed, *release, "--lua", setup.lua
    )
