"""`trace`: show, diff, export and unpack a trace."""

import sys
from pathlib import Path

import click
from msgspec import structs

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.cli.output.trace_output import check_target, prepare_for_export
from workbench.cli.subcommands import replay
from workbench.reports import describe, json_data
from workbench.reports.diff import diff
from workbench.reports.export import FORMATS
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript
from workbench.trace.file import read_trace, write_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import TRACE_SUFFIX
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
@click.option("--job", "number", type=int, metavar="N", help="Only this job, and why it is as it is.")
@options.as_json
@options.verbose
@options.quiet
def show(file: Path, number: int | None, as_json: bool, verbose: bool, quiet: bool) -> None:
    """Print a trace. Nothing in it is run."""
    trace = read_trace(file)
    index = TraceIndex.of(trace)
    if number is not None and number not in index.jobs:
        known = f"It has jobs {min(index.jobs)} to {max(index.jobs)}." if index.jobs else "It has no jobs."
        raise BadInput(f"The trace has no job {number}. {known}", str(file))
    job = None if number is None else index.jobs[number]
    calls = {call.id for call in job.calls} if job else set()
    findings = [found for found in trace.findings if not job or found.job == job.id or found.call in calls]
    verdict = evaluate_run(index, trace.findings)
    if as_json:
        print_json(json_data.run_to_json(index, findings, verdict, job))
        return
    terminal, story = Terminal(), Transcript(index, verbose)
    printing.heading(terminal, trace.header)
    hidden = "; secrets stand as REDACTED1, REDACTED2, …" if trace.header.redacted else ""
    terminal.line((f"Recorded by Slurm Lua Workbench {trace.header.workbench}{hidden}", "quiet"))
    if not quiet:
        terminal.line()
        printing.event_lines(
            terminal, story.job_lines(job) if job else story.next_lines(complete=True), index
        )
    if not job:
        printing.jobs(terminal, index)
        printing.failures(terminal, verdict.failures)
    printing.findings(terminal, findings, trace.header.setup.files)
    if job:
        terminal.line()
        terminal.line((describe.job_explanation(job, index), "strong"), indent=4)
    else:
        printing.summary(terminal, verdict, index, findings)


@command.command("diff")
@click.argument("first", metavar="A", type=options.PATH)
@click.argument("second", metavar="B", type=options.PATH)
@click.option("--log", is_flag=True, help="Compare what the scripts logged, too.")
@options.as_json
def compare(first: Path, second: Path, log: bool, as_json: bool) -> int:
    """List what differs between two runs.

    That is submissions, calls, results, payloads and job outcomes. Exits 1 if any do.
    """
    found = diff(read_trace(first), read_trace(second), log)
    terminal = Terminal()
    if as_json:
        print_json({"ok": not found, "differences": map(structs.asdict, found)})
    elif found:
        terminal.line(("A ", "warning"), str(first))
        terminal.line(("B ", "good"), str(second))
        terminal.line()
        printing.differences(terminal, found, "A", "B")
        terminal.line()
        terminal.line((f"{counted(len(found), 'difference')}.", "bad"))
    else:
        terminal.line(("No differences in calls, results, payloads or job outcomes.", "good"))
    return 1 if found else 0


@command.command("export")
@click.argument("file", type=options.PATH)
@click.option("--format", "kind", type=click.Choice([*FORMATS, "trace"]), help="By default, as OUT is named.")
@click.option("-o", "--output", type=options.PATH, metavar="OUT", help="Standard output by default.")
@options.no_redact
@options.secrets
@options.note
def export(
    file: Path, kind: str | None, output: Path | None, no_redact: bool, secrets: tuple[str, ...], note: str
) -> None:
    """Write a trace in another format, with its secrets hidden."""
    output = None if output == Path("-") else output
    by_suffix = {TRACE_SUFFIX: "trace"} | {form.suffix: name for name, form in FORMATS.items()}
    kind = kind or by_suffix.get(output.suffix.lower() if output else "")
    if kind is None:
        raise click.UsageError(f"Give --format, or an OUT that ends in one of {', '.join(by_suffix)}.")
    if output:
        check_target(output, file)
    elif kind == "trace":
        raise click.UsageError("A trace is not text: give -o OUT.")
    trace, hidden = prepare_for_export(read_trace(file), no_redact, secrets, note)
    if output is None:
        Terminal().line(FORMATS[kind].render(trace).removesuffix("\n"))
        return
    if kind == "trace":
        write_trace(output, trace)
    else:
        write_atomically(output, FORMATS[kind].render(trace).encode())
    Terminal(sys.stderr).line(f"Wrote {output}: {hidden}.")


@command.command("unpack")
@click.argument("file", type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
def unpack_project(file: Path, folder: Path) -> None:
    """Write a trace's project into a new or empty folder."""
    trace = read_trace(file)
    setup, terminal = trace.header.setup, Terminal()
    written = unpack(trace, folder)
    terminal.line(f"Wrote {counted(len(written), 'file')} to {folder}.")
    for link in setup.links.keys() - written:
        terminal.line((f"Left out {link}: it is a link to {setup.links[link]}.", "warning"))
    printing.suggest_command(
        terminal, "run", folder / setup.scenario, "--seed", setup.seed, "--lua", setup.lua
    )
