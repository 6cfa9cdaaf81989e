"""Job steps and their tasks."""

from __future__ import annotations

from typing import TypeVar

from msgspec import Struct, field

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.request import StepRequest
from workbench.host.process import Process
from workbench.sim import Condition, SimThread
from workbench.slurm.constants import BATCH_STEP_ID, EXTERN_STEP_ID

NodeKey = TypeVar("NodeKey")
OUT_OF_MEMORY_STATUS = 253  # The wait status that Slurm reports for a task that ran out of memory.
FAILED_STATUS = 1 << 8  # The wait status of `exit 1`.
_MAX_NODES_IN_SMALL_STEP = 32


class Task(Struct, eq=False):
    """One process of a job step."""

    step: Step
    node: str
    local_id: int
    global_id: int
    pid: int = 0
    status: int | None = None  # A wait status, once it has ended.
    thread: SimThread | None = None

    def table(self) -> dict[str, int]:
        return {"local_id": self.local_id, "global_id": self.global_id, "pid": self.pid}


class Step(Struct, eq=False):
    """A job step: the batch script, the extern step, or the tasks that one srun starts."""

    allocation: Allocation
    id: str  # "batch", "extern", "0", "1", ...
    request: StepRequest
    nodes: str  # A host list, such as "n[1-4]".
    start_time: int
    client: Process | None  # The srun that waits for it.
    changed: Condition
    planned_end_time: int  # The job's end time, as recorded in the step's credential.
    tasks: dict[str, list[Task]] = field(default_factory=dict)  # By node.
    busy_nodes: set[str] = field(default_factory=set)  # The nodes on which the step has not ended.
    outlived_script: bool = False  # Whether the step was killed because a signal ended the batch script.
    fatal_signals: dict[str, int] = field(default_factory=dict)  # The signal that ends the step, by node.
    launch_sent: bool = False  # The launch request was sent to the nodes. srun can die before it does that.
    suspended: bool = False
    launch_errors: list[str] = field(default_factory=list)  # The error lines that srun prints.
    _node_indexes: dict[str, int] = field(default_factory=dict)

    @property
    def done(self) -> bool:
        return not self.busy_nodes

    @property
    def number(self) -> int:
        """The numeric step id that Slurm uses internally."""
        return {"batch": BATCH_STEP_ID, "extern": EXTERN_STEP_ID}.get(self.id) or int(self.id)

    @property
    def numbered(self) -> bool:
        return self.id.isdecimal()

    @property
    def cpus_per_task(self) -> int:
        return self.request.cpus_per_task or self.allocation.job.requirements.cpus_per_task

    @property
    def task_count(self) -> int:
        return sum(map(len, self.tasks.values()))

    def node_index(self, node: str) -> int:
        if len(self._node_indexes) != len(self.tasks):
            self._node_indexes = {name: index for index, name in enumerate(self.tasks)}
        return self._node_indexes[node]

    def launch_error_lines(self, node: str, reason: str) -> list[str]:
        """Return the lines that srun prints when slurmd on the node does not launch the step."""
        return [
            f"Task launch for StepId={self.allocation.job.id}.{self.id} failed on node {node}: {reason}",
            f"Application launch failed: {reason}",
        ]

    def deliver_fatal_signal(self, node: str, signal: int) -> None:
        """Kill the step's programs on the node. A task that is in a hook dies when the hook returns."""
        self.fatal_signals.setdefault(node, signal)
        # Checking every task for every node would take too long in a wide step. In a small one it decides
        # the order in which the tasks end, which the replay of a stored trace depends on.
        self.changed.notify(key=node if len(self.tasks) > _MAX_NODES_IN_SMALL_STEP else "")

    @property
    def all_tasks(self) -> list[Task]:
        return [task for tasks in self.tasks.values() for task in tasks]

    @property
    def status(self) -> int:
        """The highest wait status of the tasks. A task that never ran counts as `exit 1`."""
        return max(
            (FAILED_STATUS if task.status is None else task.status for task in self.all_tasks), default=0
        )


def distribute_tasks(tasks: int, capacities: dict[NodeKey, int]) -> dict[NodeKey, int]:
    """Give each node one task, and fill the nodes with the remaining tasks one after another."""
    layout, spare = {}, tasks - len(capacities)
    for node, capacity in capacities.items():
        layout[node] = 1 + min(spare, capacity - 1)
        spare -= layout[node] - 1
    return layout
