"""The list of releases, and the questions that code can ask about one."""

import re
from functools import cache

from msgspec import Struct

from workbench.slurm.releases.behaviours import Behaviour
from workbench.slurm.releases.names import NameSpan, varying_names

# Each release, oldest first, with the patch level that the workbench simulates.
_VERSIONS = {
    "22.05": "22.05.8",
    "23.02": "23.02.8",
    "23.11": "23.11.11",
    "24.05": "24.05.8",
    "24.11": "24.11.7",
    "25.05": "25.05.8",
    "25.11": "25.11.7",
    "26.05": "26.05.3",
    "26.11": "26.11.0",
}
_FIRST_PROTOCOL = 38  # Each release increments the major version of Slurm's network protocol.


class Release(Struct, frozen=True, order=True):
    """One release of Slurm."""

    name: str  # Such as "24.11". These names sort in the order of their dates.

    def __str__(self) -> str:
        return self.name

    @property
    def version(self) -> str:
        """The full version that the simulated commands print, such as "24.11.7"."""
        return _VERSIONS[self.name]

    @property
    def protocol_version(self) -> int:
        return (_FIRST_PROTOCOL + list(_VERSIONS).index(self.name)) << 8

    def has(self, behaviour: Behaviour) -> bool:
        return self._is_between(behaviour.value.release, behaviour.value.ended_in)

    def predates(self, behaviour: Behaviour) -> bool:
        """Return whether this release is older than the first one that has the behaviour."""
        return self.name < behaviour.value.release

    def has_name(self, table: str, name: str) -> bool:
        """Return False if other releases have the name and this one does not. `names.py` lists the tables."""
        return name not in self.missing_names(table)

    def missing_names(self, table: str) -> frozenset[str]:
        """Return the names of a table that only other releases have."""
        return _missing_names(self, table)

    def missing_slurm_names(self, kind: str) -> frozenset[str]:
        """Return the names that only other releases have in the `slurm` table of a plugin kind."""
        return _missing_names(self, "slurm", f"slurm in {kind}")

    def span(self, table: str, name: str) -> NameSpan | None:
        """Return the row that applies to this release, for a name that differs between releases."""
        spans = varying_names(table).get(name, ())
        return next((span for span in spans if self._is_between(span.added_in, span.removed_in)), None)

    def _is_between(self, first: str, end: str) -> bool:
        return first <= self.name and (not end or self.name < end)


@cache
def _missing_names(release: Release, *tables: str) -> frozenset[str]:
    return frozenset(
        name for table in tables for name in varying_names(table) if release.span(table, name) is None
    )


RELEASES = tuple(map(Release, _VERSIONS))
DEFAULT_RELEASE = Release("26.11")


class UnknownRelease(ValueError):
    """The text does not name a release that the workbench simulates."""

    def __init__(self, text: str) -> None:
        self.message = f"`{text[:80]}` is not a Slurm release that the workbench simulates."
        self.fix = f"Use one of these: {', '.join(_VERSIONS)}."
        super().__init__(f"{self.message} {self.fix}")


def parse_release(text: str) -> Release:
    """Return the release of "24.11", of a full version such as "24.11.7-1", or of "slurm 24.11.7"."""
    match = re.fullmatch(r"(?:slurm(?:-wlm)? )?(\d\d\.\d\d)(?:\.\d+(?:-\S+)?)?", text.strip(), re.IGNORECASE)
    if not match or match[1] not in _VERSIONS:
        raise UnknownRelease(text)
    return Release(match[1])
