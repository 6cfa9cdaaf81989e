"""The versions before and after an upgrade, and the single changes that lead from one to the other."""

from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from workbench.slurm.releases import RELEASES, Behaviour, Release
from workbench.trace.model import LuaVersion


class Versions(Struct, frozen=True):
    """A Slurm release, and the Lua version that it is built with."""

    slurm: str
    lua: LuaVersion

    @property
    def release(self) -> Release:
        return Release(self.slurm)

    def __str__(self) -> str:
        return f"Slurm {self.slurm} with Lua {self.lua}"


class VersionStep(NamedTuple):
    """A change of the Slurm release, usually to the next or previous one, or of the Lua version."""

    old: Versions
    new: Versions

    @property
    def changes_lua(self) -> bool:
        return self.old.lua != self.new.lua

    @property
    def changed_in(self) -> str:
        """The version that made the change. In a downgrade, that is the version that is left."""
        if self.changes_lua:
            return f"Lua {max(self.old.lua, self.new.lua)}"
        return f"Slurm {max(self.old.release, self.new.release)}"

    @property
    def heading(self) -> str:
        if self.changes_lua:
            return f"Changed between Lua {self.old.lua} and Lua {self.new.lua}."
        return f"Changed in {self.changed_in}."

    def crosses(self, behaviour: Behaviour) -> bool:
        return self.old.release.has(behaviour) != self.new.release.has(behaviour)

    def describe(self, behaviour: Behaviour) -> str:
        """Return what Slurm does before this step, and what it does after it."""
        change = behaviour.value
        old, new = (change.after if side.release.has(behaviour) else change.before for side in self)
        return f"Until now: {old} Afterwards: {new}"


class Upgrade(NamedTuple):
    """The whole change of versions. It can also be a downgrade."""

    old: Versions
    new: Versions

    @property
    def steps(self) -> list[VersionStep]:
        """One step for each release on the way, and then one for the Lua version if it changes."""
        first, last = (RELEASES.index(side.release) for side in self)
        direction = 1 if first <= last else -1
        way = [Versions(RELEASES[n].name, self.old.lua) for n in range(first, last + direction, direction)]
        return [VersionStep(*pair) for pair in pairwise(dict.fromkeys([*way, self.new]))]

    def step_of(self, behaviour: Behaviour) -> VersionStep | None:
        """Return the step that changes a behaviour, or None if it is the same at both ends."""
        if self.old.release.has(behaviour) == self.new.release.has(behaviour):
            return None
        return next(step for step in self.steps if step.crosses(behaviour))

    def step_of_name(self, table: str, name: str) -> VersionStep | None:
        """Return the last step that adds or removes a name, or None if it is the same at both ends."""

        def differs(old: Versions, new: Versions) -> bool:
            return old.release.has_name(table, name) != new.release.has_name(table, name)

        return next(step for step in reversed(self.steps) if differs(*step)) if differs(*self) else None

    @property
    def lua_step(self) -> VersionStep | None:
        return self.steps[-1] if self.old.lua != self.new.lua else None
