"""Reads a script for the lines that depend on something that an upgrade changes."""

from workbench.upgrade.source import behaviours, gres, lua, names
from workbench.upgrade.source.dependency import ScriptPair, VersionDependency

__all__ = ["ScriptPair", "VersionDependency", "find_dependencies"]


def find_dependencies(script: ScriptPair) -> list[VersionDependency]:
    modules = (names, gres, behaviours, lua)
    return list(dict.fromkeys(found for module in modules for found in module.dependencies(script)))
