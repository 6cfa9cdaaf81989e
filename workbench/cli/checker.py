"""Runs the scenarios of the `check` command."""

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from workbench.cli.output.check_report import CheckReport
from workbench.cli.output.printing import project_folder
from workbench.cli.output.progress import progress_bar
from workbench.cli.output.terminal import report_error
from workbench.cli.output.trace_output import SharedTrace
from workbench.engine.loading.loader import find_scenarios, open_path
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.reports.check_results import ScenarioResult
from workbench.reports.coverage import CoverageReport
from workbench.reports.run_result import RunResult, evaluate_run
from workbench.trace.file import write_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import TRACE_SUFFIX, LuaVersion, Setup, Trace, TraceHeader
from workbench.trace.redaction.options import RedactionOptions
from workbench.util.problems import BadInput, Problem
from workbench.util.symlinks import output_path


@dataclass
class Checker:
    """Runs scenarios, adds their results to the report, and writes the traces of those that fail."""

    runner: SupervisedRunner
    report: CheckReport
    seed: int | None
    coverage: CoverageReport | None
    out: Path | None  # The folder for the traces of failures. If None, a temporary folder is created.
    redaction: RedactionOptions
    strict: bool = False
    _trace_paths: set[Path] = field(default_factory=set)

    def check_all(
        self, paths: Sequence[Path], lua_versions: list[LuaVersion | None], releases: list[str | None]
    ) -> Iterator[tuple[ScenarioResult, Trace | None]]:
        """Run every scenario under the paths with each release and Lua version, and compare the runs."""
        matrix = list(product(releases, lua_versions))
        scenarios: dict[Path, None] = {}
        errors: dict[Path, Problem] = {}
        for path in paths:
            try:
                scenarios |= dict.fromkeys(find_scenarios(path, errors.__setitem__))
            except BadInput as error:
                errors[path] = error.problem
        for path, problem in errors.items():
            if path not in scenarios:  # Otherwise the user also named the link itself.
                self.report.add(result := _input_error_result(path, problem), None)
                yield result, None
        for number, path in enumerate(scenarios):
            traces: dict[tuple[str | None, LuaVersion | None], Trace] = {}
            for done, (slurm, lua) in enumerate(matrix, start=number * len(matrix)):
                with progress_bar(len(scenarios) * len(matrix)) as show:
                    show(done, str(path))
                    result, trace = self._check(path, lua, slurm)
                if trace and not result.run_result.ok:
                    try:
                        result.trace = self._save_trace(result, trace)
                    except (BadInput, OSError) as error:  # The remaining scenarios must still run.
                        report_error(error)
                self.report.add(result, trace, name_lua=len(lua_versions) > 1, name_slurm=len(releases) > 1)
                if trace:
                    # Each comparison is with the first run that differs in only one of the two versions.
                    same_release = (other for key, other in traces.items() if key[0] == slurm)
                    same_lua = (other for key, other in traces.items() if key[1] == lua)
                    for first in filter(None, (next(same_release, None), next(same_lua, None))):
                        self.report.compare(path, first, trace)
                    traces[slurm, lua] = trace
                yield result, trace

    def _check(
        self, path: Path, lua: LuaVersion | None, slurm: str | None
    ) -> tuple[ScenarioResult, Trace | None]:
        start = time.perf_counter()
        try:
            setup = open_path(path, scenario=None, seed=self.seed, lua=lua, slurm=slurm)
            # A generated scenario has no meaningful last step, so it runs until the cluster is idle.
            settle = setup.scenario in setup.generated_files
            trace = self.runner.run(setup, coverage=self.coverage is not None, settle=settle)
        except BadInput as error:
            return _input_error_result(path, error.problem), None
        index = TraceIndex.of(trace)
        if self.coverage:
            self.coverage.add(index, project_folder(path))
        run_result = evaluate_run(index, trace.findings, self.strict)
        seconds = time.perf_counter() - start
        result = ScenarioResult(
            path,
            run_result,
            setup.lua,
            setup.seed,
            trace.findings,
            seconds,
            slurm=setup.slurm,
            slurm_chosen=setup.slurm_chosen,
        )
        return result, trace

    def without_secrets(self, result: ScenarioResult, trace: Trace | None) -> ScenarioResult:
        """Return the result with its secrets redacted, for a report that is shared."""
        if result.run_result.ok and not result.findings:
            return result
        if (
            trace is None
        ):  # The project could not be loaded, and the error message may quote one of its lines.
            assert result.run_result.input_error
            empty = TraceHeader(Setup("", {}, ""), (), workbench="", lua_release="")
            shared = SharedTrace(Trace(empty, [], [result.run_result.input_error]), self.redaction)
            return _input_error_result(result.path, shared.trace.findings[0])
        trace = SharedTrace(trace, self.redaction).trace
        return replace(
            result,
            run_result=evaluate_run(TraceIndex.of(trace), trace.findings, self.strict),
            findings=trace.findings,
        )

    def _save_trace(self, result: ScenarioResult, trace: Trace) -> Path:
        self.out = self.out or Path(tempfile.mkdtemp(prefix="slurm-workbench-"))
        self.out.mkdir(parents=True, exist_ok=True)
        scenario = result.path.name.partition(".")[0]
        versions = f"slurm{result.slurm}-" * result.slurm_chosen + f"lua{result.lua}"
        stem = re.sub(r"[^\w.-]+", "_", f"{trace.header.setup.name[:80]}-{scenario[:80]}-{versions}")
        names = (
            self.out / f"{stem}{f'-{n}' if n > 1 else ''}{TRACE_SUFFIX}"
            for n in range(1, len(self._trace_paths) + 2)
        )
        target = next(name for name in names if name not in self._trace_paths)
        self._trace_paths.add(target)
        shared = SharedTrace(trace, self.redaction)
        write_trace(output_path(self.out, target.name), shared.trace)
        shared.review(target)
        return target


def _input_error_result(path: Path, problem: Problem) -> ScenarioResult:
    return ScenarioResult(path, RunResult(checked=0, failures=[], input_error=problem, ending=None))
