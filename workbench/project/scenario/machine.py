"""The `stubs` and `machine` keys of a scenario, which describe the simulated hosts."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

AbsolutePath = Annotated[str, Meta(pattern="^/")]
Positive = Annotated[int, Meta(gt=0)]


class StubReply(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One result of a stubbed (mocked) command."""

    stdout: Annotated[str, Meta(description="The command's output.")] = ""
    stderr: Annotated[str, Meta(description="The command's error output.")] = ""
    exit: Annotated[int, Meta(ge=0, le=255, description="The command's exit status.")] = 0
    takes: Annotated[float, Meta(ge=0, le=1e9, description="The duration in simulated seconds.")] = 0


class CommandStub(StubReply, frozen=True, kw_only=True):
    """A stub (mock) for every command that matches the regular expression `match`."""

    match: Annotated[str, Meta(description="A regular expression to search for in the command.")]
    replies: Annotated[
        tuple[StubReply, ...], Meta(description="The replies to successive commands. The last one repeats.")
    ] = ()
    lua: Annotated[str, Meta(description="A Lua file whose returned function computes the reply.")] = ""

    def __post_init__(self) -> None:
        try:
            re.compile(self.match)
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"`match` is not a valid regular expression: {error}") from None
        fixed = bool(self.stdout or self.stderr or self.exit or self.takes)
        if fixed + bool(self.replies) + bool(self.lua) > 1:
            raise ValueError(
                "A stub can have only one of `replies`, `lua` and a fixed reply (`stdout`, `stderr`, "
                "`exit`, `takes`)"
            )


class SeededFile(Struct, frozen=True, forbid_unknown_fields=True):
    """A stub file with a specific owner, group or mode."""

    text: Annotated[str | None, Meta(description="Without it, an existing file keeps its content.")] = None
    owner: Annotated[str, Meta(description="The default is the owner of the folder that contains it.")] = ""
    group: Annotated[str, Meta(description="The default is the owner's primary group.")] = ""
    mode: (
        Annotated[str, Meta(pattern="^[0-7]{3,4}$", description="Permissions in octal, in quotes.")] | None
    ) = None


class Stubs(Struct, frozen=True, forbid_unknown_fields=True):
    """Stubs (mocks) for the commands, Lua modules and files that exist only at your site."""

    commands: Annotated[tuple[CommandStub, ...], Meta(description="The first matching stub is used.")] = ()
    modules: Annotated[
        dict[str, str], Meta(description="The project file that `require` loads for each module.")
    ] = {}
    files: Annotated[
        dict[AbsolutePath, str | SeededFile],
        Meta(description="Files that exist on every host. A path that ends in / is a folder."),
    ] = {}

    def project_files(self) -> list[str]:
        """Return the project files that these stubs refer to."""
        return [*self.modules.values(), *(stub.lua for stub in self.commands if stub.lua)]


class ScriptLimits(Struct, frozen=True, forbid_unknown_fields=True):
    """Limits on the resources that a script may use. A call that exceeds one is ended."""

    lines: Annotated[
        Positive,
        Meta(description="The number of Lua lines that one call may run. This detects infinite loops."),
    ] = 10_000_000
    memory_mb: Annotated[
        int,
        Meta(gt=0, le=2048, description="The memory that each Lua state or shell process may use, in MiB."),
    ] = 256
    output_mb: Annotated[
        int, Meta(gt=0, le=256, description="The output that one hook call or command may write, in MiB.")
    ] = 8
    files_mb: Annotated[
        int, Meta(gt=0, le=1024, description="The data that may be written to files on each host, in MiB.")
    ] = 64
    files: Annotated[
        int,
        Meta(
            gt=0, le=200_000, description="The number of files and folders that may be created on each host."
        ),
    ] = 20_000
    real_seconds: Annotated[
        int,
        Meta(
            gt=0,
            le=600,
            description="The real seconds that one shell command or 2,000 Lua lines may take.",
        ),
    ] = 5


class MachineSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How the simulated hosts are set up."""

    mounts: Annotated[
        dict[AbsolutePath, str],
        Meta(description="Maps a host path to a project file or folder. Use . for the whole project."),
    ] = {}
    shared: Annotated[tuple[AbsolutePath, ...], Meta(description="Folders that all hosts share.")] = ()
    environment: Annotated[dict[str, str], Meta(description="Environment variables for all scripts.")] = {}
    shell: Annotated[bool, Meta(description="Whether commands may run in a real, sandboxed shell.")] = True
    limits: ScriptLimits = ScriptLimits()
    sh: Annotated[
        Literal["dash", "bash"],
        Meta(description="The shell that /bin/sh is: dash on Debian and Ubuntu, bash on RHEL and SUSE."),
    ] = "dash"
