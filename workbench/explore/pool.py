"""A pool of worker processes that runs sequences of trials and returns their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, Self

from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunRequest
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.oracle import Oracle
from workbench.explore.trial import T, TrialRequest, TrialResult, TrialSequence
from workbench.explore.trial_runner import TRIAL_OPTIONS, serve
from workbench.worker.framing import wait_for_input
from workbench.worker.supervisor import Supervisor

_RUNS_PER_PROCESS = 500  # A worker is then replaced, which frees any memory that it has leaked.
_TASKS_AHEAD = 16  # How many tasks each worker may start while an earlier task is unfinished.
_STOP_CHECK_S = 0.1


class ExploreStopped(Exception):
    """The user has stopped the exploration."""


class _Worker(Supervisor[TrialResult]):
    """Runs trials in a forked child, one at a time."""

    def __init__(self, plan: RunPlan) -> None:
        super().__init__(report_type=TrialResult, request_type=TrialRequest)
        self._plan = plan
        self._runs = 0

    def begin(self, request: TrialRequest) -> None:
        if not self.has_child or self._runs >= _RUNS_PER_PROCESS:
            self.start(lambda channel: serve(self._plan, channel))
            self._runs = 0
        self._request = request
        self._runs += 1
        self.channel.send(request)

    def outcome(self) -> TrialResult:
        """Return the trial's result. If the child has died, repeat the trial with crash diagnosis."""
        try:
            return self.channel.receive()[0]
        except EOFError:
            self.stop()
        trial = self._request.trial
        with SupervisedRunner() as runner:
            trace = runner.run_request(
                RunRequest(trial.seeded(self._plan.setup), trial.journal, TRIAL_OPTIONS)
            )
        return Oracle.of(trace).trial_result(trial, trace.findings)


@dataclass
class _PendingTask(Generic[T]):
    task: TrialSequence[T]
    result: list[T] = field(default_factory=list)  # Empty until the task is done.


class WorkerPool:
    """A fixed number of workers, which are killed at the end of a `with` block."""

    def __init__(self, plan: RunPlan, size: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        self._workers = [_Worker(plan) for _ in range(size)]
        self._should_stop = should_stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def results(self, tasks: Iterable[TrialSequence[T]]) -> Iterator[T]:
        """Yield the result of each task in order. Raises ExploreStopped if `should_stop` returns true."""
        waiting = iter(tasks)
        pending: deque[_PendingTask[T]] = deque()
        busy: dict[_Worker, _PendingTask[T]] = {}

        def advance(worker: _Worker, entry: _PendingTask[T], outcome: TrialResult | None) -> None:
            try:
                worker.begin(entry.task.send(outcome) if outcome else next(entry.task))
                busy[worker] = entry
            except StopIteration as end:
                entry.result.append(end.value)

        while True:
            for worker in self._workers:
                has_room = len(pending) < _TASKS_AHEAD * len(self._workers)
                if has_room and worker not in busy and (task := next(waiting, None)):
                    pending.append(_PendingTask(task))
                    advance(worker, pending[-1], None)
            if not pending:
                return
            while pending and pending[0].result:
                yield pending.popleft().result[0]
            if self._should_stop():
                raise ExploreStopped
            readable = wait_for_input([worker.channel for worker in busy], _STOP_CHECK_S) if busy else []
            for worker in [worker for worker in busy if worker.channel in readable]:
                advance(worker, busy.pop(worker), worker.outcome())
