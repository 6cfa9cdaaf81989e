"""Events of logs, commands and files."""

from typing import Literal

from workbench.trace.events.base import Event
from workbench.trace.events.lua import Place
from workbench.trace.journal import FileEffect
from workbench.util.field_markers import QuotedProse


class Logged(Event, frozen=True):
    """A daemon or a script wrote a line to a daemon's log."""

    host: str
    daemon: str
    level: str  # "fatal", "error", "info", "verbose", "debug", "debug2", ...
    text: str  # The line as it appears in the log file after the time stamp.
    call: int | None = None
    muted: bool = False  # The line is below the daemon's log level, so a real log would not contain it.
    place: Place | None = None  # The script line that logged it.
    note: QuotedProse = ""  # The workbench's explanation, if the line is one that Slurm would not log.


class Printed(Event, frozen=True):
    """A script wrote to its standard output or error."""

    host: str
    stream: Literal["stdout", "stderr"]
    text: str
    call: int | None = None


class CommandStarted(Event, frozen=True):
    """A scenario, the console or a script started a command."""

    command: int  # The command's id, which other events refer to.
    line: str  # The command line.
    host: str
    user: str
    origin: Literal["scenario", "console", "script"]
    call: int | None = None  # The hook call that ran the command.
    place: Place | None = None  # The script line that ran the command.


class CommandEnded(Event, frozen=True):
    """A command exited."""

    command: int
    status: int  # The exit status.
    stdout: str = ""
    stderr: str = ""
    # What handled the command. "shell" is a real shell in the jail, and "nobody" means it was not found.
    answered_by: Literal["stub", "built-in", "shell", "nobody"] = "built-in"
    afresh: bool = False  # A replay ran it in a real shell, because the journal had no result for it.


class StubWanted(Event, frozen=True):
    """A script used a command or a module that is not available, and that needs a stub."""

    kind: Literal["command", "module"]
    name: str
    call: int | None = None
    place: Place | None = None


class FileChanged(Event, frozen=True):
    """A file on a simulated host was created, changed or removed."""

    host: str
    effect: FileEffect
    call: int | None = None
    place: Place | None = None
    # The old content is kept, and the effect's content is appended. For chmod and chown, that is empty.
    kept: bool = False
    shared: bool = False  # Every host sees the change.
