"""The actions that reach a run from outside. With the same journal, a run repeats exactly."""

from typing import Annotated, Literal

from msgspec import Struct

from workbench.util.field_markers import AddedIn


class _Action(Struct, frozen=True, tag_field="action", omit_defaults=True):
    """The base class of all actions."""


class RunCommand(_Action, tag="command", frozen=True):
    """Runs a command in the console. What-ifs and faults that cancel or requeue a job use it too."""

    line: str
    user: str = "alice"


class RestartController(_Action, tag="restart", frozen=True):
    """Restarts slurmctld, after a clean shutdown or after a crash."""

    crash: bool = False


class FailNode(_Action, tag="fail-node", frozen=True):
    """Makes a node fail."""

    node: str


class SaveFile(_Action, tag="save", frozen=True):
    """Replaces a project file with an edited version."""

    file: str
    content: bytes


class HoldThread(_Action, tag="hold", frozen=True):
    """Pauses a simulated thread, or releases it."""

    thread: str
    held: bool = True


class ForceResult(_Action, tag="force-result", frozen=True):
    """Makes a hook call return the given values."""

    call: int
    results: str  # A Lua expression list.


class SlowCall(_Action, tag="slow-call", frozen=True):
    """Makes a hook call take longer."""

    call: int
    extra_us: int


class RunLua(_Action, tag="lua", frozen=True):
    """Runs a statement that was typed at the Lua prompt."""

    source: str
    frame: int = 0
    thread: str = ""  # The default is the paused thread.


class InjectCommandFault(_Action, tag="spoil-command", frozen=True):
    """Makes the next stubbed command exit with 1, or take `slowdown` times as long."""

    fails: bool = False
    slowdown: int = 1


class FileEffect(Struct, frozen=True, omit_defaults=True):
    """The new state of a path. `kind` is "file", "folder", "link" (to `content`) or "gone"."""

    path: str
    kind: str
    content: bytes = b""
    mode: int = 0o644
    owner: str = ""
    modified: int = 0  # Unix time on the simulated clock.
    group: Annotated[str, AddedIn(revision=1)] = ""  # If it is empty, it is the owner's primary group.


class ShellRequest(Struct, frozen=True, omit_defaults=True):
    """A command that a real shell passed back to the simulation, such as a sleep or a stub."""

    words: tuple[bytes, ...]
    cwd: bytes = b"/"
    env: tuple[bytes, ...] = ()  # The variables that the shell had added or changed, as NAME=VALUE.
    stdin: bytes = b""
    files: tuple[FileEffect, ...] = ()  # The files that the shell had changed by then.
    umask: Annotated[int | None, AddedIn(revision=1)] = None  # The shell's umask, if it had changed it.
    lock_file: Annotated[bytes, AddedIn(revision=1)] = b""  # For `flock FD`, the descriptor's file.
    unset: Annotated[tuple[bytes, ...], AddedIn(revision=1)] = ()  # The variables that it had removed.
    unlocked: Annotated[tuple[bytes, ...], AddedIn(revision=1)] = ()  # The files whose locks it had released.
    has_unread_input: Annotated[bool, AddedIn(revision=1)] = False  # It had input that is not in `stdin`.
    merges_output: Annotated[bool, AddedIn(revision=1)] = False  # Its two outputs went to the same place.


class ShellResult(_Action, tag="shell", frozen=True):
    """The result of a real shell, which is recorded so that a replay does not have to run it."""

    line: str
    status: int
    stdout: bytes = b""
    stderr: bytes = b""
    requests: tuple[ShellRequest, ...] = ()
    files: tuple[FileEffect, ...] = ()
    command: int = 0
    ended: Literal["exited", "killed", "limit", "no-jail"] = "exited"
    detail: str = ""  # The limit that was exceeded, why there was no jail, or which shell was missing.


Action = (
    RunCommand
    | RestartController
    | FailNode
    | SaveFile
    | HoldThread
    | ForceResult
    | SlowCall
    | RunLua
    | InjectCommandFault
    | ShellResult
)


class JournalEntry(Struct, frozen=True):
    """An action, and the exact moment at which it took effect."""

    step: int
    time_us: int
    action: Action
