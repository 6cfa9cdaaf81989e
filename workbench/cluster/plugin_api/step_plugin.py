"""The callbacks through which slurmstepd calls plugins for a step, in the order in which they are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Protocol

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.step import Step, Task
from workbench.host.process import Process
from workbench.sim import Sim, SimThread
from workbench.trace.events import Cause

INTERCONNECT_FAILED, SETUP_FAILED, EXECVE_FAILED = 2022, 4014, 4020
StepdPhase = Literal["starting", "running", "ending"]


class StepAborted(Exception):
    """Raised by a plugin that has logged why the step cannot continue. The step's programs do not start."""

    def __init__(self, code: int, cause: Cause) -> None:
        self.code = code
        self.cause = cause


class StepdContext(Protocol):
    """The part of a slurmstepd that its plugins can use."""

    sim: Sim
    step: Step
    share: NodeAllocation
    node: str
    tasks: list[Task]  # Only those on this node.
    process: Process
    environment: dict[str, str]
    memory_mb: int
    phase: StepdPhase
    plugins: list[StepPlugin]

    def spawn(self, body: Callable[[], object]) -> SimThread:
        """Handle a request on a new thread of this slurmstepd."""

    def drain(self, reason: str, cause: Cause) -> None:
        """Ask the controller to drain this node."""


class StepPlugin:
    """A plugin instance in one slurmstepd. The callbacks up to `pre_launch_priv` may raise StepAborted."""

    def load(self) -> None:
        """Called first."""

    def preinit(self) -> None:
        """Called before the process container is created."""

    def create_container(self) -> None:
        """Create the process container. After this, the cleanup callbacks run even if the step aborts."""

    def init(self) -> None:
        """Called after the container is created. It may change `StepdContext.environment`."""

    def pre_setuid(self) -> None:
        """Called just before the tasks are forked."""

    def add_task(self, task: Task) -> None:
        """Called for each task in turn, while the forked tasks wait."""

    def pre_launch_priv(self, task: Task) -> None:
        """Called directly after `add_task` for the same task."""

    def pre_launch(self, task: Task, env: dict[str, str]) -> bool:
        """Called in the task's process. It may change `env`, or return False to exit with status 1."""
        return True

    def post_term(self, task: Task) -> int | None:
        """Called when the task has ended. Return the wait status that Slurm reports for it."""
        return task.status

    def empty_container(self) -> None:
        """Called when all tasks have ended, to remove any processes that remain."""

    def postfini(self) -> None:
        """Called after `empty_container`."""

    def post_step(self) -> None:
        """Called just before the end of the step is reported."""

    def unload(self) -> None:
        """Called last, even if the step was aborted."""

    def signal(self, number: int) -> None:
        """Called for a signal. This callback and the following ones can occur whenever the tasks run."""

    def adopt(self, pid: int) -> bool:
        """Called when a process joins the extern step. Return False to reject it."""
        return True

    def lower_memory(self, job_mb: int) -> bool:
        """Called when the job's memory limit is lowered. Return False to keep the old limit."""
        return True

    def abandon(self) -> None:
        """A script has ended slurmstepd. Free the plugin's Lua states without running any of their code."""
