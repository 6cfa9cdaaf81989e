"""Spreads tasks over processes, and gives their results in the order of the tasks."""

import select
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, Self

from workbench.engine.forks import Fork
from workbench.engine.options import Order
from workbench.engine.plan import Plan
from workbench.engine.watchdog import Watchdog
from workbench.explore.judging import Evidence
from workbench.explore.player import OPTIONS, serve
from workbench.explore.trial import Outcome, Request, T, Task

_RUNS_IN_A_LIFE = 500  # Whatever a process has leaked goes with it.
_TASKS_AHEAD = 16  # For each process, while an earlier task is not done.
_GLANCE_S = 0.1


class Stopped(Exception):
    """The user has had enough."""


class _Worker:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._fork: Fork[Outcome] | None = None
        self._request: Request | None = None
        self._runs = 0

    def fileno(self) -> int:
        assert self._fork
        return self._fork.channel.reading

    def begin(self, request: Request) -> None:
        if self._runs >= _RUNS_IN_A_LIFE:
            self.end()
        self._fork = self._fork or Fork(lambda channel: serve(self._plan, channel), Outcome, Request)
        self._request = request
        self._runs += 1
        with suppress(BrokenPipeError):  # `outcome` will notice.
            self._fork.channel.send(request)

    def outcome(self) -> Outcome | None:
        """None if only a part of it has come."""
        assert self._fork and self._request
        try:
            return next(iter(self._fork.channel.receive()), None)
        except EOFError:
            self.end()
        trial = self._request.trial
        with Watchdog() as watchdog:
            trace = watchdog.carry_out(Order(trial.seeded(self._plan.setup), trial.journal, OPTIONS))
        evidence = Evidence(trace.events)
        return Outcome(trial, list(evidence.breaches(trace.findings)), evidence.order(), evidence.unjudged())

    def end(self) -> None:
        if self._fork:
            self._fork.end()
        self._fork, self._runs = None, 0


@dataclass
class _Job(Generic[T]):
    task: Task[T]
    result: list[T] = field(default_factory=list)  # Empty until the task is done.


class Pool:
    def __init__(self, plan: Plan, size: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        self._workers = [_Worker(plan) for _ in range(size)]
        self._should_stop = should_stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.end()

    def results(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        """Raises Stopped."""
        waiting = iter(tasks)
        jobs: deque[_Job[T]] = deque()
        busy: dict[_Worker, _Job[T]] = {}

        def advance(worker: _Worker, job: _Job[T], outcome: Outcome | None) -> None:
            try:
                worker.begin(job.task.send(outcome) if outcome else next(job.task))
                busy[worker] = job
            except StopIteration as end:
                job.result.append(end.value)

        while True:
            for worker in self._workers:
                room = len(jobs) < _TASKS_AHEAD * len(self._workers)
                if room and worker not in busy and (task := next(waiting, None)):
                    jobs.append(_Job(task))
                    advance(worker, jobs[-1], None)
            if not jobs:
                return
            while jobs and jobs[0].result:
                yield jobs.popleft().result[0]
            if self._should_stop():
                raise Stopped
            for worker in select.select(list(busy), [], [], _GLANCE_S)[0] if busy else ():
                if outcome := worker.outcome():
                    advance(worker, busy.pop(worker), outcome)
