"""The output of the `verify` command, as text or JSON."""

import sys
from collections import Counter, defaultdict

from msgspec import structs

from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal, report_problem
from workbench.reports.json_data import problem_to_json
from workbench.reports.transcript import Tone
from workbench.util.problems import Problem
from workbench.util.text import counted, join_truncated
from workbench.verify.players import RealSlurm
from workbench.verify.verifier import Verification

# The label, the words in the summary and the colour for each exit status.
_STATUSES: tuple[tuple[str, str, Tone], ...] = (
    ("SAME", "agreed", "good"),
    ("DIFF", "differed", "bad"),
    ("ERROR", "could not run", "bad"),
)
_MAX_DIFFERENCES = 20
_MAX_LINES = 12


class VerifyReport:
    """Prints each result as it arrives, and a summary at the end. Without a terminal it prints JSON."""

    def __init__(self, terminal: Terminal | None, quiet: bool) -> None:
        self._terminal = terminal
        self._quiet = quiet
        self._results: list[Verification] = []
        self._real: dict[str, str | None] | None = None

    def refuse(self, problem: Problem) -> int:
        """Report that no real cluster can run."""
        report_problem(problem)
        if not self._terminal:
            print_json({"ok": False, "error": problem_to_json(problem), "real": None, "scenarios": []})
        return 2

    def begin(self, slurm: RealSlurm) -> None:
        prefix, lua = slurm.installation.prefix, slurm.installation.lua
        self._real = {"version": slurm.version, "lua": lua}
        if self._terminal and not self._quiet:
            with_lua = f"with Lua {lua}" if lua else "without Lua"
            self._terminal.line((f"Comparing with Slurm {slurm.version} in {prefix}, {with_lua}.", "quiet"))
            sys.stdout.flush()

    def add(self, result: Verification) -> None:
        self._results.append(result)
        if self._terminal and (result.status or not self._quiet):
            _print_result(self._terminal, result)
            sys.stdout.flush()
        if result.error:
            printing.report_input_error(result.error, printing.project_folder(result.path))

    def finish(self) -> int:
        statuses = Counter(result.status for result in self._results)
        status = max(statuses, default=0)
        if self._terminal:
            totals = ", ".join(f"{count} {_STATUSES[kind][1]}" for kind, count in sorted(statuses.items()))
            self._terminal.line()
            self._terminal.line((f"{totals}.", _STATUSES[status][2]))
        else:
            scenarios = [
                structs.asdict(result)
                | {"ok": not result.status, "error": result.error and problem_to_json(result.error)}
                for result in self._results
            ]
            print_json({"ok": not status, "error": None, "real": self._real, "scenarios": scenarios})
        return status


def _print_result(terminal: Terminal, result: Verification) -> None:
    label, _, tone = _STATUSES[result.status]
    details = [
        "" if result.error else f"{counted(result.compared_steps, 'step')} compared",
        counted(len(result.differences), "difference") if result.differences else "",
        "expectations recorded" if result.recorded else "",
    ]
    summary = "".join(f" · {detail}" for detail in details if detail)
    terminal.line((f"{label:<6}", tone), str(result.path), (summary, "quiet"))
    for note in result.notes:
        terminal.line(("  Note: ", "warning"), note, indent=8)
    for difference in result.differences[:_MAX_DIFFERENCES]:
        place = f" (line {difference.line})" if difference.line else ""
        terminal.line(("  ✗ ", "bad"), f"The clusters differ in {difference.subject}{place}.", indent=4)
        terminal.labelled("real", _shortened(difference.real))
        terminal.labelled("simulated", _shortened(difference.simulated))
        for message in difference.not_modelled:
            terminal.labelled("finding", message, "warning")
    if (hidden := len(result.differences) - _MAX_DIFFERENCES) > 0:
        terminal.line((f"  Use --json to see {counted(hidden, 'more difference')}.", "quiet"))
    lines_by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for part in [] if result.error else result.not_compared:
        lines_by_reason[part.reason] += [str(part.line)] if part.line else []
    for reason, lines in lines_by_reason.items():
        place = f" ({'lines' if len(lines) > 1 else 'line'} {join_truncated(lines)})" if lines else ""
        terminal.line((f"  Not compared{place}: {reason}", "quiet"), indent=4)


def _shortened(text: str) -> str:
    lines = text.split("\n")
    rest = [f"({counted(len(lines) - _MAX_LINES, 'more line')})"] if len(lines) > _MAX_LINES else []
    return "\n".join([*lines[:_MAX_LINES], *rest]) or "(no such line)"
