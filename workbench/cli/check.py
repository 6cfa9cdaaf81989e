"""`check`: play every scenario under some paths and test its expectations."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import structs

from workbench.cli import options, printing
from workbench.cli.json_output import print_json
from workbench.cli.progress import ProgressBar
from workbench.cli.terminal import Terminal, report_error
from workbench.reports.checks import Checked, junit
from workbench.reports.coverage import Coverage
from workbench.reports.diff import Difference, diff
from workbench.reports.story import Tone
from workbench.reports.values import counted
from workbench.trace.atomic import write_atomically
from workbench.trace.model import LuaVersion, Trace
from workbench.trace.problems import BadInput

if TYPE_CHECKING:
    from workbench.cli.checker import Checker

_STATUSES: tuple[tuple[str, str, Tone], ...] = (
    ("PASS", "passed", "good"),
    ("FAIL", "failed", "bad"),
    ("ERROR", "refused", "bad"),
)
_MOST_DIFFERENCES = 10


def _lua_versions(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str | None]:
    if text is None:
        return [None]
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in options.LUA_VERSIONS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(options.LUA_VERSIONS)}.")
    return list(dict.fromkeys(names))


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.seed
@click.option(
    "--lua", "luas", metavar="5.1,5.3,5.4", callback=_lua_versions, help="One Lua, or several to compare."
)
@options.as_json
@click.option("-v", "--verbose", is_flag=True, help="Show the findings of scenarios that pass, too.")
@options.quiet
@click.option("--junit", "junit_file", type=options.PATH, metavar="FILE", help="Write a JUnit report.")
@click.option(
    "--coverage", "lcov_file", type=options.PATH, metavar="FILE", help="Write line coverage as LCOV."
)
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Keep failing traces here, not in a temporary folder."
)
@options.no_redact
@options.secrets
def command(
    paths: tuple[Path, ...],
    seed: int | None,
    luas: list[LuaVersion | None],
    as_json: bool,
    verbose: bool,
    quiet: bool,
    junit_file: Path | None,
    lcov_file: Path | None,
    out: Path | None,
    no_redact: bool,
    secrets: tuple[str, ...],
) -> int:
    """Play every scenario under each PATH and test its expectations."""
    from workbench.cli.checker import Checker
    from workbench.engine.watchdog import Watchdog

    for target in filter(None, (junit_file, lcov_file)):
        from workbench.cli.keeping import check_target

        target.parent.mkdir(parents=True, exist_ok=True)
        check_target(target, *paths)
    report = _Report(None if as_json else Terminal(), verbose, quiet)
    scenarios = _find(paths, report)
    cases = list(report.results)
    coverage = Coverage() if lcov_file else None
    bar = ProgressBar(len(scenarios) * len(luas))
    with Watchdog() as watchdog:
        checker = Checker(watchdog, seed, coverage, out, no_redact, secrets)
        for path in scenarios:
            for result, trace in _check(checker, path, luas, bar, report):
                if junit_file:
                    cases.append(checker.without_secrets(result, trace))
    if junit_file:
        write_atomically(junit_file, junit(cases))
    if lcov_file and coverage:
        write_atomically(lcov_file, coverage.lcov().encode(errors="surrogateescape"))
    return report.finish(coverage)


def _find(paths: tuple[Path, ...], report: "_Report") -> list[Path]:
    from workbench.cli.checker import refused
    from workbench.engine.opening import find_scenarios

    scenarios: list[Path] = []
    for path in paths:
        try:
            scenarios += find_scenarios(path)
        except BadInput as refusal:
            report.add(refused(path, refusal.problem), None)
    return list(dict.fromkeys(scenarios))


def _check(
    checker: "Checker", path: Path, luas: list[LuaVersion | None], bar: ProgressBar, report: "_Report"
) -> Iterator[tuple[Checked, Trace | None]]:
    first: Trace | None = None
    for lua in luas:
        with bar.working_on(str(path)):
            result, trace = checker.check(path, lua)
        if trace and not result.verdict.ok:
            try:
                result.trace = checker.keep(result, trace)
            except (BadInput, OSError) as error:  # The other scenarios still count.
                report_error(error)
        report.add(result, trace, name_lua=len(luas) > 1)
        if first and trace:
            report.compare(path, first, trace)
        first = first or trace
        yield result, trace


class _Report:
    def __init__(self, terminal: Terminal | None, verbose: bool, quiet: bool) -> None:
        self.results: list[Checked] = []
        self._differences: list[tuple[Path, str, str, Difference]] = []
        self._terminal = terminal
        self._verbose = verbose
        self._quiet = quiet

    def add(self, result: Checked, trace: Trace | None, name_lua: bool = False) -> None:
        self.results.append(result)
        terminal, verdict, folder = self._terminal, result.verdict, printing.folder_of(result.path)
        if terminal and not (self._quiet and verdict.ok):
            word, _, tone = _STATUSES[verdict.status]
            notes = [
                f"Lua {result.lua}" if name_lua and result.lua else "",
                "no expectations" if trace and verdict.ok and not verdict.checked else "",
                *printing.tally(result.findings),
            ]
            terminal.line(
                (f"{word:<6}", tone), str(result.path), ("".join(f" · {it}" for it in notes if it), "quiet")
            )
            unused = [it for it in result.findings if it.rule == "rule-unused"]
            shown = result.findings if self._verbose or not verdict.ok else unused
            if trace and not verdict.refusal and (shown or not verdict.ok):
                printing.failures(terminal, verdict.failures, folder)
                printing.findings(terminal, shown, trace.header.setup.files, folder)
                terminal.line()
            if result.trace:
                terminal.line(("      trace: ", "quiet"), str(result.trace))
            sys.stdout.flush()
        if verdict.refusal:
            printing.refuse(verdict.refusal, folder)

    def compare(self, path: Path, a: Trace, b: Trace) -> None:
        first, second = a.header.setup.lua, b.header.setup.lua
        found = diff(a, b, logs=True)
        self._differences += ((path, first, second, difference) for difference in found)
        if self._terminal and found:
            words = f"{path} depends on its Lua: {counted(len(found), 'difference')} from {first} to {second}"
            self._terminal.line(("DIFF  ", "warning"), words)
            shown = found if self._verbose else found[:_MOST_DIFFERENCES]
            printing.differences(self._terminal, shown, f"Lua {first}", f"Lua {second}")

    def finish(self, coverage: Coverage | None) -> int:
        statuses = Counter(result.verdict.status for result in self.results)
        status = max(statuses, default=0)
        files = coverage.files if coverage else {}
        if self._terminal is None:
            print_json(self._as_data(status, coverage))
            return status
        self._terminal.line()
        for path, covered in files.items():
            self._terminal.line(f"{path}: {covered.lines_run} of {counted(len(covered.hits), 'line')} ran")
            if covered.never_reached:
                self._terminal.line(
                    ("    hooks never reached: ", "warning"), ", ".join(covered.never_reached)
                )
        tally = ", ".join(f"{count} {_STATUSES[kind][1]}" for kind, count in sorted(statuses.items()))
        self._terminal.line((f"{tally}.", _STATUSES[status][2]))
        return status

    def _as_data(self, status: int, coverage: Coverage | None) -> dict[str, object]:
        scenarios = [result.as_data() for result in self.results]
        return {
            "ok": status == 0,
            "scenarios": scenarios,
            "findings": [found | {"scenario": it["path"]} for it in scenarios for found in it["findings"]],
            "lua_differences": [
                {"scenario": path, "lua_a": first, "lua_b": second, **structs.asdict(difference)}
                for path, first, second, difference in self._differences
            ],
            "coverage": [
                {
                    "path": path,
                    "lines": len(it.hits),
                    "lines_run": it.lines_run,
                    "never_reached": it.never_reached,
                }
                for path, it in (coverage.files.items() if coverage else ())
            ],
        }
