"""One exploration, or one shard of it, from the plain run to the result."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from workbench import __version__
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.pool import ExploreStopped, WorkerPool
from workbench.explore.result import NO_RULE, ExploreIdentity, ExploreResult
from workbench.explore.schedule import TrialSchedule, WorkItem, trials_for
from workbench.explore.shrinking import complexity, shrink
from workbench.explore.trial import FailureSignature, Trial, TrialRequest, TrialResult, TrialSequence
from workbench.project.scenario.file_names import is_scenario_file
from workbench.reports.run_result import evaluate_run
from workbench.trace.index import TraceIndex
from workbench.trace.model import Setup
from workbench.util.problems import BadInput, RuleId

_MAX_FAILURES = 50


class Workload(NamedTuple):
    runs: int  # Of all shards together.
    processes: int = 1
    shard: int = 0
    shards: int = 1


class _Assignment(NamedTuple):
    item: WorkItem
    number: int  # Of its first run.
    runs: int
    mine: bool


class Explorer:
    def __init__(self, setup: Setup, share: Workload, keeper: ArtifactWriter) -> None:
        subject = ExploreIdentity(
            project=setup.name,
            scenario=setup.scenario,
            digest=_digest(setup),
            seed=setup.seed,
            lua=setup.lua,
            runs=share.runs,
            shards=share.shards,
            workbench=__version__,
        )
        self.result = ExploreResult(subject, [share.shard], len(range(share.shard, share.runs, share.shards)))
        self._plan = RunPlan(setup)
        self.result.caveats += [] if self._plan.scenario.always else [NO_RULE]
        self._share = share
        self._writer = keeper
        self._runs_dealt = 0
        self._loads = [0] * share.shards
        self._next_shard = 0

    def run(
        self,
        on_progress: Callable[[ExploreResult], object] = lambda result: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> ExploreResult:
        """Raises BadInput if the project cannot be run at all."""
        self._try_project()
        try:
            with WorkerPool(self._plan, self._share.processes, should_stop) as pool:
                for turn, outcomes in self._run_trials(pool):
                    for offset, outcome in enumerate(outcomes):
                        self._count(turn, outcome, turn.number + offset)
                    on_progress(self.result)
            self.result.planned = self.result.runs
        except ExploreStopped:
            self.result.interrupted = True
        return self.result

    def _try_project(self) -> None:
        with SupervisedRunner() as watchdog:
            trace = watchdog.run(self._plan.setup)
        if problem := evaluate_run(TraceIndex.of(trace), trace.findings).input_error:
            raise BadInput(problem.message, problem.file, problem.line, problem.fix)
        self.result.caveats += [it for it in trace.findings if it.rule == RuleId.NOT_MODELLED]

    def _run_trials(self, pool: WorkerPool) -> Iterator[tuple[_Assignment, list[TrialResult]]]:
        """This shard's runs, in their order."""
        first = WorkItem("plain", Trial(self._plan.setup.seed))
        (plain,) = pool.results([_once(TrialRequest(first.trial, "all"))])
        self.result.points = sum(point.kind != "pause" for point in plain.points)
        yield from ((turn, [plain]) for turn in self._assign([first]) if turn.mine)

        schedule = TrialSchedule(plain, self._plan.scenario.explore)
        opening = list(self._assign(schedule.first_phase()))
        goes_on = self._runs_dealt < self._share.runs
        scouts = []
        wanted = (turn for turn in opening if turn.mine or (goes_on and turn.item.seeds_pairs))
        for turn, outcomes in pool.results(_take(turn, goes_on and turn.item.seeds_pairs) for turn in wanted):
            scouts += outcomes if turn.item.seeds_pairs else []
            if turn.mine:
                yield turn, outcomes
        yield from pool.results(
            _take(turn) for turn in self._assign(schedule.second_phase(scouts)) if turn.mine
        )

    def _assign(self, errands: Iterable[WorkItem]) -> Iterator[_Assignment]:
        """In turn, but a shard that was given a family sits out until the others have as many runs."""
        share, loads = self._share, self._loads
        for errand in errands:
            if not (runs := min(errand.runs, share.runs - self._runs_dealt)):
                return
            while loads[self._next_shard] > self._runs_dealt // share.shards:
                self._next_shard = (self._next_shard + 1) % share.shards
            yield _Assignment(errand, self._runs_dealt, runs, self._next_shard == share.shard)
            loads[self._next_shard] += runs
            self._runs_dealt += runs

    def _count(self, turn: _Assignment, outcome: TrialResult, number: int) -> None:
        result, trial = self.result, outcome.trial
        result.runs += 1
        result.points_tried += turn.item.kind == "single" and bool(trial.faults)
        result.combinations += len(trial.faults) > 1
        result.orders.add(outcome.order_digest)
        if outcome.unchecked_reason:
            result.unjudged[outcome.unchecked_reason] = result.unjudged.get(outcome.unchecked_reason, 0) + 1
        for file, reached in outcome.reached.items():
            result.lines_reached.setdefault(file, set()).update(reached)
            result.lines.setdefault(file, set()).update(reached, outcome.missed[file])
        for cause in outcome.signatures:
            self._record_failure(trial, cause, number)

    def _record_failure(self, trial: Trial, cause: FailureSignature, number: int) -> None:
        result, setup = self.result, self._plan.setup
        rank = (*map(int, complexity(trial, setup.seed)), number)
        known = result.failure(cause)
        if rank < known.rank if known else len(result.failures) < _MAX_FAILURES:
            with WorkerPool(self._plan, 1) as pool:
                (simplest,) = pool.results([shrink(trial, cause, setup.seed)])
            if failure := self._writer.write_failure(setup, simplest, cause, rank):
                result.add(failure)
        if known := result.failure(cause):
            known.runs += 1
            known.single_faults.update(trial.faults if len(trial.faults) == 1 else ())
        else:
            why = "its failure did not come again, or was one too many to keep"
            result.unjudged[why] = result.unjudged.get(why, 0) + 1


def _once(request: TrialRequest) -> TrialSequence[TrialResult]:
    return (yield request)


def _take(turn: _Assignment, scouting: bool = False) -> TrialSequence[tuple[_Assignment, list[TrialResult]]]:
    return turn, (yield from trials_for(turn.item, turn.runs, scouting))


def _digest(setup: Setup) -> str:
    """It leaves out what a job array may write into the project meanwhile."""
    digest = sha256()
    for name, data in sorted(setup.files.items()):
        source = name.endswith((".lua", ".conf", ".yaml")) and not is_scenario_file(name)
        if source or name == setup.scenario:
            digest.update(sha256(data).digest())
    return digest.hexdigest()[:16]
