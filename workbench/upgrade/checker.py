"""Checks one project: reads its scripts, and runs its scenarios and generated requests on both versions."""

from collections.abc import Callable, Iterator
from functools import cache

from msgspec import structs

from workbench.engine.loading.default_project import setup_for_script
from workbench.engine.loading.loader import scripts_to_lint
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Place
from workbench.trace.model import Setup
from workbench.upgrade.causes import find_cause, is_value_changed, with_message_line
from workbench.upgrade.comparison import OutcomeDifference, differences
from workbench.upgrade.items import ItemList
from workbench.upgrade.outcome import RunOutcome
from workbench.upgrade.requests import generated_requests
from workbench.upgrade.result import UpgradeProgress, UpgradeRequest, UpgradeResult
from workbench.upgrade.source import ScriptPair, VersionDependency, find_dependencies
from workbench.upgrade.versions import Upgrade, Versions, VersionStep
from workbench.util.problems import RuleId

OnProgress = Callable[[UpgradeProgress], object]
_Run = Callable[[Versions], RunOutcome]
_IMPOSSIBLE_JOBS = (Behaviour.JOB_BEYOND_LIMITS_MUST_FIT_NODES, Behaviour.TOO_MANY_NODES_LEAVES_JOB_PENDING)
_CRASH = Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION


def check_upgrade(
    request: UpgradeRequest, runner: SupervisedRunner, on_progress: OnProgress
) -> UpgradeResult:
    """Return what changes for a project. Raises BadInput if it cannot run on the old versions."""
    return _ProjectCheck(request, runner).run(on_progress)


class _ProjectCheck:
    def __init__(self, request: UpgradeRequest, runner: SupervisedRunner) -> None:
        self._setups, self._runner = request.setups, runner
        self._upgrade = Upgrade(request.old, request.new)
        self._items = ItemList()
        self._hits: dict[Place, int] = {}
        self._explained: set[object] = set()
        files = self._setups[0].files
        self._scripts = []
        for kind, file in scripts_to_lint(self._setups[0]):
            kind.declaration.check_exists_in(request.old.release, file)
            self._scripts.append(ScriptPair(kind, file, files, self._upgrade))
        self._dependencies = [found for script in self._scripts for found in find_dependencies(script)]

    def run(self, on_progress: OnProgress) -> UpgradeResult:
        names = [script.file for script in self._scripts]
        if self._report_missing_plugins():
            return UpgradeResult(self._items.sorted(), names)
        requests = dict(self._requests())
        scenarios = {_describe(setup): setup for setup in self._setups}
        runs = [
            *((text, setup, False) for text, setup in requests.items()),
            *((text, setup, True) for text, setup in scenarios.items()),
        ]
        for done, (example, setup, settle) in enumerate(runs):
            on_progress(UpgradeProgress(done, len(runs)))
            self._compare(example, setup, settle)
        hits = {
            place: count
            for place, count in self._hits.items()
            if place.file not in self._setups[0].generated_files
        }
        self._items.add_dependencies(
            self._dependencies, {place for place, count in hits.items() if not count}
        )
        for script in self._scripts:
            if not script.old.analysed:
                message = "The source could not be analysed, so only the lines that ran were checked."
                self._items.add_unchecked(
                    Place(script.file, 1), message, "Add scenarios for the other lines."
                )
        return UpgradeResult(
            self._items.sorted(),
            names,
            len(scenarios),
            len(requests),
            sum(map(bool, hits.values())),
            len(hits),
        )

    def _report_missing_plugins(self) -> bool:
        for script in self._scripts:
            declaration = script.kind.declaration
            if step := self._upgrade.step_of_name("plugin", declaration.kind):
                message = f"Slurm {self._upgrade.new.slurm} has no {declaration.title} plugin."
                self._items.add(Place(script.file, 1), "error", message, "", step)
        return bool(self._items.sorted())

    def _requests(self) -> Iterator[tuple[str, Setup]]:
        """Yield the generated requests. A script that slurm.conf does not enable gets a generated cluster."""
        setup = self._setups[0]
        enabled = RunPlan(setup).kinds
        yield from generated_requests(
            setup, [script for script in self._scripts if script.kind in enabled]
        ).items()
        for script in self._scripts:
            if script.kind not in enabled:
                alone = setup_for_script(script.file, dict(setup.files), setup.links, self._upgrade.old.lua)
                for text, request in generated_requests(alone, [script]).items():
                    yield f"{text} and only {script.file}", request

    def _runs_of(self, setup: Setup, settle: bool) -> _Run:
        @cache
        def run(versions: Versions) -> RunOutcome:
            chosen = structs.replace(setup, slurm=versions.slurm, lua=versions.lua, slurm_chosen=True)
            return RunOutcome(self._runner.run(chosen, coverage=True, settle=settle))

        return run

    def _compare(self, example: str, setup: Setup, settle: bool) -> None:
        """Compare both ends of the upgrade. If they differ, run the versions in between to find the step."""
        run, without_scripts = (
            self._runs_of(setup, settle),
            self._runs_of(self._with_empty_hooks(setup), settle),
        )
        old, new = map(run, self._upgrade)
        for place, count in (*old.hits.items(), *new.hits.items()):
            self._hits[place] = self._hits.get(place, 0) + count
        self._report_unchanged_failures(old, new, example)
        overall = differences(old, new)
        # Many requests differ in the same way, and one of them is enough to find the step.
        changed = frozenset(
            found for found in self._dependencies if found.name and is_value_changed(found, old, new)
        )
        effects = frozenset((one.aspect, one.place, one.old.value is None, one.is_repair) for one in overall)
        if not overall or (changed, effects) in self._explained:
            return
        self._explained.add((changed, effects))
        remaining = {(found.aspect, found.key) for found in overall}
        for steps in _comparable_steps(self._upgrade, run):
            step = VersionStep(steps[0].old, steps[-1].new)
            runs = run(step.old), run(step.new)
            # A later step may undo a difference, and the first difference explains those that follow it.
            lasting = (one for one in differences(*runs) if (one.aspect, one.key) in remaining)
            difference = next(
                (one for one in lasting if not _is_slurms_own(one, step, without_scripts)), None
            )
            if difference is None or (difference.old.failure and old.stubs_wanted):
                continue
            difference = with_message_line(difference, runs, self._scripts)
            causes = (find_cause(difference, one, runs, self._dependencies) for one in steps)
            cause = next(filter(None, causes), None)
            if _is_worth_reporting(difference, step, cause):
                script = self._scripts[0].file
                self._items.add_difference(
                    difference, step, cause, example, script, did_work=not overall[0].is_repair
                )

    def _with_empty_hooks(self, setup: Setup) -> Setup:
        sources = {
            script.file: "".join(
                f"function {hook.name}() return 0 end\n" for hook in script.kind.declaration.hooks
            ).encode()
            for script in self._scripts
        }
        return structs.replace(setup, files=setup.files | sources)

    def _report_unchanged_failures(self, old: RunOutcome, new: RunOutcome, example: str) -> None:
        """Report what keeps the runs from testing the script, although the upgrade does not cause it."""
        for wanted in old.stubs_wanted:
            message = (
                f"The {wanted.kind} `{wanted.name}` is missing, so the code that needs it was not compared."
            )
            self._items.add_unchecked(
                wanted.place or Place(self._scripts[0].file, 1), message, "Add a stub for it to a scenario."
            )
        for problem in new.findings:
            if (
                problem.rule == RuleId.NOT_MODELLED
                and problem.severity != "note"
                and problem.call
                and problem.file
            ):
                self._items.add_unchecked(
                    Place(problem.file, problem.line or 1), problem.message, problem.fix
                )
        for key, effect in () if old.stubs_wanted else new.effects.items():
            before = old.effects.get(key)
            if not (effect.place and before and (before.value, before.place) == (effect.value, effect.place)):
                continue
            if key[0] == "start":
                self._items.add(
                    effect.place, "error", f"On both versions, {effect.text}.", "Correct this first."
                )
            elif effect.failure:
                message = f"With {example}, on both versions {effect.text}."
                fix = _CRASH.value.fix if effect.failure.kind == "crash" else "Correct the error."
                self._items.add(effect.place, "warning", message, fix, example=example)


