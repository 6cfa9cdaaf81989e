"""Events of logs, commands and files."""

from typing import Literal

from workbench.trace.events.base import Event
from workbench.trace.events.lua import Place
from workbench.trace.journal import FileEffect


class Logged(Event, frozen=True):
    host: str
    daemon: str
    level: str  # "fatal", "error", "info", "verbose", "debug", "debug2", ...
    text: str  # As the log file has it after the time stamp, prefixes included.
    call: int | None = None
    muted: bool = False  # Below the daemon's log level: a real log would lack it.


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


class FileChanged(Event, frozen=True):
    host: str
    effect: FileEffect
    call: int | None = None
    place: Place | None = None
