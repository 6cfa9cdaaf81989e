"""`run`: play one scenario in the terminal."""

import sys
from pathlib import Path

import click

from workbench.cli import options, printing
from workbench.cli.terminal import Terminal, print_json
from workbench.reports import data
from workbench.reports.story import Story
from workbench.reports.verdict import judge
from workbench.trace.index import TraceIndex
from workbench.trace.model import LuaVersion, Setup, Trace
from workbench.trace.problems import BadInput


class _Follower:
    """Indexes a run as it comes in, and tells it if there is a terminal to tell it to."""

    def __init__(self, terminal: Terminal | None, verbose: bool) -> None:
        self.trace: Trace | None = None
        self._terminal = terminal
        self._verbose = verbose

    def follow(self, trace: Trace, _first: int = 0, complete: bool = False) -> None:
        if self.trace is None:
            self.trace = trace
            self.index = TraceIndex(trace.header)
            self._story = Story(self.index, self._verbose)
            if self._terminal:
                printing.heading(self._terminal, trace.header)
                if ignored := _ignored_keys(trace.header.setup):
                    self._terminal.line((f"Ignored in slurm.conf: {', '.join(ignored)}", "quiet"))
                self._terminal.line()
        self.index.extend(trace.events[len(self.index.events) :])
        if self._terminal:
            printing.story(self._terminal, self._story.next_lines(complete), self.index)
            self._terminal.stream.flush()


@click.command("run")
@click.argument("path", type=options.PATH)
@click.option("--scenario", metavar="NAME", help="Which of a folder's scenarios; the first by default.")
@options.seed
@options.lua
@options.as_json
@options.verbose
@options.quiet
@click.option("--trace", "target", type=options.PATH, metavar="FILE", help="Write the trace.")
@options.no_redact
@options.secrets
@options.note
def command(
    path: Path,
    scenario: str | None,
    seed: int | None,
    lua: LuaVersion | None,
    as_json: bool,
    verbose: bool,
    quiet: bool,
    target: Path | None,
    no_redact: bool,
    secrets: tuple[str, ...],
    note: str,
) -> int:
    """Play PATH in the terminal: calls, log and findings."""
    from workbench.engine.opening import open_path
    from workbench.engine.watchdog import Watchdog

    if target:
        from workbench.cli.keeping import check_target

        check_target(target, path)
    terminal, folder = Terminal(), printing.folder_of(path)
    follower = _Follower(None if as_json or quiet else terminal, verbose)
    try:
        setup = open_path(path, scenario, seed, lua)
        with Watchdog() as watchdog:
            trace = watchdog.play(setup, on_events=follower.follow)
    except BadInput as refusal:
        printing.refuse(refusal.problem, folder)
        return 2
    finally:
        if target and follower.trace:  # Also of a run that was interrupted.
            _keep(follower.trace, target, no_redact, secrets, note)
    follower.follow(trace, complete=True)
    index = follower.index
    verdict = judge(index, trace.findings)
    if as_json:
        print_json(data.of_run(index, trace.findings, verdict) | {"ignored_keys": _ignored_keys(setup)})
    else:
        if not quiet:
            printing.jobs(terminal, index)
        if not verdict.refusal:
            printing.failures(terminal, verdict.failures, folder)
        others = [problem for problem in trace.findings if problem != verdict.refusal]
        printing.findings(terminal, others, setup.files, folder)
        printing.conclusion(terminal, verdict, index, trace.findings)
    if verdict.refusal:
        sys.stdout.flush()
        printing.refuse(verdict.refusal, folder)
    return verdict.status


def _ignored_keys(setup: Setup) -> tuple[str, ...]:
    from workbench.engine.plan import read_conf

    conf = read_conf(setup.files)
    return conf.ignored if conf else ()


def _keep(trace: Trace, target: Path, no_redact: bool, secrets: tuple[str, ...], note: str) -> None:
    from workbench.cli.keeping import prepared
    from workbench.reports.values import counted
    from workbench.trace.file import write_trace

    trace, hidden = prepared(trace, no_redact, secrets, note)
    write_trace(target, trace)
    holds = f"{counted(len(trace.events), 'event')}, {counted(len(trace.header.setup.files), 'file')}"
    click.get_current_context().call_on_close(
        lambda: Terminal(sys.stderr).line(f"Wrote {target}: {holds}, {hidden}.")
    )
