"""The callbacks through which slurmd and slurmstepd call plugins for a job."""

from typing import Literal

from msgspec import Struct

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step, Task
from workbench.cluster.plugin_api.step_plugin import StepdContext, StepPlugin
from workbench.host.process import Process
from workbench.trace.events import Cause

SkippedPoint = Literal["job_prolog", "job_epilog", "task_prolog", "user_task_prolog"]


class NodeHookFailure(Struct, frozen=True):
    """The failure of a prolog or an epilog on a node."""

    cause: Cause
    skip_drain: bool = False


class NodePlugin:
    """The callbacks of a plugin that run on the compute nodes."""

    def start_slurmd(self, process: Process) -> Cause | None:
        """Called when slurmd starts on a node. Return a cause to make the start fail."""
        return None

    def check_launch(self, step: Step, process: Process) -> list[str]:
        """Called when slurmd is asked to launch a step. Return error lines for srun to reject the step."""
        return []

    def step_plugins(self, stepd: StepdContext) -> list[StepPlugin]:
        """Return the step plugins that a new slurmstepd loads."""
        return []

    def job_prolog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        """Called once on each node, before the job's first step there."""
        return None

    def job_epilog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        return None

    def task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        """Called in the task's process, while it still runs as root."""
        return None

    def user_task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        return None

    def task_epilog(self, task: Task, process: Process) -> None:
        """Called in slurmstepd, after the task has exited."""

    def skipped(self, point: SkippedPoint, alloc: Allocation, host: str, reason: str) -> None:
        """Called when Slurm skips a prolog or an epilog."""
