"""What a plugin kind gives the rest of the workbench."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.findings.rule import NO_RULES, Rules
from workbench.project.settings import SlurmConf
from workbench.trace.declarations import Declaration

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.lua.host import LuaHost

BARE_SCENARIO = "tour.scenario.yaml"
BARE_SLURM_CONF = """\
# Made up for a script that has no slurm.conf.
SelectTypeParameters=CR_CPU
NodeName=n[1-2] CPUs=4 RealMemory=4000
PartitionName=main Nodes=n[1-2] Default=YES
"""


class PluginKind(Struct, frozen=True):
    """Cheap to import: the window reads these, and has no use for Lua or the cluster."""

    declaration: Declaration
    # The absolute paths of the scripts that a configuration loads; none if the kind is not in use.
    scripts: Callable[[SlurmConf, Mapping[str, bytes]], list[str]]
    # The files that make a project of a bare script, given its file name and source. One is BARE_SCENARIO.
    bare_project: Callable[[str, bytes], dict[str, str]]
    rules: Rules = NO_RULES

    @property
    def template(self) -> Path:
        """The project that `new` copies."""
        return Path(__file__).parent / self.declaration.kind / "template"

    def attach(self, cluster: Cluster, lua: LuaHost) -> None:
        """The class `PLUGIN` of the kind's `plugin.py` is imported once a configuration loads a script."""

        def make() -> Plugin | None:
            if not self.scripts(cluster.controller.conf, cluster.machines.project_files):
                return None
            module = import_module(f"{__package__}.{self.declaration.kind}.plugin")
            plugin: Plugin = module.PLUGIN(cluster.controller, lua)
            return plugin

        cluster.offer_plugin(make)
