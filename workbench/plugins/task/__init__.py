"""A stack of Lua task plugins, for prototyping one in C. Slurm has no such binding."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.plugins.kind import PluginKind
from workbench.plugins.task.bare import bare_project
from workbench.plugins.task.hooks import DECLARATION, scripts
from workbench.plugins.task.rules import RULES

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost


def _plugin(cluster: Cluster, lua: LuaHost) -> Plugin:
    from workbench.plugins.task.plugin import TaskPlugin

    return TaskPlugin(cluster.controller, lua)


KIND = PluginKind(DECLARATION, _plugin, scripts, bare_project, RULES)
