"""Runs one exploration, or one shard of it, and collects the result."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from workbench import __version__
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.bypass.report import signature_of
from workbench.explore.bypass.search import BypassSearch, has_submit_policy
from workbench.explore.pool import ExploreStopped, WorkerPool
from workbench.explore.result import (
    NO_RULE_WARNING,
    NO_RULE_WARNING_FOR_POLICY,
    BypassCoverage,
    ExploreIdentity,
    ExploreResult,
)
from workbench.explore.schedule import TrialSchedule, WorkItem, trials_for
from workbench.explore.shrinking import complexity, shrink
from workbench.explore.trial import (
    FailureSignature,
    Trial,
    TrialRequest,
    TrialResult,
    TrialSequence,
    UncheckedReason,
)
from workbench.project.scenario.file_names import is_scenario_file
from workbench.reports.run_result import evaluate_run
from workbench.trace.index import TraceIndex
from workbench.trace.model import Setup
from workbench.trace.redaction.redactor import redact
from workbench.util.problems import BadInput, RuleId

_MAX_FAILURES = 50


class Workload(NamedTuple):
    """The size of an exploration, and the shard of it that this process runs."""

    runs: int  # The total for all shards.
    processes: int = 1
    shard: int = 0
    shards: int = 1


class _Assignment(NamedTuple):
    item: WorkItem
    number: int  # The number of its first run.
    runs: int
    is_local: bool  # It belongs to this shard.


class Explorer:
    """Runs the trials of one shard on a pool of workers, and minimises and saves each failure."""

    def __init__(self, setup: Setup, workload: Workload, writer: ArtifactWriter) -> None:
        identity = ExploreIdentity(
            project=setup.name,
            scenario=setup.scenario,
            digest=_digest(setup),
            seed=setup.seed,
            lua=setup.lua,
            slurm=setup.slurm,
            runs=workload.runs,
            shards=workload.shards,
            workbench_version=__version__,
        )
        planned_runs = len(range(workload.shard, workload.runs, workload.shards))
        self.result = ExploreResult(identity=identity, shards=[workload.shard], planned_runs=planned_runs)
        self._plan = RunPlan(setup)
        if not self._plan.scenario.always:
            self.result.caveats.append(
                NO_RULE_WARNING_FOR_POLICY if has_submit_policy(self._plan) else NO_RULE_WARNING
            )
        self._workload = workload
        self._writer = writer
        self._runs_assigned = 0
        self._runs_by_shard = [0] * workload.shards
        self._next_shard = 0

    def run(
        self,
        on_progress: Callable[[ExploreResult], object] = lambda result: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> ExploreResult:
        """Run the exploration. Raises BadInput if the project cannot be run at all."""
        self._check_project()
        try:
            if self._workload.shard == 0 and has_submit_policy(self._plan):
                self._find_bypasses(on_progress, should_stop)
            with WorkerPool(self._plan, self._workload.processes, should_stop) as pool:
                for assignment, trial_results in self._run_trials(pool):
                    for offset, trial_result in enumerate(trial_results):
                        self._add_result(assignment, trial_result, assignment.number + offset)
                    on_progress(self.result)
            self.result.planned_runs = self.result.runs
        except ExploreStopped:
            self.result.interrupted = True
        return self.result

    def _check_project(self) -> None:
        with SupervisedRunner() as runner:
            trace = runner.run(self._plan.setup)
        if problem := evaluate_run(TraceIndex.of(trace), trace.findings).input_error:
            raise BadInput(problem.message, problem.file, problem.line, problem.fix)
        caveats = [finding for finding in trace.findings if finding.rule == RuleId.NOT_MODELLED]
        redaction = redact(trace, self._writer.options) if caveats else None  # A shard file includes them.
        self.result.caveats += redaction.hide_in_record(caveats) if redaction else caveats

    def _find_bypasses(
        self, on_progress: Callable[[ExploreResult], object], should_stop: Callable[[], bool]
    ) -> None:
        """Save the first bypass for each line and kind, and list the later ones with it."""
        result = self.result
        result.bypass_coverage = coverage = BypassCoverage()
        requests: dict[FailureSignature, int] = {}
        for bypass in BypassSearch(self._plan, coverage, should_stop).bypasses():
            signature = signature_of(bypass)
            if (known := result.failure(signature)) and known.bypass:
                if requests[signature] == bypass.position:
                    known.bypass.others.append(self._writer.hide_secrets(known, "; ".join(bypass.commands)))
            elif len(result.failures) < _MAX_FAILURES and (
                failure := self._writer.write_bypass(self._plan, bypass, (0, len(result.failures)))
            ):
                requests[signature] = bypass.position
                result.add(failure)
            else:
                result.count_unchecked(UncheckedReason.NOT_SAVED)
            on_progress(result)

    def _run_trials(self, pool: WorkerPool) -> Iterator[tuple[_Assignment, list[TrialResult]]]:
        """Run the trials of this shard, and yield their results in order."""
        first = WorkItem("baseline", Trial(self._plan.setup.seed))
        (baseline,) = pool.results([_single_trial(TrialRequest(first.trial, "all"))])
        self.result.fault_points = sum(point.kind != "pause" for point in baseline.points)
        yield from ((assignment, [baseline]) for assignment in self._assign([first]) if assignment.is_local)

        schedule = TrialSchedule(baseline, self._plan.scenario.explore)
        first_phase = list(self._assign(schedule.first_phase()))
        has_second_phase = self._runs_assigned < self._workload.runs
        pair_seeds = []
        requests = (
            _assignment_trials(assignment, find_points=has_second_phase and assignment.item.seeds_pairs)
            for assignment in first_phase
            if assignment.is_local or (has_second_phase and assignment.item.seeds_pairs)
        )
        for assignment, trial_results in pool.results(requests):
            pair_seeds += trial_results if assignment.item.seeds_pairs else []
            if assignment.is_local:
                yield assignment, trial_results
        yield from pool.results(
            _assignment_trials(assignment)
            for assignment in self._assign(schedule.second_phase(pair_seeds))
            if assignment.is_local
        )

    def _assign(self, items: Iterable[WorkItem]) -> Iterator[_Assignment]:
        """Assign work round-robin, skipping shards that already have more than their share."""
        workload, runs_by_shard = self._workload, self._runs_by_shard
        for item in items:
            if not (runs := min(item.runs, workload.runs - self._runs_assigned)):
                return
            while runs_by_shard[self._next_shard] > self._runs_assigned // workload.shards:
                self._next_shard = (self._next_shard + 1) % workload.shards
            yield _Assignment(item, self._runs_assigned, runs, self._next_shard == workload.shard)
            runs_by_shard[self._next_shard] += runs
            self._runs_assigned += runs

    def _add_result(self, assignment: _Assignment, trial_result: TrialResult, number: int) -> None:
        result, trial = self.result, trial_result.trial
        result.runs += 1
        result.fault_points_tried += assignment.item.kind == "single" and bool(trial.faults)
        result.combinations += len(trial.faults) > 1
        result.order_digests.add(trial_result.order_digest)
        if trial_result.unchecked_reason:
            result.count_unchecked(trial_result.unchecked_reason)
        for file, reached in trial_result.reached.items():
            result.lines_reached.setdefault(file, set()).update(reached)
            result.runnable_lines.setdefault(file, set()).update(reached, trial_result.missed[file])
        for signature in trial_result.signatures:
            self._record_failure(trial, signature, number)

    def _record_failure(self, trial: Trial, signature: FailureSignature, number: int) -> None:
        result, setup = self.result, self._plan.setup
        rank = (*map(int, complexity(trial, setup.seed)), number)
        known = result.failure(signature)
        if rank < known.rank if known else len(result.failures) < _MAX_FAILURES:
            with WorkerPool(self._plan, 1) as pool:
                (simplest,) = pool.results([shrink(trial, signature, setup.seed)])
            if failure := self._writer.write_failure(setup, simplest, signature, rank):
                result.add(failure)
        if known := result.failure(signature):
            known.runs += 1
            known.single_faults.update(trial.faults if len(trial.faults) == 1 else ())
        else:
            result.count_unchecked(UncheckedReason.NOT_SAVED)


def _single_trial(request: TrialRequest) -> TrialSequence[TrialResult]:
    return (yield request)


def _assignment_trials(
    assignment: _Assignment, find_points: bool = False
) -> TrialSequence[tuple[_Assignment, list[TrialResult]]]:
    return assignment, (yield from trials_for(assignment.item, assignment.runs, find_points))


def _digest(setup: Setup) -> str:
    """Hash the scripts, configuration and scenario, but not the output that shards may write beside them."""
    digest = sha256()
    for name, data in sorted(setup.files.items()):
        is_source = name.endswith((".lua", ".conf", ".yaml")) and not is_scenario_file(name)
        if is_source or name == setup.scenario:
            digest.update(sha256(data).digest())
    return digest.hexdigest()[:16]
