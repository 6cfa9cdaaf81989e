"""The messages between the window and the impact server."""

from msgspec import Struct

from workbench.impact.results import JobImpact
from workbench.trace.model import LuaVersion


class ImpactRequest(Struct, frozen=True, tag=True):
    """Asks to compare a project's script with another. The paths are in the file system's encoding."""

    project: bytes
    script: bytes
    slurm: str | None = None
    lua: LuaVersion | None = None


class ImpactProgress(Struct, frozen=True, tag=True):
    """The number of requests that have been compared."""

    done: int
    total: int


class ImpactFinished(Struct, frozen=True, tag=True):
    """The results for all jobs."""

    jobs: list[JobImpact]
