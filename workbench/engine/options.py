"""How to play a setup. This is all that a watchdog must hand to its child."""

from msgspec import Struct

from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup


class RunOptions(Struct, frozen=True):
    settle: bool = True  # After the last step, go on until the cluster is idle. `always` rules imply it.
    coverage: bool = False
    expectations: bool = True  # Without them, steps only act and wait.
    mark_unrecorded: bool = False  # Mark real shell commands that the journal lacks.
    last_step: int | None = None  # Break off after it, with no `RunEnded`.


class RunRequest(Struct, frozen=True):
    setup: Setup
    journal: tuple[JournalEntry, ...] = ()
    options: RunOptions = RunOptions()
