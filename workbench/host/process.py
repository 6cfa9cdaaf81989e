"""Simulated processes, their logs and the results of commands."""

from collections.abc import Callable

from msgspec import Struct, field

from workbench.project.settings import User
from workbench.sim import Sim
from workbench.slurm.linux import SIGKILL
from workbench.trace.events import Logged, Place

LOG_LEVELS = ("quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5")
_LEVEL_RANK = {level: rank for rank, level in enumerate(LOG_LEVELS)}
_LEVEL_PREFIX = {level: f"{level}: " for level in LOG_LEVELS} | {
    "info": "",
    "verbose": "",
    "debug": "debug:  ",
}

KILLED_STATUS = 128 + SIGKILL  # The exit status that a shell reports after SIGKILL.

Sink = Callable[[str], object]


class Log(Struct, frozen=True):
    """A daemon's log file or, with a `sink`, a command's standard error."""

    sim: Sim
    host: str
    daemon: str
    level: str = "info"
    prefix: str = ""  # Comes before the level's prefix, for example "[1.batch] " or "sbatch: ".
    sink: Sink | None = None

    def write(self, level: str, text: str, place: Place | None = None, note: str = "") -> None:
        line = f"{self.prefix}{_LEVEL_PREFIX[level]}{text}"
        muted = _LEVEL_RANK[level] > _LEVEL_RANK[self.level]
        if self.sink is None:
            call = self.sim.current.call
            self.sim.record(Logged(self.host, self.daemon, level, line, call, muted, place, note))
        elif not muted:
            self.sink(line + "\n")

    def note(self, level: str, text: str) -> None:
        """Log an explanation that comes from the workbench and that Slurm would not log."""
        self.write(level, f"(workbench) {text}", note=text)

    def fatal(self, text: str) -> None:
        self.write("fatal", text)

    def error(self, text: str) -> None:
        self.write("error", text)

    def info(self, text: str) -> None:
        self.write("info", text)

    def verbose(self, text: str) -> None:
        self.write("verbose", text)


class Process(Struct, frozen=True, eq=False):
    """A process on a simulated host, such as a daemon or a command."""

    host: str
    user: User
    log: Log
    pid: int = 1
    env: dict[str, str] = field(default_factory=dict)  # Added to defaults such as HOME, USER and PATH.
    cwd: str = "/"
    # These receive a script's output, which is also recorded in the trace.
    stdout: Sink | None = None
    stderr: Sink | None = None


class CommandResult(Struct, frozen=True):
    """The exit status and output of a command."""

    status: int = 0
    stdout: bytes = b""
    stderr: bytes = b""


# A simulated program. It takes the calling process, argv (including the name) and standard input.
Program = Callable[[Process, list[str], bytes], CommandResult]
