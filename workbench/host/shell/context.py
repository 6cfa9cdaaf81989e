"""The state of a running shell command: its variables, streams and locks."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from posixpath import basename
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.permissions import READ
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.machines import Machines
from workbench.host.process import Process, Program
from workbench.host.stub_suggestions import report_not_modelled
from workbench.host.stubs import StubTable
from workbench.host.text import encode
from workbench.sim import Condition, Sim
from workbench.trace.events import Place

Output = Callable[[bytes], object]
AnsweredBy = Literal["built-in", "stub", "shell", "nobody"]
_PRECEDENCE = ("built-in", "stub", "shell", "nobody")
_ESCAPED_IN_ERRORS = re.compile(r"[^ -~]|['\\]")  # Each real tool has its own way to quote these characters.


def discard_output(_data: bytes) -> None:
    """The output stream of /dev/null."""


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
    # The background processes that have inherited the line's standard output.
    background_writers: list[BackgroundProcess[int]] = field(default_factory=list)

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
        self._held: set[Inode] = set()
        self._released = Condition(sim, "flock")

    @staticmethod
    def inode_of(files: FileSystem, path: str) -> Inode:
        """Return the inode that identifies the lock on an existing file or folder."""
        files.require(path, READ, "read")
        return files.disk.writable_inode(files.locate_existing(path)[0])

    def acquire(self, node: Inode, timeout_us: int) -> bool:
        if not self._released.wait_until(lambda: node not in self._held, timeout_us):
            return False
        self._held.add(node)
        return True

    def release(self, node: Inode) -> None:
        self._held.remove(node)
        self._released.notify()


class ShellContext(Struct):
    """The state of one shell process: its variables, working directory and streams."""

    machines: Machines
    stubs: StubTable
    programs: Mapping[str, Program]
    locks: FileLocks
    command: RunningCommand
    process: Process
    files: FileSystem  # Also holds the working directory and the umask.
    env: dict[str, str]  # The exported variables.
    out: Output
    err: Output
    stdin: bytes = b""
    lacks_input: bool = False  # A real shell has input for this process, but has not passed it on.
    status: int = 0  # The exit status of the last command.
    depth: int = 0  # The number of parent processes.
    background: list[BackgroundProcess[int]] = field(default_factory=list)
    unexported: dict[str, str] = field(default_factory=dict)
    exported_while_unset: set[str] = field(default_factory=set)
    shell_name: str = "sh"  # The name or path by which the shell was started.
    line_number: int = 1  # The line of the shell's text that errors give for the current command.
    argv: Sequence[str] = ()  # The built-in tool or wrapper that runs in this process, with its arguments.

    @property
    def is_bash(self) -> bool:
        return not self.is_posix_shell or self.machines.settings.sh == "bash"

    @property
    def is_posix_shell(self) -> bool:
        """Whether the shell was started as `sh`, in which case bash follows POSIX more closely."""
        return not self.shell_name.endswith("bash")

    @property
    def sim(self) -> Sim:
        return self.machines.sim

    def child(self) -> "ShellContext":
        """Return the context for a child process, which has its own working directory and variables."""
        if self.depth >= 16:
            raise HostLimitExceeded("Shell commands were nested more than 16 levels deep.")
        return replace(
            self,
            files=replace(self.files),
            env=dict(self.env),
            unexported=dict(self.unexported),
            exported_while_unset=set(self.exported_while_unset),
            background=[],
            depth=self.depth + 1,
        )

    def start_shell(self) -> None:
        """Reset the state that a new shell does not inherit."""
        self.unexported, self.exported_while_unset, self.status = {}, set(), 0
        self.line_number, self.argv = 1, ()
        inherited = self.env.get("PWD", "")
        if not inherited.startswith("/") or self.files.find(inherited) is not self.files.find("."):
            self.env["PWD"] = self.files.cwd

    def assign(self, name: str, value: str) -> None:
        is_exported = name in self.env or name in self.exported_while_unset
        (self.env if is_exported else self.unexported)[name] = value

    def variable(self, name: str) -> str:
        special = {"?": str(self.status), "$": str(self.process.pid)}
        return special.get(name) or self.env.get(name, self.unexported.get(name, ""))

    def find_program(self, name: str) -> str | None:
        """Return the path of the host's file that a command name refers to, searching PATH if necessary."""
        folders = self.env["PATH"].split(":") if "PATH" in self.env else []
        paths = [name] if "/" in name else [f"{folder or '.'}/{name}" for folder in folders]
        return next((path for path in paths if (node := self.files.find(path)) and node.kind == "file"), None)

    def print(self, *lines: object) -> int:
        """Print lines to standard output and return 0, for use as the exit status."""
        self.out(encode("".join(f"{line}\n" for line in lines)))
        return 0

    def print_error(self, text: str, status: int = 1) -> int:
        """Print an error of the running tool, and return `status`."""
        if self.argv and "/" in (path := self.argv[0]):  # A tool calls itself by the path that started it.
            text = re.sub(rf"(?m)^(Try '|){re.escape(basename(path))}\b", lambda found: found[1] + path, text)
        self._report_unusual_names(text)
        self.err(encode(text + "\n"))
        return status

    def print_shell_error(self, text: str, status: int) -> int:
        """Print an error of the shell itself, with the prefix that this shell uses."""
        if self.is_bash:
            self._report_unusual_names(text)
        self.err(encode(f"{self.shell_name}: {'line ' * self.is_bash}{self.line_number}: {text}\n"))
        return status

    def _report_unusual_names(self, error: str) -> None:
        for name in self.argv[1:] if self.err is not discard_output else ():
            if name in error and _ESCAPED_IN_ERRORS.search(name):
                self.report(
                    f"The real `{self.argv[0]}` may quote `{name}` differently in its error message.",
                    "If the script reads this error message, add a stub for the command.",
                )

    def report_missing_input(self, command: str) -> None:
        """Report a command that may read its input, if a real shell has not passed that input on."""
        if self.lacks_input and not self.stdin:
            self.report(
                f"`{command}` ran without the input that it inherits from the surrounding shell code.",
                "Redirect or pipe the input directly to the command, or add `</dev/null` if it needs none.",
            )

    def report(self, message: str, fix: str) -> None:
        """Report that the result of the current command may differ from that on a real host."""
        report_not_modelled(self.sim, message, fix, self.command.place)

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
