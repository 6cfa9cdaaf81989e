"""The points in a job's life at which the controller calls plugins. Each overrides those that it needs."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.request import JobRequest
from workbench.cluster.model.step import Step
from workbench.cluster.plugin_api.node_plugin import NodePlugin
from workbench.host.process import CommandResult, Process
from workbench.project.settings import User
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

# A subject of `scontrol show`: it gets the caller and the words after the subject.
ShowHandler = Callable[[Process, list[str]], CommandResult]


class DaemonStartFailed(Exception):
    """A plugin has logged a fatal line, and slurmctld ends."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class Veto(Struct, frozen=True):
    """A plugin's no to an attempt to start a job."""

    cause: Cause
    reason: JobReason  # The job's pending reason. RESOURCES counts as busy nodes.
    description: str = ""
    hold: bool = False
    error_name: str = ""  # The code for an srun or salloc that was being granted nodes at once.
    too_few_nodes: bool = False  # With RESOURCES: too few are left to choose from, busy or not.


class Plugin(NodePlugin):
    """Lives as long as the run, so what it keeps counts as saved state. All but `quiesce` hold the lock."""

    def start(self) -> None:
        """slurmctld has read its configuration; saved jobs are not counted yet. May raise StartRefused."""

    def recover_state(self) -> None:
        """The saved jobs are back, each with `preparing` at 0. It must not end any of them."""

    def after_recovery(self) -> None:
        """Every plugin knows its jobs again, so those whose work was lost may be ended."""

    def quiesce(self) -> None:
        """A clean stop has begun: wait for the threads that slurmctld waits for."""

    def stop(self, crashed: bool) -> None:
        """slurmctld ends. Its other threads are already dead; after a crash this must not wait."""

    def review_submission(self, request: JobRequest, user: User, messages: list[str]) -> None:
        """Before an id is given or defaults are filled in. May raise Refused."""

    def review_update(self, request: JobRequest, job: Job, user: User, messages: list[str]) -> None:
        """Before an update, hold or release is applied. May raise Refused."""

    def check_licenses(self, demands: tuple[LicenseDemand, ...], job: Job | None) -> Cause | None:
        """A well-formed license request is submitted, changed or checked again."""
        return None

    def check_request(self, request: JobRequest, user: User, messages: list[str]) -> None:
        """The request is otherwise valid, and has no id yet. May raise Refused."""

    def admit(self, job: Job, messages: list[str]) -> None:
        """The job has its id and is about to be queued. May raise Refused, which spends the id."""

    def check_eligibility(self, job: Job) -> Veto | None:
        """A scheduling pass has reached an eligible job; no nodes are chosen yet."""
        return None

    def prepare(self, alloc: Allocation) -> Veto | None:
        """Nodes and layers are chosen, and nothing is charged."""
        return None

    def revoke(self, alloc: Allocation) -> None:
        """`prepare` succeeded, but a later plugin's did not."""

    def allocated(self, alloc: Allocation) -> None:
        """The job has its nodes. `lifecycle.begin_preparation` keeps it CONFIGURING for a while."""

    def step_created(self, step: Step) -> None:
        """srun has been granted a step."""

    def cancelling(self, job: Job, hurry: bool) -> None:
        """scancel has reached a job in any state, ended ones too, and is about to act."""

    def ended(self, job: Job, requeued: bool) -> None:
        """The job has its final state, or is being requeued; its epilogs are still to come."""

    def deallocating(self, alloc: Allocation) -> None:
        """Just before the nodes hear of the end; it must not wait.

        `lifecycle.hold_nodes` keeps the nodes allocated for a while.
        """

    def released(self, alloc: Allocation) -> None:
        """All node epilogs are done; the charge is returned next."""

    def has_buffer(self, job: Job) -> bool:
        """Whether the job has a burst buffer that is not torn down yet. `afterburstbuffer` waits for that."""
        return False

    def busy(self) -> bool:
        """Whether it has work in hand that keeps the cluster from being idle."""
        return False

    def show_handlers(self) -> Mapping[str, ShowHandler]:
        return {}
