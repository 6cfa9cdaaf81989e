"""Everything that reaches a run from outside. With the same journal a run repeats exactly."""

from typing import Literal

from msgspec import Struct


class _Action(Struct, frozen=True, tag_field="action", omit_defaults=True):
    pass


class RunCommand(_Action, tag="command", frozen=True):
    """A console line. Cancelling or requeuing a job as a what-if or a fault is one too."""

    line: str
    user: str = "alice"


class RestartController(_Action, tag="restart", frozen=True):
    crash: bool = False


class FailNode(_Action, tag="fail-node", frozen=True):
    node: str


class SaveFile(_Action, tag="save", frozen=True):
    file: str
    content: bytes


class HoldThread(_Action, tag="hold", frozen=True):
    thread: str
    held: bool = True


class ForceResult(_Action, tag="force-result", frozen=True):
    call: int
    results: str  # A Lua expression list.


class SlowCall(_Action, tag="slow-call", frozen=True):
    call: int
    extra_us: int


class RunLua(_Action, tag="lua", frozen=True):
    """A statement typed at the Lua prompt."""

    source: str
    frame: int = 0
    thread: str = ""  # By default the one that is paused.


class InjectCommandFault(_Action, tag="spoil-command", frozen=True):
    """The next stubbed command exits with 1, or takes `slowdown` times as long."""

    fails: bool = False
    slowdown: int = 1


class FileEffect(Struct, frozen=True, omit_defaults=True):
    """What a path became: "file", "folder", "link" (to `content`) or "gone"."""

    path: str
    kind: str
    content: bytes = b""
    mode: int = 0o644
    owner: str = ""
    modified: int = 0  # Unix time on the cluster's clock.


class ShellRequest(Struct, frozen=True, omit_defaults=True):
    """A command that a real shell left to the simulation, such as a sleep or a stub."""

    words: tuple[bytes, ...]
    cwd: bytes = b"/"
    env: tuple[bytes, ...] = ()  # What the shell had added or changed, as NAME=VALUE.
    stdin: bytes = b""
    files: tuple[FileEffect, ...] = ()  # What it had changed by then.


class ShellResult(_Action, tag="shell", frozen=True):
    """What a real shell answered, so that a replay needs none."""

    line: str
    status: int
    stdout: bytes = b""
    stderr: bytes = b""
    requests: tuple[ShellRequest, ...] = ()
    files: tuple[FileEffect, ...] = ()
    command: int = 0
    ended: Literal["exited", "killed", "limit", "no-jail"] = "exited"
    detail: str = ""  # Which limit, or why there was no jail.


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
    step: int
    time_us: int
    action: Action
