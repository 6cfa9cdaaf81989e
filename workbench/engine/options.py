"""The description of a run that is sent to a worker process."""

from msgspec import Struct

from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup


class RunOptions(Struct, frozen=True):
    """When a run ends, and what it checks and records."""

    settle: bool = True  # Continue after the last step until the cluster is idle. `always` rules imply it.
    coverage: bool = False
    expectations: bool = True  # If false, the steps act and wait but check nothing.
    mark_unrecorded: bool = False  # Mark the real shell commands whose results are not in the journal.
    last_step: int | None = None  # Stop after this step, without a `RunEnded` event.


class RunRequest(Struct, frozen=True):
    """Everything that determines a run."""

    setup: Setup
    journal: tuple[JournalEntry, ...] = ()
    options: RunOptions = RunOptions()
