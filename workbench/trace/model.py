"""A trace in memory. A live run and a file from a bug report look the same."""

from typing import Literal

from msgspec import Struct, structs

from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import Event, Journaled
from workbench.trace.journal import JournalEntry
from workbench.util.problems import Problem

TRACE_SUFFIX = ".slwtrace"
PARTIAL_SUFFIX = ".part"  # After the name of a trace whose run goes on.

# Counts the releases that added fields within one version of the file format.
REVISION = 1

LuaVersion = Literal["5.1", "5.3", "5.4"]


class Setup(Struct, frozen=True, omit_defaults=True):
    """All that a run depends on, besides its journal."""

    name: str  # The project's folder or the bare script, without the way to it.
    files: dict[str, bytes]  # By path relative to the project, which scripts see as /etc/slurm.
    scenario: str  # A key of `files`.
    seed: int = 0
    lua: LuaVersion = "5.4"
    links: dict[str, str] = {}  # Symbolic links in the project, with their targets.
    made_up: tuple[str, ...] = ()  # Keys of `files` that the workbench wrote.


class TraceHeader(Struct, frozen=True, omit_defaults=True):
    setup: Setup
    declarations: tuple[PluginDeclaration, ...]  # Of the plugin kinds in use.
    workbench: str  # Its version.
    lua_release: str  # Such as "Lua 5.4.8".
    note: str = ""
    redacted: bool = False
    settled: bool = True  # After the last step the run went on until the cluster was idle.
    revision: int = REVISION  # That of the workbench which recorded the events.

    def with_note(self, note: str) -> "TraceHeader":
        """A command's arguments need not be UTF-8, as a trace's text must."""
        return structs.replace(self, note=note.encode(errors="replace").decode())


class Trace(Struct):
    header: TraceHeader
    events: list[Event] = []
    findings: list[Problem] = []

    def journal(self) -> list[JournalEntry]:
        return [JournalEntry(e.step, e.time_us, e.action) for e in self.events if isinstance(e, Journaled)]
