"""A scenario's `stubs` and `machine` keys: what scripts find on the simulated hosts."""

import re
from typing import Annotated

from msgspec import Meta, Struct

AbsolutePath = Annotated[str, Meta(pattern="^/")]
Positive = Annotated[int, Meta(gt=0)]


class StubReply(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One answer of a stubbed command."""

    stdout: str = ""
    stderr: str = ""
    exit: Annotated[int, Meta(ge=0, le=255)] = 0
    takes: Annotated[float, Meta(ge=0, le=1e9, description="Cluster seconds.")] = 0


class CommandStub(StubReply, frozen=True, kw_only=True):
    """Answers each command in which `match` is found."""

    match: Annotated[str, Meta(description="A regular expression, searched in the command.")]
    replies: Annotated[tuple[StubReply, ...], Meta(description="Given in turn; the last one repeats.")] = ()
    lua: Annotated[str, Meta(description="A project file that returns the function which answers.")] = ""

    def __post_init__(self) -> None:
        try:
            re.compile(self.match)
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"`match` is not a regular expression: {error}") from None
        fixed = bool(self.stdout or self.stderr or self.exit or self.takes)
        if fixed + bool(self.replies) + bool(self.lua) > 1:
            raise ValueError("A stub has only one of: `replies`, `lua`, or a reply of its own")


class SeededFile(Struct, frozen=True, forbid_unknown_fields=True):
    """A file whose owner or mode matters."""

    text: str = ""
    owner: str = "root"
    mode: Annotated[str, Meta(pattern="^[0-7]{3,4}$", description="Octal digits, in quotes.")] | None = None


class Stubs(Struct, frozen=True, forbid_unknown_fields=True):
    """Stand-ins for what a site has and the workbench lacks."""

    commands: Annotated[tuple[CommandStub, ...], Meta(description="The first match wins.")] = ()
    modules: Annotated[dict[str, str], Meta(description="The project file that `require` loads.")] = {}
    files: Annotated[
        dict[AbsolutePath, str | SeededFile],
        Meta(description="Present on every host. A path that ends in / is a folder."),
    ] = {}

    def project_files(self) -> list[str]:
        """The project files that these stubs name."""
        return [*self.modules.values(), *(stub.lua for stub in self.commands if stub.lua)]


class ScriptLimits(Struct, frozen=True, forbid_unknown_fields=True):
    """What a script may use before its call is ended."""

    lines: Annotated[Positive, Meta(description="Lua lines in one call, before it counts as spinning.")] = (
        10_000_000
    )
    memory_mb: Annotated[int, Meta(gt=0, le=2048, description="Of one Lua state or shell process.")] = 256
    output_mb: Annotated[int, Meta(gt=0, le=256, description="Of one call or command.")] = 8
    files_mb: Annotated[int, Meta(gt=0, le=1024, description="Written on one host.")] = 64
    files: Annotated[int, Meta(gt=0, le=200_000, description="Files and folders made on one host.")] = 20_000
    real_seconds: Annotated[
        int, Meta(gt=0, le=600, description="Real time of one shell command, or of 2,000 Lua lines.")
    ] = 5


class MachineSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How the simulated hosts are set up."""

    mounts: Annotated[
        dict[AbsolutePath, str], Meta(description="Further places for a project folder or file; . is all.")
    ] = {}
    shared: Annotated[tuple[AbsolutePath, ...], Meta(description="Folders that all hosts share.")] = ()
    environment: Annotated[dict[str, str], Meta(description="Variables that every script sees.")] = {}
    shell: Annotated[bool, Meta(description="Whether a real sh in a jail may answer commands.")] = True
    limits: ScriptLimits = ScriptLimits()
