"""burst_buffer/lua: scripts that stage data in before a job, and out after it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from workbench.plugins.burst_buffer.bare import bare_project
from workbench.plugins.burst_buffer.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.burst_buffer.rules import RULES
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost


def _plugin(cluster: Cluster, lua: LuaHost) -> Plugin:
    from workbench.plugins.burst_buffer.plugin import BurstBufferPlugin

    return BurstBufferPlugin(cluster.controller, lua)


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.names_lua("BurstBufferType") else []


KIND = PluginKind(DECLARATION, _plugin, scripts, bare_project, RULES)
