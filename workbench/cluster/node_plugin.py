"""The points in a job's life at which slurmd and slurmstepd call plugins."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from workbench.trace.events import Cause

if TYPE_CHECKING:
    from workbench.cluster.job import Run
    from workbench.cluster.step import Task
    from workbench.host.process import Process

SkippedPoint = Literal["job_prolog", "job_epilog", "task_prolog", "user_task_prolog"]


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    spares_node: bool = False


class NodePlugin:
    def job_prolog(self, run: Run, process: Process) -> Failure | None:
        """Once on each node, before its first step."""
        return None

    def job_epilog(self, run: Run, process: Process) -> Failure | None:
        return None

    def task_prolog(self, task: Task, process: Process) -> Failure | None:
        """In the task's process, still as root."""
        return None

    def user_task_prolog(self, task: Task, process: Process) -> Failure | None:
        return None

    def task_epilog(self, task: Task, process: Process) -> None:
        """In slurmstepd, after the task has exited."""

    def skipped(self, point: SkippedPoint, run: Run, host: str, reason: str) -> None:
        """Slurm passes a point over."""
