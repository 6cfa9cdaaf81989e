"""The priority that slurmctld gives a job when it is submitted or released."""

from workbench.cluster.model.request import JobRequest
from workbench.cluster.slurmctld.controller import Controller
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import Behaviour


def is_basic(controller: Controller) -> bool:
    """Return whether priority/basic is in use, which gives each job a lower priority than the one before."""
    if configured := controller.conf.get("PriorityType"):
        return configured.lower().endswith("basic")
    return not controller.release.has(Behaviour.DEFAULT_PRIORITY_IS_MULTIFACTOR)


def next_priority(controller: Controller, request: JobRequest) -> int:
    if not is_basic(controller):
        return request.computed_priority
    controller.queue.basic_priority -= 1
    return min(max(1, controller.queue.basic_priority - (request.nice or 0)), INFINITE)
