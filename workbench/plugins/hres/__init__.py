"""hres/lua: scripts behind hierarchical resources."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from workbench.plugins.hres.bare import bare_project
from workbench.plugins.hres.hooks import DECLARATION
from workbench.plugins.hres.rules import RULES
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost


def _plugin(cluster: Cluster, lua: LuaHost) -> Plugin:
    from workbench.plugins.hres.plugin import HresPlugin

    return HresPlugin(cluster.controller, lua)


def _scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    from workbench.project.resources import read_resources

    paths = (
        resource.plugin.config.get("path") for resource in read_resources(files, conf) if resource.plugin
    )
    return list(dict.fromkeys(filter(None, paths)))


KIND = PluginKind(DECLARATION, _plugin, _scripts, bare_project, RULES)