def _comparable_steps(upgrade: Upgrade, run: _Run) -> Iterator[list[VersionStep]]:
    """Yield the steps one by one, but join those around a release in between that crashes.

    The site never runs that release, so its crash is not a consequence of the upgrade.
    """
    steps = []
    for step in upgrade.steps:
        steps.append(step)
        if step.new.release == upgrade.new.release or not run(step.new).has_crashed:
            yield steps
            steps = []


def _is_slurms_own(difference: OutcomeDifference, step: VersionStep, without_scripts: _Run) -> bool:
    """Return whether Slurm's verdict or message changes in the same way if the hooks do nothing."""
    if difference.aspect not in ("verdict", "message"):
        return False
    # These releases differ only in whether a job that can never start is rejected or waits forever.
    refusal = code_text(codes_by_name()["ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE"])
    if any(map(step.crosses, _IMPOSSIBLE_JOBS)) and refusal in difference.old.text + difference.new.text:
        return True
    own = differences(without_scripts(step.old), without_scripts(step.new))
    return any((other.aspect, other.key) == (difference.aspect, difference.key) for other in own)


def _is_worth_reporting(
    difference: OutcomeDifference, step: VersionStep, cause: VersionDependency | None
) -> bool:
    if difference.aspect == "log":
        return step.changes_lua or (cause is not None and cause.certainty not in ("handled", "optional"))
    return not (difference.aspect == "expectation" and difference.is_repair)


def _describe(setup: Setup) -> str:
    return (
        "the generated scenario"
        if setup.scenario in setup.generated_files
        else f"the scenario {setup.scenario}"
    )
