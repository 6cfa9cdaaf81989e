"""The points in a job's life at which slurmd and slurmstepd call plugins."""

from typing import Literal

from msgspec import Struct

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step, Task
from workbench.cluster.plugin_api.step_plugin import StepdContext, StepPlugin
from workbench.host.process import Process
from workbench.trace.events import Cause

SkippedPoint = Literal["job_prolog", "job_epilog", "task_prolog", "user_task_prolog"]


class NodeHookFailure(Struct, frozen=True):
    cause: Cause
    skip_drain: bool = False


class NodePlugin:
    def start_slurmd(self, process: Process) -> Cause | None:
        """At the start of the run. A cause keeps that node's slurmd from starting."""
        return None

    def check_launch(self, step: Step, process: Process) -> list[str]:
        """slurmd has been asked for a step. Lines for srun to print refuse it."""
        return []

    def step_plugins(self, stepd: StepdContext) -> list[StepPlugin]:
        """What a new slurmstepd loads."""
        return []

    def job_prolog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        """Once on each node, before its first step."""
        return None

    def job_epilog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        return None

    def task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        """In the task's process, still as root."""
        return None

    def user_task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        return None

    def task_epilog(self, task: Task, process: Process) -> None:
        """In slurmstepd, after the task has exited."""

    def skipped(self, point: SkippedPoint, alloc: Allocation, host: str, reason: str) -> None:
        """Slurm passes a point over."""
