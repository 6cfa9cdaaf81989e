"""Playing the scenarios of a `check`, and keeping what its reports need."""

import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.cli.printing import folder_of
from workbench.engine.opening import open_path
from workbench.engine.watchdog import Watchdog
from workbench.reports.checks import Checked
from workbench.reports.coverage import Coverage
from workbench.reports.verdict import Verdict, judge
from workbench.trace.index import TraceIndex
from workbench.trace.model import LuaVersion, Trace
from workbench.trace.problems import BadInput, Problem


@dataclass
class Checker:
    watchdog: Watchdog
    seed: int | None
    coverage: Coverage | None
    out: Path | None  # Where the traces of failures go; a new temporary folder if None.
    no_redact: bool
    secrets: tuple[str, ...]
    _kept: set[Path] = field(default_factory=set)

    def check(self, path: Path, lua: LuaVersion | None) -> tuple[Checked, Trace | None]:
        start = time.perf_counter()
        try:
            setup = open_path(path, None, self.seed, lua)
            # A made-up scenario has no last step that means anything, so it is played out.
            settle = setup.scenario in setup.made_up
            trace = self.watchdog.play(setup, coverage=self.coverage is not None, settle=settle)
        except BadInput as refusal:
            return refused(path, refusal.problem), None
        index = TraceIndex.of(trace)
        if self.coverage:
            self.coverage.add(index, folder_of(path))
        verdict = judge(index, trace.findings)
        return Checked(
            path, verdict, setup.lua, setup.seed, trace.findings, time.perf_counter() - start
        ), trace

    def without_secrets(self, result: Checked, trace: Trace | None) -> Checked:
        """For a report that leaves the machine."""
        from workbench.cli.keeping import prepared

        if trace is None or (result.verdict.ok and not result.findings):
            return result
        trace, _ = prepared(trace, self.no_redact, self.secrets)
        return replace(result, verdict=judge(TraceIndex.of(trace), trace.findings), findings=trace.findings)

    def keep(self, result: Checked, trace: Trace) -> Path:
        import tempfile

        from workbench.cli.keeping import prepared
        from workbench.trace.file import write_trace
        from workbench.trace.model import SUFFIX

        self.out = self.out or Path(tempfile.mkdtemp(prefix="slurm-workbench-"))
        self.out.mkdir(parents=True, exist_ok=True)
        scenario = result.path.name.partition(".")[0]
        stem = re.sub(r"[^\w.-]+", "_", f"{trace.header.setup.name[:80]}-{scenario[:80]}-lua{result.lua}")
        names = (
            self.out / f"{stem}{f'-{n}' if n > 1 else ''}{SUFFIX}" for n in range(1, len(self._kept) + 2)
        )
        target = next(name for name in names if name not in self._kept)
        self._kept.add(target)
        write_trace(target, prepared(trace, self.no_redact, self.secrets)[0])
        return target


def refused(path: Path, problem: Problem) -> Checked:
    return Checked(path, Verdict(0, [], problem, None))
