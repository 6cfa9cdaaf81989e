"""switch/lua: scripts that set a job's network up and tear it down."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.plugins.kind import PluginKind
from workbench.plugins.switch.bare import bare_project
from workbench.plugins.switch.hooks import DECLARATION, scripts
from workbench.plugins.switch.rules import RULES

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost


def _plugin(cluster: Cluster, lua: LuaHost) -> Plugin:
    from workbench.plugins.switch.plugin import SwitchPlugin

    return SwitchPlugin(cluster.controller, lua)


KIND = PluginKind(DECLARATION, _plugin, scripts, bare_project, RULES)
