"""Verifies one scenario: it decides which steps a real cluster can perform, plays them twice and compares."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.loading.loader import open_path, project_folder
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.folder import read_file
from workbench.project.scenario import scenario as steps
from workbench.slurm.releases import RELEASES, UnknownRelease, parse_release
from workbench.trace.model import LuaVersion, Setup
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput, Problem
from workbench.verify.comparison import ClusterDifference, TranscriptComparison
from workbench.verify.masking import Masks
from workbench.verify.players import RealSlurm, play_simulated, with_steps
from workbench.verify.real.request import stubbed_programs
from workbench.verify.recording import recorded_steps
from workbench.verify.scenario_editing import edit_scenario

_SIMULATED_ONLY = {
    steps.ExpectCall: "A real Slurm does not report its hook calls, so it cannot check `expect_call`.",
    steps.ExpectFinding: "A real Slurm has no findings, so it cannot check `expect_finding`.",
    steps.ExpectNoFindings: "A real Slurm has no findings, so it cannot check `expect_no_findings`.",
}


class NotCompared(Struct, frozen=True):
    """A part of a scenario that has no counterpart on the real cluster."""

    line: int | None
    reason: str


class Verification(Struct):
    """The result of verifying one scenario."""

    path: Path
    differences: list[ClusterDifference] = []
    not_compared: list[NotCompared] = []
    notes: list[str] = []
    compared_steps: int = 0
    slurm: str | None = None  # The simulated release.
    lua: str | None = None
    recorded: bool = False  # Whether the scenario file was changed.
    error: Problem | None = None

    @property
    def status(self) -> int:
        return 2 if self.error else 1 if self.differences else 0


class Verifier(Struct, frozen=True):
    """Verifies scenarios on one real Slurm."""

    slurm: RealSlurm
    runner: SupervisedRunner
    release: str | None  # The release to simulate. None means the installed one.
    lua: LuaVersion | None
    max_wait: float  # The longest step that is compared, in simulated seconds.
    ignored: Sequence[re.Pattern[str]] = ()
    record: bool = False

    def verify(self, path: Path) -> Verification:
        result = Verification(path)
        try:
            self._verify(result)
        except BadInput as error:
            result.error = error.problem
        return result

    def _verify(self, result: Verification) -> None:
        own = open_path(result.path)
        setup = open_path(result.path, slurm=self._release(), lua=self._lua() or own.lua)
        result.slurm, result.lua, result.notes = setup.slurm, setup.lua, list(self._version_notes(own, setup))
        if self.record:
            self._check_recordable(project_folder(result.path), own, setup)
        plan = RunPlan(setup)
        played = self._steps_within_time_limit(plan)
        result.not_compared = sorted(self._not_compared(plan, len(played)), key=lambda part: part.line or 0)
        result.compared_steps = sum(type(step) not in _SIMULATED_ONLY for step in played)
        shortened = with_steps(plan, played)
        real = self.slurm.play(shortened, 2 * self.max_wait + 10)  # A real cluster may be slower.
        # The simulation must not end before the real cluster did, or it could log a periodic line less often.
        simulated, _ = play_simulated(self.runner, shortened, final_wait=real.end - real.start + 10)
        comparison = TranscriptComparison(played, real, simulated, Masks((real, simulated), self.ignored))
        result.differences = list(comparison.differences())
        if real.start_error and simulated.start_error:
            result.notes.append(f"slurmctld does not start on either cluster. Slurm says: {real.start_error}")
        if self.record:
            result.recorded = self._write_expectations(result.path, plan, own, comparison)

    def _installed_release(self) -> str | None:
        try:
            return parse_release(self.slurm.version).name
        except UnknownRelease:
            return None

    def _release(self) -> str:
        if release := self.release or self._installed_release():
            return release
        raise BadInput(
            f"The workbench simulates Slurm {RELEASES[0]} to {RELEASES[-1]}, but not {self.slurm.version}.",
            fix="Use --slurm to choose the release to compare it with.",
        )

    def _lua(self) -> LuaVersion | None:
        installed = (version for version in get_args(LuaVersion) if version == self.slurm.installation.lua)
        return self.lua or next(installed, None)

    def _version_notes(self, own: Setup, setup: Setup) -> Iterator[str]:
        if setup.slurm != self._installed_release():
            yield f"The simulation runs Slurm {setup.slurm}, but the real Slurm is {self.slurm.version}."
        elif own.slurm_chosen and own.slurm != setup.slurm:
            yield f"The scenario is for Slurm {own.slurm}, but both clusters run the installed {setup.slurm}."
        if (lua := self.slurm.installation.lua) not in (None, setup.lua):
            yield f"The simulation runs Lua {setup.lua}, but the real Slurm has Lua {lua}."

    def _check_recordable(self, folder: Path, own: Setup, setup: Setup) -> None:
        if setup.scenario in setup.generated_files:
            raise BadInput(
                "There is no scenario file to record into.", fix="Write a scenario with `run` steps."
            )
        if not (folder / setup.scenario).resolve().is_relative_to(folder.resolve()):
            raise BadInput(
                "This scenario is a link to a file outside the project, so it is not changed.",
                setup.scenario,
                fix="Replace the link with a copy of the file.",
            )
        if own.slurm_chosen and own.slurm != setup.slurm:
            raise BadInput(
                f"This scenario is for Slurm {own.slurm}, so it cannot record results of {setup.slurm}.",
                setup.scenario,
                fix=f"Record on Slurm {own.slurm}, or set `slurm` to {setup.slurm} in the scenario.",
            )
        if RunPlan(setup).scenario.actions:
            raise BadInput(
                "A real cluster cannot perform `actions`, so its results would not be true of this scenario.",
                setup.scenario,
                fix="Remove `actions`, or replace them with steps.",
            )

    def _steps_within_time_limit(self, plan: RunPlan) -> tuple[steps.ScenarioStep, ...]:
        """Return the steps before the first one that takes too long, as the simulation predicts it."""
        simulated, _ = play_simulated(self.runner, plan)
        for number, (step, outcome) in enumerate(zip(plan.scenario.steps, simulated.steps, strict=True)):
            in_background = isinstance(step, steps.CommandStep) and step.background
            if not in_background and (outcome.end or simulated.end) - outcome.start > self.max_wait + 0.001:
                return plan.scenario.steps[:number]
        return plan.scenario.steps

    def _not_compared(self, plan: RunPlan, played: int) -> Iterator[NotCompared]:
        scenario = plan.scenario
        for step in scenario.steps[:played]:
            if reason := _SIMULATED_ONLY.get(type(step)):
                yield NotCompared(step.line, reason)
        for number, step in enumerate(scenario.steps[played:]):
            too_long = f"This step takes more than {self.max_wait:g} s. Raise --max-wait to compare it."
            yield NotCompared(step.line, "It comes after a step that takes too long." if number else too_long)
        for rule in scenario.always:
            yield NotCompared(rule.line, "Only the simulation can check an `always` rule.")
        for action in scenario.actions:
            yield NotCompared(
                action.line, "A real cluster cannot time an action, so neither cluster performs it."
            )
        for stub in scenario.stubs.commands:
            if not stubbed_programs(stub):
                reason = (
                    f"The stub `{stub.match}` is not installed, because it does not start with a program."
                )
                yield NotCompared(None, reason)

    def _write_expectations(
        self, path: Path, plan: RunPlan, own: Setup, comparison: TranscriptComparison
    ) -> bool:
        setup, old = plan.setup, plan.setup.files[plan.setup.scenario]
        if comparison.real.start_error and not comparison.simulated.start_error:
            return False
        new = replace(plan.scenario, steps=recorded_steps(comparison, plan.scenario.steps))
        # `check` must simulate the versions that the expectations were recorded on.
        new = replace(new, slurm=setup.slurm) if setup.slurm != own.slurm else new
        new = replace(new, lua=setup.lua) if setup.lua != own.lua else new
        content = edit_scenario(setup.scenario, old, new)
        if content == old:
            return False
        file = project_folder(path) / setup.scenario
        if read_file(file) != old:
            message = "The file was changed while the real cluster ran, so nothing was recorded."
            raise BadInput(message, setup.scenario, fix="Run `verify --record` again.")
        write_atomically(file, content)
        return True
