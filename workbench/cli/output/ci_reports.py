"""Writes the problems that `lint` and `check` found in the formats of GitHub and GitLab."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from workbench.cli.output.printing import project_folder
from workbench.cli.output.trace_output import check_target
from workbench.reports.ci_annotations import github_annotations, gitlab_code_quality
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import Problem


@dataclass(frozen=True)
class CiReports:
    """The reports that the user requested with --github-annotations and --gitlab-code-quality."""

    github: bool
    gitlab_file: Path | None

    @property
    def requested(self) -> bool:
        return self.github or self.gitlab_file is not None

    def prepare(self, inputs: Iterable[Path]) -> None:
        """Create the report's folder, and reject a file that cannot be written, before the work starts."""
        if self.gitlab_file:
            self.gitlab_file.parent.mkdir(parents=True, exist_ok=True)
            check_target(self.gitlab_file, *inputs)

    def write(self, found: Iterable[tuple[Path, Problem]], as_json: bool) -> None:
        """Write the reports. Each problem comes with the scenario, script or folder that was examined."""
        if not self.requested:
            return
        problems = [_locate_in_repository(problem, path) for path, problem in found]
        if self.gitlab_file:
            write_atomically(self.gitlab_file, gitlab_code_quality(problems))
        if self.github:
            for line in github_annotations(problems):
                print(line, file=sys.stderr if as_json else sys.stdout)  # GitHub reads both streams.


def _locate_in_repository(problem: Problem, examined: Path) -> Problem:
    """Make the problem's file relative to the repository, which is where both services look for it."""
    root = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR") or os.curdir
    file, line = project_folder(examined) / (problem.file or ""), problem.line
    if not os.path.isfile(file):  # The problem has no file, or it is in a generated one.
        file, line = examined, None
    relative = os.path.relpath(os.path.realpath(file), os.path.realpath(root))
    return structs.replace(problem, file=relative, line=line)
