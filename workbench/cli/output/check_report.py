"""The output of the `check` command, as text or JSON."""

import sys
from collections import Counter
from pathlib import Path

from msgspec import structs

from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.reports.check_results import ScenarioResult
from workbench.reports.coverage import CoverageReport
from workbench.reports.diff import diff
from workbench.reports.transcript import Tone
from workbench.trace.model import Trace
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted, join_truncated

# The label, the word in the summary and the colour for each exit status.
_STATUSES: tuple[tuple[str, str, Tone], ...] = (
    ("PASS", "passed", "good"),
    ("FAIL", "failed", "bad"),
    ("ERROR", "could not run", "bad"),
)
_MAX_DIFFERENCES = 10
_SHOWN_AFTER_PASS = (RuleId.RULE_UNUSED, RuleId.RULE_AMBIGUOUS, RuleId.SCRIPT_NOT_CALLED)


def _makes_pass_misleading(finding: Problem, result: ScenarioResult) -> bool:
    """Return whether even `--quiet` shows a finding.

    Such a finding says that the script was not tested, or it is an error in a run without expectations.
    """
    if finding.severity == "error" and not result.run_result.checked:
        return True
    untested = ((RuleId.SCRIPT_NOT_CALLED, "warning"), (RuleId.NOT_MODELLED, "error"))
    return finding.is_gap or (finding.rule, finding.severity) in untested


class CheckReport:
    """Prints each result as it arrives, and a summary at the end. Without a terminal it prints JSON."""

    def __init__(self, terminal: Terminal | None, verbose: bool, quiet: bool) -> None:
        self.results: list[ScenarioResult] = []
        self._differences: dict[str, list[dict[str, object]]] = {"lua": [], "slurm": []}
        self._terminal = terminal
        self._verbose = verbose
        self._quiet = quiet

    def add(
        self, result: ScenarioResult, trace: Trace | None, name_lua: bool = False, name_slurm: bool = False
    ) -> None:
        self.results.append(result)
        terminal, run_result, folder = self._terminal, result.run_result, printing.project_folder(result.path)
        doubts = [finding for finding in result.findings if _makes_pass_misleading(finding, result)]
        if terminal and not (self._quiet and run_result.ok and not doubts):
            word, _, tone = _STATUSES[run_result.status]
            notes = [
                f"Slurm {result.slurm}" if name_slurm and result.slurm else "",
                f"Lua {result.lua}" if name_lua and result.lua else "",
                "no expectations" if trace and run_result.ok and not run_result.checked else "",
                *printing.count_findings(result.findings),
            ]
            terminal.line(
                (f"{word:<6}", tone),
                str(result.path),
                ("".join(f" · {note}" for note in notes if note), "quiet"),
            )
            always_shown = [
                finding
                for finding in result.findings
                if finding.rule in _SHOWN_AFTER_PASS or finding in doubts
            ]
            shown = result.findings if self._verbose or not run_result.ok else always_shown
            if trace and not run_result.input_error and (shown or not run_result.ok):
                printing.causes_and_failures(
                    terminal, shown, run_result.failures, trace.header.setup.files, folder
                )
                terminal.line()
            if result.trace:
                terminal.line(("      trace: ", "quiet"), str(result.trace))
            sys.stdout.flush()
        if run_result.input_error:
            printing.report_input_error(run_result.input_error, folder)

    def compare(self, path: Path, a: Trace, b: Trace) -> None:
        """Report the differences between two runs that differ in either the release or the Lua version."""
        before, after = a.header.setup, b.header.setup
        if before.slurm == after.slurm:
            key, first, second, common = "lua", str(before.lua), str(after.lua), {"slurm": before.slurm}
        else:
            key, first, second, common = "slurm", before.slurm, after.slurm, {"lua": before.lua}
        differences, label = diff(a, b, logs=True), key.capitalize()
        self._differences[key] += (
            {"scenario": path, f"{key}_a": first, f"{key}_b": second, **common, **structs.asdict(difference)}
            for difference in differences
        )
        if self._terminal and differences:
            count = counted(len(differences), "difference")
            self._terminal.line(
                ("DIFF  ", "warning"), f"{path} has {count} between {label} {first} and {second}"
            )
            shown = differences if self._verbose else differences[:_MAX_DIFFERENCES]
            printing.differences(self._terminal, shown, f"{label} {first}", f"{label} {second}")

    def finish(self, coverage: CoverageReport | None) -> int:
        statuses = Counter(result.run_result.status for result in self.results)
        status = max(statuses, default=0)
        files = coverage.files if coverage else {}
        if self._terminal is None:
            print_json(self._as_data(status, coverage))
            return status
        self._terminal.line()
        for path, covered in files.items():
            self._terminal.line(f"{path}: {covered.lines_run} of {counted(len(covered.hits), 'line')} ran")
            if covered.never_reached:
                self._terminal.line(("    hooks never called: ", "warning"), ", ".join(covered.never_reached))
        totals = ", ".join(f"{count} {_STATUSES[kind][1]}" for kind, count in sorted(statuses.items()))
        if gaps := sorted(
            {problem.subject for result in self.results for problem in result.findings if problem.is_gap}
        ):
            message = f"Not simulated and without a stub: {join_truncated(gaps)}. The results may be wrong."
            self._terminal.line((message, "warning"))
        self._terminal.line((f"{totals}.", _STATUSES[status][2]))
        return status

    def _as_data(self, status: int, coverage: CoverageReport | None) -> dict[str, object]:
        scenarios = [result.as_data() for result in self.results]
        return {
            "ok": status == 0,
            "scenarios": scenarios,
            "findings": [
                finding | {"scenario": scenario["path"]}
                for scenario in scenarios
                for finding in scenario["findings"]
            ],
            "lua_differences": self._differences["lua"],
            "slurm_differences": self._differences["slurm"],
            "coverage": [
                {
                    "path": path,
                    "lines": len(file.hits),
                    "lines_run": file.lines_run,
                    "never_reached": file.never_reached,
                }
                for path, file in (coverage.files.items() if coverage else ())
            ],
        }
