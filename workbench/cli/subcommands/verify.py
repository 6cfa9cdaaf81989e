"""The `verify` command, which compares the simulation with a real Slurm."""

import re
from pathlib import Path

import click

from workbench.cli import options
from workbench.trace.model import LuaVersion
from workbench.util.problems import BadInput, Problem


def _compile(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> list[re.Pattern[str]]:
    try:
        return list(map(re.compile, texts))
    except (re.error, RecursionError, OverflowError) as error:
        raise click.BadParameter(f"It is not a valid regular expression: {error}.") from None


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--prefix",
    required=True,
    type=options.PATH,
    metavar="DIR",
    help="Where Slurm is installed, such as /usr.",
)
@click.option(
    "--slurm", type=options.RELEASE, help="The release to simulate. The default is the installed one."
)
@click.option(
    "--lua",
    type=click.Choice(options.LUA_VERSIONS),
    help="The Lua version to simulate. The default is the one that the installed Slurm uses.",
)
@click.option("--record", is_flag=True, help="Write the real results into each scenario as its expectations.")
@click.option(
    "--max-wait",
    type=click.IntRange(1, 86_400),
    default=60,
    metavar="SECONDS",
    help="End a scenario before its first step that takes longer than this. The default is 60.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="REGEX",
    callback=_compile,
    help="Do not compare the matching parts of output and log lines. Can be repeated.",
)
@options.as_json
@click.option("-q", "--quiet", is_flag=True, help="Show only the scenarios that differ or cannot run.")
def command(
    paths: tuple[Path, ...],
    prefix: Path,
    slurm: str | None,
    lua: LuaVersion | None,
    record: bool,
    max_wait: int,
    ignore: list[re.Pattern[str]],
    as_json: bool,
    quiet: bool,
) -> int:
    """Compare the simulation with a real Slurm.

    Each scenario under each PATH runs in the simulation and on a temporary cluster of the installed Slurm.
    That cluster is isolated from your files, your network and your site's Slurm.
    """
    from workbench.cli.output.progress import progress_bar
    from workbench.cli.output.terminal import Terminal
    from workbench.cli.output.verify_report import VerifyReport
    from workbench.engine.loading.loader import find_scenarios
    from workbench.engine.supervised.runner import SupervisedRunner
    from workbench.verify.players import RealSlurm
    from workbench.verify.verifier import Verification, Verifier

    report = VerifyReport(None if as_json else Terminal(), quiet=quiet)
    try:
        real = RealSlurm.at(prefix)
    except BadInput as error:
        return report.refuse(error.problem)
    report.begin(real)
    scenarios: dict[Path, None] = {}

    def report_error(path: Path, problem: Problem) -> None:
        report.add(Verification(path, error=problem))

    for path in paths:
        try:
            scenarios |= dict.fromkeys(find_scenarios(path, report_error))
        except BadInput as error:
            report_error(path, error.problem)
    with SupervisedRunner() as runner:
        verifier = Verifier(real, runner, slurm, lua, max_wait, ignore, record)
        for done, path in enumerate(scenarios):
            with progress_bar(len(scenarios)) as show:
                show(done, str(path))
                result = verifier.verify(path)
            report.add(result)
    return report.finish()
