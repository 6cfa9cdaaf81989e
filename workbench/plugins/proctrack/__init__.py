"""proctrack/lua: scripts that keep track of a step's processes. Slurm dropped it in 19.05."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.plugins.kind import PluginKind
from workbench.plugins.proctrack.bare import bare_project
from workbench.plugins.proctrack.hooks import DECLARATION, scripts
from workbench.plugins.proctrack.rules import RULES

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost


def _plugin(cluster: Cluster, lua: LuaHost) -> Plugin:
    from workbench.plugins.proctrack.plugin import ProctrackPlugin

    return ProctrackPlugin(cluster.controller, lua)


KIND = PluginKind(DECLARATION, _plugin, scripts, bare_project, RULES)
