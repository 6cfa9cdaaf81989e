"""Prints the results of the `upgrade` command, as text or as JSON."""

from pathlib import Path

from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.reports.json_data import problem_to_json
from workbench.upgrade.result import UpgradeItem, UpgradeRequest, UpgradeResult
from workbench.util.problems import Problem


class UpgradeReport:
    """Prints each project's result as it arrives. Without a terminal, it prints JSON at the end."""

    def __init__(self, terminal: Terminal | None) -> None:
        self._terminal = terminal
        self._status = 0
        self._findings: list[dict[str, object]] = []
        self._projects: list[dict[str, object]] = []

    def add_input_error(self, problem: Problem, folder: Path) -> None:
        self._status = 2
        self._add_finding(UpgradeItem(problem), folder)
        printing.report_input_error(problem, folder)

    def add(self, request: UpgradeRequest, result: UpgradeResult, folder: Path) -> None:
        self._status = max(self._status, int(result.breaking > 0))
        for item in result.items:
            self._add_finding(item, folder)
        counts = {name: getattr(result, name) for name in ("scenarios", "requests", "lines", "lines_run")}
        scripts = [folder / script for script in result.scripts]
        self._projects.append({"from": request.old, "to": request.new, "scripts": scripts, **counts})
        if terminal := self._terminal:
            if self._projects[1:]:
                terminal.line()
            setup = request.setups[0]
            terminal.line((setup.name, "strong"), f" · from {request.old} to {request.new}")
            for item in result.items:
                printing.findings(terminal, [item.problem], setup.files, folder)
            terminal.line()
            terminal.line((result.verdict, "bad" if result.breaking else "good"), f" {result.extent}")

    def finish(self) -> int:
        """Return the exit status."""
        if self._terminal is None:
            print_json({"ok": self._status == 0, "findings": self._findings, "projects": self._projects})
        return self._status

    def _add_finding(self, item: UpgradeItem, folder: Path) -> None:
        path = printing.with_disk_path(item.problem, folder).file
        details = {"path": path, "changed_in": item.changed_in, "example": item.example}
        self._findings.append(problem_to_json(item.problem) | details)
