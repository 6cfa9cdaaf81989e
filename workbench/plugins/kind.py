"""The interface between a plugin kind and the rest of the workbench."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from workbench.cluster.cluster import Cluster
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.findings.rule import RuleSet
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.project.settings import SlurmConf
from workbench.slurm.declarations import PluginDeclaration
from workbench.util.text import yaml_quoted

DEFAULT_SCENARIO = "tour.scenario.yaml"
DEFAULT_SLURM_CONF = """\
# Generated for a script that has no slurm.conf.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=n[1-2] CPUs=4 RealMemory=4000
PartitionName=main Nodes=n[1-2] Default=YES
"""
UNTIL_IDLE = "until_idle: true"


def command_step(command: str, user: str = "", background: bool = False) -> str:
    """Return a generated step in YAML. It may fail, because the site's script or limits may reject it."""
    options = f", user: {user}" * bool(user) + ", background: true" * background
    return f"{{run: {yaml_quoted(command)}{options}, exit: any}}"


def first_job_id(conf: SlurmConf) -> int:
    return conf.number("FirstJobId", 1)


class PluginKind(Struct, frozen=True):
    """One kind of Lua plugin, such as hres or job_submit. Each kind's package defines one as `KIND`."""

    declaration: PluginDeclaration
    # Returns the absolute paths of the scripts that a configuration loads. It is empty for an unused kind.
    scripts: Callable[[SlurmConf, Mapping[str, bytes]], list[str]]
    plugin: Callable[[Controller, LuaEnvironment], Plugin]
    rules: RuleSet  # The finding rules that only this kind has.
    # Given a standalone script's name and source, generates a project's files, including DEFAULT_SCENARIO.
    default_project: Callable[[str, bytes], dict[str, str]]
    # Given a project's own configuration and files, generates steps that call the hooks of its script.
    default_steps: Callable[[SlurmConf, Mapping[str, bytes]], list[str]]
    enabled_by: str  # A sentence that says how to make Slurm load the script.
    # Generates files that `default_steps` uses if they have been added to the project.
    files_for_steps: Callable[[SlurmConf, Mapping[str, bytes]], dict[str, bytes]] | None = None
    # Kinds with a lower number get their generated steps first. Steps that use `first_job_id` need that.
    steps_order: int = 2

    @property
    def template(self) -> Path:
        """The project that `new` copies."""
        return Path(__file__).parent / self.declaration.kind / "template"

    def attach(self, cluster: Cluster, lua: LuaEnvironment) -> None:
        """Register the plugin with the cluster, which creates it once a configuration loads its script."""

        def create_if_configured() -> Plugin | None:
            if not self.scripts(cluster.controller.conf, cluster.machines.project_files):
                return None
            return self.plugin(cluster.controller, lua)

        cluster.register_plugin(create_if_configured)
