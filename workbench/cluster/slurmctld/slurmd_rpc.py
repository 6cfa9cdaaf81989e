"""The controller's interface to the node daemons."""

from collections.abc import Sequence
from typing import Protocol

from workbench.cluster.model.job import Allocation, NodeAllocation
from workbench.cluster.model.node import Node
from workbench.cluster.model.step import Step
from workbench.cluster.plugin_api.step_plugin import StepdContext
from workbench.trace.events import Cause


class SlurmdRpc(Protocol):
    """The requests that slurmctld and its plugins send to the nodes.

    Results come back through `Controller.post`.
    """

    def start_slurmd(self, node: Node) -> None:
        """Start slurmd on a node that is configured for the first time."""

    def responds(self, node: Node) -> bool:
        """Whether the node's slurmd is running, whatever state slurmctld has recorded for the node."""

    def power_off(self, node: Node) -> None:
        """Kill everything that runs on the node, and ignore further requests for it."""

    def power_on(self, node: Node, cause: Cause) -> bool:
        """Let a DOWN node work again, and start its slurmd if needed. Return whether it responds."""

    def launch(self, alloc: Allocation) -> None:
        """Tell the nodes about a new allocation, which starts its prologs or its batch script."""

    def start_batch_script(self, alloc: Allocation) -> None:
        """Start the batch script, if the job has one and it has not been started yet."""

    def signal(self, step: Step, signal: int, deadly: bool) -> None:
        """Send a signal to the tasks of a step. If it is `deadly`, their programs end."""

    def suspend(self, alloc: Allocation, suspended: bool) -> None:
        """Suspend or resume all steps of the job."""

    def lower_memory(self, alloc: Allocation, memory_mb: int) -> None:
        """Lower the memory limit of the job's running steps."""

    def terminate(self, alloc: Allocation) -> None:
        """End the job's steps, and run its epilog on each node."""

    def abort(self, alloc: Allocation, share: NodeAllocation) -> None:
        """Kill the job's steps on a node that it has lost, and run the epilog there without a reply."""

    def stop_waiting_for_epilog(self, alloc: Allocation, share: NodeAllocation) -> None:
        """Let the job end without the result of its epilog on a node that is DOWN."""

    def stepds(self, alloc: Allocation) -> Sequence[StepdContext]:
        """The job's slurmstepd processes that are alive, in the order of its steps."""
