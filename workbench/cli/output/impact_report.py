"""Prints the results of `import` and `impact`."""

import sys
from pathlib import Path

import msgspec

from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.impact.importing.importer import ImportReport
from workbench.impact.report import ImpactReport
from workbench.trace.model import Setup
from workbench.util.text import counted, join_truncated

_LISTED = 5


def print_import_report(report: ImportReport, export: Path, project: Path, as_json: bool) -> None:
    if as_json:
        print_json({"ok": not report.problems, **msgspec.structs.asdict(report)})
        return
    terminal = Terminal()
    for title, files in (("Used:", report.used), ("Not used:", report.not_used)):
        if files:
            terminal.line((title, "strong"))
        width = min(max(map(len, files), default=0), 40)
        for name, description in files.items():
            terminal.line(f"    {name:<{width}}  ", (description, "quiet"))
    if report.missing:
        terminal.line(("Missing:", "strong"))
    for text in report.missing:
        terminal.line("    ", (text, "warning"))
    sys.stdout.flush()
    for problem in report.problems:
        Terminal(sys.stderr).line(("warning: ", "warning"), str(printing.with_disk_path(problem, export)))
    for note in report.notes:
        terminal.line(note)
    terminal.line((report.headline, "good"), " To test a new script against them, run:")
    printing.suggest_command(terminal, "impact", project, "--script", "NEW.lua")


def print_impact_report(report: ImpactReport, setup: Setup, as_json: bool) -> None:
    if as_json:
        print_json(report.json_data())
        return
    terminal = Terminal()
    terminal.line((setup.name, "strong"), f" · Slurm {setup.slurm} · Lua {setup.lua}")
    for group in report.groups:
        terminal.line()
        terminal.line((group.summary, "change" if group.jobs[0].after.accepted else "bad"))
        terminal.labelled("users", join_truncated(group.users, _LISTED * 2))
        terminal.labelled("examples", ", ".join(map(str, group.examples)))
        if group.uncertain:
            terminal.labelled("note", f"The result is uncertain for {group.uncertain:,} of them.", "warning")
    terminal.line()
    if report.uncertain:
        terminal.line((f"The result is uncertain for {counted(report.uncertain, 'job')}:", "warning"))
        for doubt, ids in report.doubts():
            examples = join_truncated(map(str, ids), _LISTED)
            terminal.line(f"    {doubt} ", (f"({counted(len(ids), 'job')}: {examples})", "quiet"))
        terminal.line()
    terminal.line((report.headline, "strong" if report.changed else "good"))
