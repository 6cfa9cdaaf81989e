"""The points in a step's life on one node at which slurmstepd calls plugins, in their order."""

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
    """A plugin has logged why the step cannot go on. No program starts."""

    def __init__(self, code: int, cause: Cause) -> None:
        self.code = code
        self.cause = cause


class StepdContext(Protocol):
    """What a plugin can use of the slurmstepd that has loaded it."""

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
    """A plugin as one slurmstepd has loaded it. Points up to `pre_launch_priv` may raise StepAborted."""

    def load(self) -> None:
        """Before anything else."""

    def preinit(self) -> None:
        """Before the container exists."""

    def create_container(self) -> None:
        """After this, an abort still empties the container and runs the closing points."""

    def init(self) -> None:
        """May change `StepdContext.environment`."""

    def pre_setuid(self) -> None:
        """The last point before the tasks are forked."""

    def add_task(self, task: Task) -> None:
        """For each task in turn, while they wait."""

    def pre_launch_priv(self, task: Task) -> None:
        """Straight after the same task's `add_task`."""

    def pre_launch(self, task: Task, env: dict[str, str]) -> bool:
        """In the task's process, which exits with 1 on False. May change `env`."""
        return True

    def post_term(self, task: Task) -> int | None:
        """The task has ended. Returns the wait status that Slurm reports for it."""
        return task.status

    def empty_container(self) -> None:
        """All tasks have ended."""

    def postfini(self) -> None:
        """The container is empty."""

    def post_step(self) -> None:
        """The last point before the step's end is reported."""

    def unload(self) -> None:
        """Always, and last."""

    def signal(self, number: int) -> None:
        """At any time while the tasks run, as are the points below."""

    def adopt(self, pid: int) -> bool:
        """A process joins the extern step, unless this gives False."""
        return True

    def lower_memory(self, job_mb: int) -> bool:
        """False keeps the old limits."""
        return True
