"""The `lint` command, which reports the findings of static analysis."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.ci_reports import CiReports
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.reports import json_data
from workbench.trace.model import LuaVersion
from workbench.util.problems import BadInput, Problem
from workbench.util.text import counted


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.slurm
@options.lua
@options.as_json
@options.github_annotations
@options.gitlab_code_quality
def command(
    paths: tuple[Path, ...],
    slurm: str | None,
    lua: LuaVersion | None,
    as_json: bool,
    github: bool,
    gitlab_file: Path | None,
) -> int:
    """Find mistakes in scripts without running them."""
    from workbench.engine.loading.loader import lint_path

    ci_reports = CiReports(github, gitlab_file)
    ci_reports.prepare(paths)
    terminal = Terminal()
    found: dict[tuple[Path, Problem], None] = {}
    scripts: set[Path] = set()
    input_errors: list[tuple[Path, Problem]] = []

    def report_error(path: Path, problem: Problem) -> None:
        printing.report_input_error(problem, printing.project_folder(path))
        input_errors.append((path, problem))

    for path in chain.from_iterable(_find_projects(path, report_error) for path in paths):
        folder = printing.project_folder(path)
        try:
            by_script = lint_path(path, lua, slurm)
        except BadInput as error:
            report_error(path, error.problem)
            continue
        for script, problems in by_script.items():
            scripts.add(folder / script)
            found.update(dict.fromkeys((folder, problem) for problem in problems))
    ok = not input_errors and all(problem.severity == "note" for _, problem in found)
    if as_json:
        findings = [
            json_data.problem_to_json(problem) | {"path": problem.file and folder / problem.file}
            for folder, problem in found
        ]
        print_json({"ok": ok, "scripts": sorted(scripts), "findings": findings})
    elif scripts:
        for folder, problem in found:
            file = problem.file or ""  # A finding without a line can be about a link that must not be read.
            sources = {file: _read_if_exists(folder / file)} if problem.line else {}
            printing.findings(terminal, [problem], sources, folder)
        if found:
            terminal.line()
        total = counted(len(found), "finding") if found else "No findings"
        terminal.line((f"{total} in {counted(len(scripts), 'script')}.", "good" if ok else "bad"))
    ci_reports.write([*input_errors, *found], as_json)
    return 2 if input_errors else 0 if ok else 1


def _find_projects(path: Path, on_refused: Callable[[Path, Problem], None]) -> list[Path]:
    """Return the projects and standalone scripts under a folder, or else the path itself."""
    from workbench.engine.loading.loader import find_scenarios

    if not path.is_dir():
        return [path]
    links: dict[Path, Problem] = {}
    scenarios = find_scenarios(path, links.__setitem__)
    for link, problem in links.items():
        if link.suffix in (".yaml", ".yml"):  # The scripts of its project can be checked without it.
            scenarios.append(link)
        else:
            on_refused(link, problem)
    own = [path] if (path / "slurm.conf").exists() else []
    found = (file.parent if file.suffix in (".yaml", ".yml") else file for file in scenarios)
    return list(dict.fromkeys([*own, *found]))


def _read_if_exists(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
