"""Events of logs, commands and files."""

from typing import Literal

from workbench.trace.events.base import Event
from workbench.trace.events.lua import Place
from workbench.trace.journal import FileEffect
from workbench.util.field_markers import QuotedProse


class Logged(Event, frozen=True):
    host: str
    daemon: str
    level: str  # "fatal", "error", "info", "verbose", "debug", "debug2", ...
    text: str  # As the log file has it after the time stamp, prefixes included.
    call: int | None = None
    muted: bool = False  # Below the daemon's log level: a real log would lack it.
    place: Place | None = None  # The script line that logged it.
    note: QuotedProse = ""  # The workbench's explanation, if the line is one that Slurm would not log.


class Printed(Event, frozen=True):
    """A script wrote to its standard output or error."""

    host: str
    stream: Literal["stdout", "stderr"]
    text: str
    call: int | None = None


class CommandStarted(Event, frozen=True):
    command: int
    line: str
    host: str
    user: str
    origin: Literal["scenario", "console", "script"]
    call: int | None = None
    place: Place | None = None


class CommandEnded(Event, frozen=True):
    command: int
    status: int
    stdout: str = ""
    stderr: str = ""
    answered_by: Literal["stub", "built-in", "shell", "nobody"] = "built-in"
    afresh: bool = False  # A replay ran it in a real shell, since its journal lacked the answer.


class StubWanted(Event, frozen=True):
    """A script used a command or module that nothing here answers."""

    kind: Literal["command", "module"]
    name: str
    call: int | None = None
    place: Place | None = None


class FileChanged(Event, frozen=True):
    host: str
    effect: FileEffect
    call: int | None = None
    place: Place | None = None
    kept: bool = False  # The old content stands before the effect's, which a chmod or chown leaves empty.
    shared: bool = False  # Every host sees the change.
