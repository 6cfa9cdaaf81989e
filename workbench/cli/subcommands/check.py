"""The `check` command, which runs scenarios as tests."""

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output.check_report import CheckReport
from workbench.cli.output.ci_reports import CiReports
from workbench.cli.output.terminal import Terminal
from workbench.cli.output.trace_output import check_target
from workbench.reports.check_results import junit_report
from workbench.reports.coverage import CoverageReport
from workbench.trace.model import LuaVersion
from workbench.trace.redaction.options import RedactionOptions
from workbench.util.atomic_write import write_atomically


def _parse_versions(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str | None]:
    if text is None:
        return [None]
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in options.LUA_VERSIONS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(options.LUA_VERSIONS)}.")
    return list(dict.fromkeys(names))


def _parse_releases(context: click.Context, option: click.Parameter, text: str | None) -> list[str | None]:
    if text is None:
        return [None]
    return list(dict.fromkeys(options.RELEASE.convert(name, option, context) for name in text.split(",")))


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.seed
@click.option(
    "--slurm",
    "releases",
    metavar="24.11,25.11",
    callback=_parse_releases,
    shell_complete=options.RELEASE.shell_complete,
    help="The Slurm release to simulate, or several releases to compare.",
)
@click.option(
    "--lua",
    "lua_versions",
    metavar="5.1,5.3,5.4",
    callback=_parse_versions,
    help="The Lua version to use, or several versions to compare.",
)
@options.as_json
@click.option("-v", "--verbose", is_flag=True, help="Also show the findings of scenarios that pass.")
@options.quiet
@options.strict
@click.option("--junit", "junit_file", type=options.PATH, metavar="FILE", help="Write a JUnit report.")
@click.option(
    "--coverage", "lcov_file", type=options.PATH, metavar="FILE", help="Write line coverage as LCOV."
)
@options.github_annotations
@options.gitlab_code_quality
@click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="Save the traces of failures here, not in a temporary folder.",
)
@options.redaction
def command(
    paths: tuple[Path, ...],
    seed: int | None,
    releases: list[str | None],
    lua_versions: list[LuaVersion | None],
    as_json: bool,
    verbose: bool,
    quiet: bool,
    strict: bool,
    junit_file: Path | None,
    lcov_file: Path | None,
    github: bool,
    gitlab_file: Path | None,
    out: Path | None,
    redaction: RedactionOptions,
) -> int:
    """Run every scenario under each PATH as a test."""
    from workbench.cli.checker import Checker
    from workbench.engine.supervised.runner import SupervisedRunner

    for target in filter(None, (junit_file, lcov_file)):
        target.parent.mkdir(parents=True, exist_ok=True)
        check_target(target, *paths)
    ci_reports = CiReports(github, gitlab_file)
    ci_reports.prepare(paths)
    is_shared = junit_file or ci_reports.requested
    report = CheckReport(None if as_json else Terminal(), verbose=verbose, quiet=quiet)
    coverage = CoverageReport() if lcov_file else None
    with SupervisedRunner() as runner:
        checker = Checker(
            runner, report, seed=seed, coverage=coverage, out=out, redaction=redaction, strict=strict
        )
        results = checker.check_all(paths, lua_versions, releases)
        cases = [checker.without_secrets(result, trace) if is_shared else result for result, trace in results]
    if junit_file:
        write_atomically(junit_file, junit_report(cases))
    if lcov_file and coverage:
        write_atomically(lcov_file, coverage.lcov().encode(errors="surrogateescape"))
    ci_reports.write(((case.path, problem) for case in cases for problem in case.problems()), as_json)
    return report.finish(coverage)
