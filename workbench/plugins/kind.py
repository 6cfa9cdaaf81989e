"""What a plugin kind gives the rest of the workbench."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.project.settings import SlurmConf
from workbench.trace.declarations import Declaration

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.cluster.plugin import Plugin
    from workbench.findings.rule import Rules
    from workbench.lua.host import LuaHost

BARE_SCENARIO = "tour.scenario.yaml"
BARE_SLURM_CONF = """\
# Made up for a script that has no slurm.conf.
SelectTypeParameters=CR_CPU
NodeName=n[1-2] CPUs=4 RealMemory=4000
PartitionName=main Nodes=n[1-2] Default=YES
"""


class PluginKind(Struct, frozen=True):
    """Cheap to import, as every command does so. The rest of a kind's folder is imported on first use."""

    declaration: Declaration
    # The absolute paths of the scripts that a configuration loads; none if the kind is not in use.
    scripts: Callable[[SlurmConf, Mapping[str, bytes]], list[str]]

    def bare_project(self, script: str, source: bytes) -> dict[str, str]:
        """The files that make a project of a bare script, given its file name. One is BARE_SCENARIO."""
        files: dict[str, str] = self._module("bare").bare_project(script, source)
        return files

    @property
    def rules(self) -> Rules:
        rules: Rules = self._module("rules").RULES
        return rules

    @property
    def template(self) -> Path:
        """The project that `new` copies."""
        return Path(__file__).parent / self.declaration.kind / "template"

    def attach(self, cluster: Cluster, lua: LuaHost) -> None:
        """The plugin is made once a configuration loads a script of this kind."""

        def make() -> Plugin | None:
            if not self.scripts(cluster.controller.conf, cluster.machines.project_files):
                return None
            plugin: Plugin = self._module("plugin").PLUGIN(cluster.controller, lua)
            return plugin

        cluster.offer_plugin(make)

    def _module(self, name: str) -> ModuleType:
        return import_module(f"{__package__}.{self.declaration.kind}.{name}")
