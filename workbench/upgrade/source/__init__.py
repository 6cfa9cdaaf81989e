"""Reads a script for the lines that depend on something that an upgrade changes."""

from workbench.upgrade.source import behaviours, gres, lua, names
from workbench.upgrade.source.dependency import Dependency, ScriptPair

__all__ = ["Dependency", "ScriptPair", "find_dependencies"]


def find_dependencies(script: ScriptPair) -> list[Dependency]:
    modules = (names, gres, behaviours, lua)
    return list(dict.fromkeys(found for module in modules for found in module.dependencies(script)))
