"""The state of a running shell command: its variables, streams and locks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import FileSystem
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.machines import Machines
from workbench.host.process import Process, Program
from workbench.host.stubs import StubTable
from workbench.host.text import encode
from workbench.sim import Condition, Sim
from workbench.trace.events import Place

Output = Callable[[bytes], object]
AnsweredBy = Literal["built-in", "stub", "shell", "nobody"]
_PRECEDENCE = ("built-in", "stub", "shell", "nobody")


class OutputBuffer:
    """Collects output, up to the scenario's limit."""

    def __init__(self, limit_mb: int) -> None:
        self.data = bytearray()
        self._limit_mb = limit_mb

    def __call__(self, data: bytes) -> None:
        if len(self.data) + len(data) > self._limit_mb * MEGABYTE:
            raise HostLimitExceeded.for_setting(
                f"A command wrote more than {self._limit_mb} MB of output", "output_mb"
            )
        self.data += data


class RunningCommand(Struct):
    """A command line that is being run. All of the processes that it starts share this record."""

    id: int
    place: Place | None
    answered_by: AnsweredBy = "built-in"
    not_recorded: bool = False

    def note_answered_by(self, answered_by: AnsweredBy) -> None:
        """Record what handled a part of the line. The one that is latest in `_PRECEDENCE` is reported."""
        self.answered_by = max(self.answered_by, answered_by, key=_PRECEDENCE.index)


class ShellExit(Exception):
    """Raised to end a shell with an exit status."""

    def __init__(self, status: int) -> None:
        self.status = status


class FileLocks:
    """The files that `flock` has locked."""

    def __init__(self, sim: Sim) -> None:
        self.held: set[Inode] = set()
        self.released = Condition(sim, "flock")


class ShellContext(Struct):
    """The state of one shell process: its variables, working directory and streams."""

    machines: Machines
    stubs: StubTable
    programs: Mapping[str, Program]
    locks: FileLocks
    command: RunningCommand
    process: Process
    files: FileSystem  # Also holds the working directory and the umask.
    env: dict[str, str]
    out: Output
    err: Output
    stdin: bytes = b""
    status: int = 0  # The exit status of the last command.
    depth: int = 0  # The number of parent processes.
    background: list[BackgroundProcess[int]] = field(default_factory=list)

    @property
    def sim(self) -> Sim:
        return self.machines.sim

    def child(self) -> "ShellContext":
        """Return the context for a child process, which has its own working directory and variables."""
        if self.depth >= 16:
            raise HostLimitExceeded("Shell commands were nested more than 16 levels deep.")
        return replace(self, files=replace(self.files), env=dict(self.env), depth=self.depth + 1)

    def variable(self, name: str) -> str:
        special = {"?": str(self.status), "$": str(self.process.pid)}
        return special.get(name) or self.env.get(name, "")

    def find_program(self, name: str) -> str | None:
        """Return the path of the host's file that a command name refers to, searching PATH if necessary."""
        paths = (
            [name] if "/" in name else [f"{folder}/{name}" for folder in self.env.get("PATH", "").split(":")]
        )
        return next((path for path in paths if (node := self.files.find(path)) and node.kind == "file"), None)

    def print(self, *lines: object) -> int:
        """Print lines to standard output and return 0, for use as the exit status."""
        self.out(encode("".join(f"{line}\n" for line in lines)))
        return 0

    def print_error(self, text: str, status: int = 1) -> int:
        self.err(encode(text + "\n"))
        return status

    def attempt(self, action: Callable[[], object], error_prefix: str) -> int:
        """Run `action` and return the exit status. For an OSError, print the prefix and the error's text."""
        try:
            action()
        except OSError as error:
            return self.print_error(f"{error_prefix}: {error.strerror}")
        return 0

    def for_each_path(
        self, paths: Sequence[str], action: Callable[[str], object], error_template: str
    ) -> int:
        """Apply `action` to each path, and return the exit status.

        For each OSError, print `error_template` with the path in place of its `{}`.
        """
        return max(
            (self.attempt(partial(action, path), error_template.format(path)) for path in paths), default=0
        )
