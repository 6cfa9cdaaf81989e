"""`explore`: search thread orders and faults for a run that breaks a rule."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.bundled import RESOURCES
from workbench.cli import options, printing
from workbench.cli.json_output import print_json
from workbench.cli.progress import ProgressBar
from workbench.cli.terminal import Terminal
from workbench.reports import data
from workbench.reports.values import clock, counted
from workbench.trace.model import LuaVersion, Setup
from workbench.trace.problems import BadInput

if TYPE_CHECKING:
    from workbench.explore.keeping import Keeper
    from workbench.explore.result import Failure, Result
    from workbench.explore.search import Share

_MOST_PROCESSES = 256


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
    type=click.IntRange(1, _MOST_PROCESSES),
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
@click.option("--scenario", metavar="NAME", help="Which of a folder's scenarios; the first by default.")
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
    from workbench.engine.opening import open_path
    from workbench.explore import shards
    from workbench.explore.keeping import Keeper
    from workbench.explore.search import Share

    if merge:
        if shard or out:
            raise click.UsageError("--merge reads the folder PATH, and takes neither --shard nor --out.")
        return _report(shards.merge(path), path, None, None, as_json)
    project = printing.folder_of(path)
    keeper = Keeper(out, no_redact, secrets, f"shard-{shard[0]}" if shard else "")
    processes = jobs or min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    try:
        setup = open_path(path, scenario, seed, lua)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        result = _search(setup, Share(runs, processes, *shard or ()), keeper)
    except BadInput as refusal:
        printing.refuse(refusal.problem, project)
        return 2
    if shard:
        shards.write_result(keeper.path(""), result)
    return _report(result, keeper.folder, setup, project, as_json)


def _search(setup: Setup, share: "Share", keeper: "Keeper") -> "Result":
    from workbench.explore.search import Search

    search = Search(setup, share, keeper)
    for caveat in search.result.caveats if sys.stderr.isatty() else ():
        Terminal(sys.stderr).line((caveat.message, "warning"))
    with _interruption() as interrupted, ProgressBar(search.result.planned).counting() as show:
        return search.run(
            lambda it: show(it.runs, f"runs, {counted(len(it.findings), 'failure')}"), interrupted
        )


@contextmanager
def _interruption() -> Iterator[Callable[[], bool]]:
    """The first Ctrl+C, or Slurm's SIGTERM at the time limit, only asks to stop. The second does not ask."""
    came: list[int] = []

    def note(number: int, _frame: object) -> None:
        if came:
            raise KeyboardInterrupt
        came.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(came)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _report(
    result: "Result", out: Path | None, setup: Setup | None, project: Path | None, as_json: bool
) -> int:
    """With no `setup`, the result is a merged one."""
    missing = [] if setup else result.missing_shards
    if as_json:
        print_json(_as_data(result, out, missing))
    else:
        _print(result, out, setup, project)
    if missing:
        listed = ", ".join(map(str, missing[:20])) + (", …" if len(missing) > 20 else "")
        message = f"No result has come from shard {listed} of {result.subject.shards}."
        printing.refuse(BadInput(message, str(out), fix="Wait for them, or run them again.").problem, Path())
    if result.findings:
        return 1
    return 2 if missing else 128 + signal.SIGINT if result.interrupted else 0


def _print(result: "Result", out: Path | None, setup: Setup | None, project: Path | None) -> None:
    terminal, subject = Terminal(), result.subject
    share = f" · shard {result.shards[0]}/{subject.shards}" if setup and subject.shards > 1 else ""
    scenario = "a made-up scenario" if setup and setup.scenario in setup.made_up else subject.scenario
    terminal.line(
        (subject.project, "strong"), f" · {scenario} · Lua {subject.lua} · seed {subject.seed}{share}"
    )
    files = setup.files if setup else {}
    printing.findings(terminal, result.caveats, files, project)
    for failure in (*result.findings, *result.engine_failures):
        assert out
        printing.findings(terminal, [failure.problem], files, project)
        terminal.line()
        *course, end = failure.story
        for beat in course:
            terminal.labelled(clock(beat.time_us) + " ", beat.text)
        terminal.labelled("and so", end.text, "warning")
        terminal.line()
        terminal.labelled("seen in", failure.extent())
        terminal.labelled("trace", str(out / failure.trace))
        terminal.labelled("scenario", f"{out / failure.scenario}  (copy it into the project)")
    terminal.line()
    for sentence in result.coverage():
        terminal.line(sentence)
    if result.interrupted:
        terminal.line((f"Interrupted after {result.runs:,} of {counted(result.planned, 'run')}.", "warning"))
    if result.findings:
        terminal.line((f"Found {counted(len(result.findings), 'failure')}.", "bad"))
    else:
        terminal.line((result.all_clear, "warning" if result.caveats else "good"))


def _as_data(result: "Result", out: Path | None, missing: list[int]) -> dict[str, object]:
    def of_failure(failure: "Failure") -> dict[str, object]:
        assert out
        return data.of_problem(failure.problem) | {
            "story": failure.told,
            "faults": failure.faults,
            "seed": failure.seed,
            "time": failure.decisive.time_us / 1e6,
            "runs": failure.runs,
            "trace": (out / failure.trace).absolute(),
            "scenario": (out / failure.scenario).absolute(),
        }

    reached, lines = result.count_lines()
    return {
        "ok": not result.findings and not missing,
        "runs": result.runs,
        "interrupted": result.interrupted,
        "findings": list(map(of_failure, result.findings)),
        "engine_failures": list(map(of_failure, result.engine_failures)),
        "caveats": list(map(data.of_problem, result.caveats)),
        "missing_shards": missing,
        "coverage": {
            "fault_points": result.points,
            "fault_points_tried": result.points_tried,
            "combinations": result.combinations,
            "orders": len(result.orders),
            "lines": lines,
            "lines_reached": reached,
            "lines_missed": result.lines_missed(),
            "unjudged": dict(sorted(result.unjudged.items())),
        },
    }
