"""A trace in memory. Live runs and trace files use the same types."""

from typing import Literal

from msgspec import Struct, field, structs

from workbench.slurm.declarations import PluginDeclaration
from workbench.slurm.releases import Release
from workbench.trace.events import Event, Journaled
from workbench.trace.journal import JournalEntry
from workbench.util.problems import Problem

TRACE_SUFFIX = ".slwtrace"
PARTIAL_SUFFIX = ".part"  # Appended to a trace's file name while its run is in progress.

# Raise this when a release adds optional fields. The version of the file format then stays the same.
REVISION = 1

LuaVersion = Literal["5.1", "5.3", "5.4"]


class Setup(Struct, frozen=True, omit_defaults=True):
    """Everything that a run depends on, except for its journal."""

    name: str  # The name of the project's folder or of the standalone script, without its path.
    files: dict[str, bytes]  # By path relative to the project, which scripts see as /etc/slurm.
    scenario: str  # The scenario's path, which is a key of `files`.
    seed: int = 0
    lua: LuaVersion = "5.4"
    links: dict[str, str] = {}  # Symbolic links in the project, with their targets.
    # The keys of `files` that the workbench generated because the project did not have them.
    generated_files: tuple[str, ...] = field(default=(), name="made_up")
    slurm: str = "26.11"  # The release of Slurm. This default is part of the file format, and never changes.
    slurm_chosen: bool = False  # The user, the scenario or the project selected the release.
    # The scenario has only `always` rules. It gets steps for every hook, unless a rule reads `jobs`.
    # In older traces this is false, and such a scenario gets only simple jobs.
    steps_for_all_hooks: bool = False
    replaced_conf: str = ""  # The project's incomplete slurm.conf, if a generated one is used instead.

    @property
    def release(self) -> Release:
        return Release(self.slurm)


class TraceHeader(Struct, frozen=True, omit_defaults=True):
    """The setup of a run, and the versions that recorded it."""

    setup: Setup
    declarations: tuple[PluginDeclaration, ...]  # The declarations of the plugin kinds in use.
    workbench: str  # The workbench's version.
    lua_release: str  # Such as "Lua 5.4.8".
    note: str = ""
    redacted: bool = False
    settled: bool = True  # Whether the run waits for the cluster to become idle after the last step.
    revision: int = REVISION  # The `REVISION` of the workbench that recorded the events.

    def with_note(self, note: str) -> "TraceHeader":
        """Return a copy with a note. Invalid UTF-8, which a command-line argument may have, is replaced."""
        return structs.replace(self, note=note.encode(errors="replace").decode())


class Trace(Struct):
    """A whole run: its header, its events and its findings."""

    header: TraceHeader
    events: list[Event] = []
    findings: list[Problem] = []

    def journal(self) -> list[JournalEntry]:
        return [JournalEntry(e.step, e.time_us, e.action) for e in self.events if isinstance(e, Journaled)]
