"""Events of daemons, jobs, nodes and resources."""

from typing import Literal

from msgspec import Struct

from workbench.trace.events.base import Cause, Event
from workbench.trace.events.lua import Place


class DaemonChanged(Event, frozen=True):
    host: str
    daemon: str
    state: Literal["starting", "running", "stopped", "crashed", "refused"]
    cause: Cause


class JobSubmitted(Event, frozen=True):
    job: int
    name: str
    user: str
    partition: str
    licenses: str = ""
    command: int | None = None


class JobChanged(Event, frozen=True):
    job: int
    state: str  # As squeue's %T prints it.
    cause: Cause
    reason: str = "None"
    description: str = ""
    nodes: str = ""
    restarts: int = 0


class JobRequeued(Event, frozen=True):
    job: int
    cause: Cause
    by_failure: bool  # Not by a person's command.


class StepChanged(Event, frozen=True):
    job: int
    job_step: str
    state: Literal["RUNNING", "COMPLETED", "FAILED", "CANCELLED"]
    nodes: str


class TaskChanged(Event, frozen=True):
    job: int
    job_step: str
    task: int
    node: str
    pid: int
    status: int | None = None  # A wait status, once it has ended.


class ContainerChanged(Event, frozen=True):
    job: int
    job_step: str
    node: str
    container: int
    pids: tuple[int, ...] | None  # None once it is destroyed.


class NodeChanged(Event, frozen=True):
    """Also sent for each node at the start. Allocation is no change: `JobChanged` has that."""

    node: str
    state: Literal["up", "drain", "down"]
    cause: Cause
    reason: str = ""


class LayerChanged(Event, frozen=True):
    """A layer, plain license or burst buffer pool as it is now. Also sent at each start of slurmctld."""

    resource: str
    layer: str  # Empty for a plain license.
    mode: str  # "mode 1", "mode 2", "mode 3", "license" or "pool".
    total: int | None  # None: unlimited.
    used: int
    cause: Cause
    nodes: str = ""
    parent: str = ""
    disabled: bool = False
    job: int | None = None  # The job whose share changed, if any.
    share: int = 0  # What that job holds now.


class FieldReview(Struct, frozen=True, omit_defaults=True):
    name: str
    typed: str  # The option as the user gave it; empty if none.
    got: str
    left: str
    dropped: str = ""  # A value that the script set and Slurm did not take.
    place: Place | None = None  # The last write.


class RequestReviewed(Event, frozen=True):
    """A script's verdict on a submission or an update."""

    call: int
    command: int | None
    accepted: bool
    fields: tuple[FieldReview, ...]
    place: Place | None = None  # The line that decided.
