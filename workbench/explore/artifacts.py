"""Writes the trace and the regression scenario of each failure to the output folder."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from workbench.engine.loading.plan import RunPlan
from workbench.explore.bypass.report import build_report, signature_of
from workbench.explore.bypass.search import Bypass
from workbench.explore.explanation import ExplanationLine, explain
from workbench.explore.oracle import Oracle
from workbench.explore.reproducer import build_reproducer
from workbench.explore.result import ExploreFailure
from workbench.explore.trial import FailureSignature, Trial
from workbench.project.scenario.file_names import SCENARIO_SUFFIX, scenario_stem
from workbench.project.scenario.scenario import Scenario
from workbench.project.scenario.writer import write_scenario
from workbench.trace.file import write_trace
from workbench.trace.model import TRACE_SUFFIX, Setup, Trace
from workbench.trace.redaction.options import RedactionOptions
from workbench.trace.redaction.redactor import Redaction, redact
from workbench.util.atomic_write import write_atomically
from workbench.util.symlinks import output_path

_PLACEHOLDER_NOTE = (
    b"# Possible secrets were replaced with placeholders such as REDACTED1. If the test needs\n"
    b"# them, put them back, or run `explore` again with --no-redact.\n"
)


@dataclass
class ArtifactWriter:
    """Names and writes the output files of an exploration."""

    folder: Path | None = None  # If it is None, a temporary folder is created for the first file.
    options: RedactionOptions = field(default_factory=RedactionOptions)
    tag: str = ""  # A suffix for each file name, so that shards can share a folder.
    redactions: dict[Path, Redaction] = field(default_factory=dict)  # By trace file, for the final check.
    _names: dict[FailureSignature, str] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        self.folder = self.folder or Path(tempfile.mkdtemp(prefix="slurm-workbench-"))
        path = output_path(self.folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_failure(
        self, setup: Setup, trial: Trial, signature: FailureSignature, rank: tuple[int, ...]
    ) -> ExploreFailure | None:
        """Write or overwrite the files for a signature. Return None if the failure is not reproducible."""
        name = self._name(setup, signature)
        if (reproducer := build_reproducer(setup, trial, signature, name)) is None:
            return None
        trace, problem = reproducer.trace, reproducer.problem
        if redaction := redact(trace, self.options):
            trace, problem = redaction.trace, redaction.hide_in_record(problem)
        lines = explain(Oracle.of(trace), problem, setup.seed)
        self._write_trace(name, trace, lines, redaction)
        title = (
            f"No {signature.rule} finding if {lines[0].text}"
            if trial.points
            else f"No {signature.rule} finding"
        )
        file = self._write_scenario(name, setup, structs.replace(reproducer.scenario, title=title), redaction)
        return ExploreFailure(
            signature=signature,
            problem=problem,
            explanation_lines=lines,
            faults=list(trial.faults),
            seed=trial.seed,
            trace_file=name + TRACE_SUFFIX,
            scenario_file=file,
            rank=rank,
        )

    def write_bypass(self, plan: RunPlan, bypass: Bypass, rank: tuple[int, ...]) -> ExploreFailure | None:
        """Write the files for a policy bypass. Return None if it is not reproducible."""
        signature = signature_of(bypass)
        name = self._name(plan.setup, signature)
        if (report := build_report(plan, bypass, name)) is None:
            return None
        (trace, problem, scenario), lines, details = report
        if redaction := redact(trace, self.options):
            trace, problem = redaction.trace, redaction.hide_in_record(problem)
            lines, details = redaction.hide_in_record(lines), redaction.hide_in_record(details)
        self._write_trace(name, trace, lines, redaction)
        return ExploreFailure(
            signature=signature,
            problem=problem,
            explanation_lines=lines,
            faults=[],
            seed=plan.setup.seed,
            trace_file=name + TRACE_SUFFIX,
            scenario_file=self._write_scenario(name, plan.setup, scenario, redaction),
            rank=rank,
            runs=1,
            bypass=details,
        )

    def hide_secrets(self, failure: ExploreFailure, text: str) -> str:
        """Replace the secrets that were hidden in a failure's trace."""
        redaction = self.redactions.get(self.path(failure.trace_file))
        return redaction.hide_in_text(text) if redaction else text

    def _write_trace(
        self, name: str, trace: Trace, lines: list[ExplanationLine], redaction: Redaction | None
    ) -> None:
        path, note = self.path(name + TRACE_SUFFIX), "; ".join(line.text for line in lines)
        if redaction:
            self.redactions[path] = redaction
        write_trace(path, structs.replace(trace, header=structs.replace(trace.header, note=note)))

    def _write_scenario(
        self, name: str, setup: Setup, scenario: Scenario, redaction: Redaction | None
    ) -> str:
        """Write a scenario, and return its path relative to the output folder."""
        # The scenario for a standalone script needs the generated configuration.
        generated = [file for file in setup.generated_files if file != setup.scenario]
        for file in generated:
            self._write_file(f"{name}/{file}", setup.files[file], redaction)
        file = (f"{name}/" if generated else "") + name + SCENARIO_SUFFIX
        self._write_file(file, write_scenario(scenario).encode(), redaction)
        return file

    def _write_file(self, name: str, content: bytes, redaction: Redaction | None) -> None:
        hidden = redaction.hide_in_file(name, content) if redaction else content
        write_atomically(
            self.path(name),
            hidden if hidden == content or not name.endswith(SCENARIO_SUFFIX) else _PLACEHOLDER_NOTE + hidden,
        )

    def _name(self, setup: Setup, signature: FailureSignature) -> str:
        if signature not in self._names:
            parts = (
                scenario_stem(setup.scenario)[:80],
                signature.rule,
                signature.line,
                signature.equivalence,
                self.tag,
            )
            stem = re.sub(r"[^\w-]+", "_", "-".join(str(part) for part in parts if part))
            names = (stem + (f"-{number}" if number > 1 else "") for number in range(1, len(self._names) + 2))
            self._names[signature] = next(name for name in names if name not in self._names.values())
        return self._names[signature]
