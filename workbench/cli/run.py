"""`run`: play one scenario in the terminal."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import options, printing
from workbench.cli.interruptions import Terminated, Uninterrupted, interrupted_by_sigterm, leave_soon
from workbench.cli.run_output import JsonOutput, TextOutput
from workbench.reports.verdict import Verdict, judge
from workbench.trace.index import TraceIndex
from workbench.trace.model import LuaVersion, Setup, Trace
from workbench.trace.problems import BadInput

if TYPE_CHECKING:
    from workbench.cli.keeping import Keeper

_Output = TextOutput | JsonOutput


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

    keeper, folder = None, printing.folder_of(path)
    if target:
        from workbench.cli.keeping import Keeper, check_target

        check_target(target, path)
        keeper = Keeper(target, no_redact, secrets)
    follower = _Follower(
        lambda index: JsonOutput(index) if as_json else TextOutput(index, folder, verbose, quiet),
        keeper,
        note,
    )
    try:
        with interrupted_by_sigterm():
            verdict = follower.play(open_path(path, scenario, seed, lua))
    except BadInput as refusal:
        printing.refuse(refusal.problem, folder)
        return 2
    if verdict.refusal:
        sys.stdout.flush()
        printing.refuse(verdict.refusal, folder)
    return verdict.status


class _Follower:
    """Hands a run's events on as they come in."""

    def __init__(
        self, new_output: Callable[[TraceIndex], _Output], keeper: "Keeper | None", note: str
    ) -> None:
        self._new_output = new_output
        self._keeper = keeper
        self._note = note
        self._trace: Trace | None = None
        self._output: _Output | None = None

    def play(self, setup: Setup) -> Verdict:
        from workbench.engine.watchdog import Watchdog

        try:
            with Watchdog() as watchdog:
                trace = watchdog.play(setup, on_events=lambda trace, _: self._follow(trace, watchdog.settled))
        except (Exception, KeyboardInterrupt) as stop:
            if self._trace:
                self._break_off(self._trace, stop)
            raise
        assert self._output
        with Uninterrupted() as block:
            verdict = judge(self._index, trace.findings)
            try:
                self._keep(trace)
            finally:
                block.begin_printing()
                self._output.end(trace.findings, verdict)
        return verdict

    def _follow(self, trace: Trace, settled: int) -> None:
        with Uninterrupted() as block:
            if self._trace is None:
                trace.header = trace.header.with_note(self._note)
                self._trace, self._index = trace, TraceIndex(trace.header)
            self._index.extend(trace.events[len(self._index.events) :])
            if self._keeper:
                self._keeper.catch_up(trace)
            block.begin_printing()
            self._output = self._output or self._new_output(self._index)
            self._output.catch_up(settled)

    def _break_off(self, trace: Trace, stop: BaseException) -> None:
        """The trace comes first, as the output's reader may be gone or stalled."""
        from workbench.engine.plan import findings_of

        wants_json = isinstance(self._output, JsonOutput) and isinstance(stop, BadInput | KeyboardInterrupt)
        if not (self._keeper or wants_json):
            return
        trace.findings = [*findings_of(trace), *([stop.problem] if isinstance(stop, BadInput) else [])]
        self._keep(trace)
        if isinstance(stop, Terminated):
            leave_soon()
        if wants_json and self._output:  # Whoever reads it still gets a whole object.
            self._index.extend(trace.events[len(self._index.events) :])
            with suppress(OSError):
                self._output.end(trace.findings, judge(self._index, trace.findings))

    def _keep(self, trace: Trace) -> None:
        if self._keeper:
            self._keeper.finish(trace)
