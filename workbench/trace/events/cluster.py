"""Events of daemons, jobs, nodes and resources."""

from typing import Literal

from msgspec import Struct

from workbench.trace.events.base import Cause, Event
from workbench.trace.events.lua import LuaFailure, Place
from workbench.util.field_markers import Prose


class DaemonChanged(Event, frozen=True):
    """A daemon changed its state. The state "refused" means that it failed to start.

    It is also recorded when a script ends a task, a child process or a command.
    """

    host: str
    daemon: str
    state: Literal["starting", "running", "stopped", "crashed", "refused"]
    cause: Cause
    failure: LuaFailure | None = None  # The `os.exit` or the Lua panic that ended the process.
    consequence: Prose = ""  # What that means for the cluster and its jobs.


class JobSubmitted(Event, frozen=True):
    """slurmctld accepted a job."""

    job: int
    name: str
    user: str
    partition: str
    licenses: str = ""  # The licenses and resources that the job requests.
    command: int | None = None  # The id of the command that submitted it.


class JobChanged(Event, frozen=True):
    """A job's state or reason changed."""

    job: int
    state: str  # As squeue's %T prints it.
    cause: Cause
    reason: str = "None"  # Slurm's reason code, such as "Resources".
    description: str = ""  # The text that accompanies the reason, if any.
    nodes: str = ""  # The allocated nodes, as a host list.
    restarts: int = 0  # How often the job has been requeued.


class JobRequeued(Event, frozen=True):
    """A job was put back in the queue."""

    job: int
    cause: Cause
    by_failure: bool  # A failure requeued it, and not a user's command.


class StepChanged(Event, frozen=True):
    """A job step started or ended."""

    job: int
    job_step: str  # The step's name, such as "batch" or "0".
    state: Literal["RUNNING", "COMPLETED", "FAILED", "CANCELLED"]
    nodes: str


class TaskChanged(Event, frozen=True):
    """A task of a job step started or exited."""

    job: int
    job_step: str
    task: int
    node: str
    pid: int
    status: int | None = None  # The status as wait(2) reports it, or None if the task has just started.


class ContainerChanged(Event, frozen=True):
    """A step's process tracking container was created or destroyed, or its processes changed."""

    job: int
    job_step: str
    node: str
    container: int
    pids: tuple[int, ...] | None  # The processes in the container, or None if it was destroyed.


class NodeChanged(Event, frozen=True):
    """A node's state changed, or the run started. Allocations are recorded by `JobChanged`."""

    node: str
    state: Literal["up", "drain", "down"]
    cause: Cause
    reason: str = ""  # Why the node is drained or down, as sinfo shows it.


class LayerChanged(Event, frozen=True):
    """The new state of a layer, license or burst buffer pool. It is also recorded when slurmctld starts."""

    resource: str
    layer: str  # Empty for a plain license.
    mode: str  # "mode 1", "mode 2", "mode 3", "license" or "pool".
    total: int | None  # None means unlimited.
    used: int
    cause: Cause
    nodes: str = ""  # The layer's nodes, as a host list.
    parent: str = ""  # The name of the parent layer, if any.
    disabled: bool = False
    job: int | None = None  # The job whose share changed, if any.
    share: int = 0  # The amount that this job now has.


class FieldReview(Struct, frozen=True, omit_defaults=True):
    """One field of a request, before and after a script ran."""

    name: str
    typed: str  # The option as the user typed it, or empty if the user gave none.
    got: str  # The value before the script ran.
    left: str  # The value after the script ran.
    dropped: str = ""  # A value that the script set and Slurm ignored.
    place: Place | None = None  # The line that last set the field.


class RequestReviewed(Event, frozen=True):
    """A script accepted or rejected a submission or an update."""

    call: int
    command: int | None  # The id of the command that made the request.
    accepted: bool
    fields: tuple[FieldReview, ...]
    place: Place | None = None  # The line that decided the result.
