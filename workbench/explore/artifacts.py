"""Writes each failure into the output folder, and words it."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from workbench.explore.explanation import explain
from workbench.explore.oracle import Oracle
from workbench.explore.reproducer import build_reproducer
from workbench.explore.result import ExploreFailure
from workbench.explore.trial import FailureSignature, Trial
from workbench.project.scenario.file_names import SCENARIO_SUFFIX, scenario_stem
from workbench.project.scenario.writer import write_scenario
from workbench.trace.file import write_trace
from workbench.trace.model import TRACE_SUFFIX, Setup
from workbench.trace.redaction.redactor import redact
from workbench.trace.redaction.secrets import find_secrets
from workbench.util.atomic_write import write_atomically


@dataclass
class ArtifactWriter:
    folder: Path | None = None  # If None, a temporary one is made when the first file is written.
    no_redact: bool = False
    secrets: Sequence[str] = ()
    tag: str = ""  # Ends each name, so that shards can share a folder.
    _names: dict[FailureSignature, str] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        self.folder = self.folder or Path(tempfile.mkdtemp(prefix="slurm-workbench-"))
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_failure(
        self, setup: Setup, trial: Trial, cause: FailureSignature, rank: tuple[int, ...]
    ) -> ExploreFailure | None:
        """A simpler failure of the same cause takes the place of the earlier one."""
        name = self._name(setup, cause)
        if (staged := build_reproducer(setup, trial, cause, name)) is None:
            return None
        trace, problem = staged.trace, staged.problem
        if not self.no_redact:
            trace = structs.replace(trace, findings=[*trace.findings, problem])
            trace = redact(trace, find_secrets(trace, self.secrets))
            problem = trace.findings.pop()
        story = explain(Oracle.of(trace), problem, setup.seed)
        told = "; ".join(beat.text for beat in story)
        trace = structs.replace(trace, header=structs.replace(trace.header, note=told))
        write_trace(self.path(name + TRACE_SUFFIX), trace)
        # A bare script's scenario needs the cluster that was made up for it.
        needed = [file for file in setup.made_up if file != setup.scenario]
        for file in needed:
            write_atomically(self.path(f"{name}/{file}"), setup.files[file])
        file = (f"{name}/" if needed else "") + name + SCENARIO_SUFFIX
        title = f"No {cause.rule} finding if {story[0].text}" if trial.points else f"No {cause.rule} finding"
        text = write_scenario(structs.replace(staged.scenario, title=title))
        write_atomically(self.path(file), text.encode())
        return ExploreFailure(
            cause, problem, story, list(trial.faults), trial.seed, name + TRACE_SUFFIX, file, rank
        )

    def _name(self, setup: Setup, cause: FailureSignature) -> str:
        if cause not in self._names:
            parts = (scenario_stem(setup.scenario)[:80], cause.rule, cause.line, self.tag)
            stem = re.sub(r"[^\w-]+", "_", "-".join(str(part) for part in parts if part))
            names = (stem + (f"-{number}" if number > 1 else "") for number in range(1, len(self._names) + 2))
            self._names[cause] = next(name for name in names if name not in self._names.values())
        return self._names[cause]
