"""Who runs something on a simulated host, and where its words go."""

from collections.abc import Callable

from msgspec import Struct, field

from workbench.project.settings import User
from workbench.sim import Sim
from workbench.slurm.linux import SIGKILL
from workbench.trace.events import Logged, Place

LOG_LEVELS = ("quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5")
_RANK = {level: rank for rank, level in enumerate(LOG_LEVELS)}
_MARK = {level: f"{level}: " for level in LOG_LEVELS} | {"info": "", "verbose": "", "debug": "debug:  "}

KILLED_STATUS = 128 + SIGKILL  # The status that a shell gives for SIGKILL.

Sink = Callable[[str], object]


class Log(Struct, frozen=True):
    """A daemon's log file or, with a `sink`, a command's standard error."""

    sim: Sim
    host: str
    daemon: str
    level: str = "info"
    prefix: str = ""  # Ahead of the level's mark: "[1.batch] ", "sbatch: ".
    sink: Sink | None = None

    def write(self, level: str, text: str, place: Place | None = None, note: str = "") -> None:
        line = f"{self.prefix}{_MARK[level]}{text}"
        muted = _RANK[level] > _RANK[self.level]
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
    host: str
    user: User
    log: Log
    pid: int = 1
    env: dict[str, str] = field(default_factory=dict)  # On top of the user's own HOME, USER and PATH.
    cwd: str = "/"
    # Where a script's output goes, besides the trace.
    stdout: Sink | None = None
    stderr: Sink | None = None


class CommandResult(Struct, frozen=True):
    """What a command gave."""

    status: int = 0
    stdout: bytes = b""
    stderr: bytes = b""


# A built-in command: it gets its caller, its words (the name first) and its standard input.
Program = Callable[[Process, list[str], bytes], CommandResult]
