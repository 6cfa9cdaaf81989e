"""Steps and their tasks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.cluster.job import Run
from workbench.cluster.request import StepRequest
from workbench.host.process import Process
from workbench.sim import Signal, Thread


@dataclass(slots=True, eq=False)
class Task:
    step: Step
    node: str
    local_id: int
    global_id: int
    pid: int = 0
    status: int | None = None  # A wait status, once it has ended.
    thread: Thread | None = None


@dataclass(slots=True, eq=False)
class Step:
    run: Run
    id: str  # "batch", "0", "1", ...
    request: StepRequest
    nodes: str  # Ranged.
    start_time: int
    client: Process | None  # The srun that waits for it.
    program: Callable[[Task, Process], int]  # Gives an exit status.
    changed: Signal
    planned_end_time: int  # The job's, as the step's credential has it.
    tasks: dict[str, list[Task]] = field(default_factory=dict)  # By node.
    busy_nodes: set[str] = field(default_factory=set)  # Where its slurmstepd has not ended.
    signals: dict[str, int] = field(default_factory=dict)  # By node: the deadly signal that it was sent.
    suspended: bool = False
    launch_errors: list[str] = field(default_factory=list)  # For srun to print.

    @property
    def done(self) -> bool:
        return not self.busy_nodes

    @property
    def all_tasks(self) -> list[Task]:
        return [task for tasks in self.tasks.values() for task in tasks]

    @property
    def status(self) -> int:
        """The worst wait status; a task that never ran counts as `exit 1`."""
        return max(1 << 8 if task.status is None else task.status for task in self.all_tasks)
