"""cli_filter/lua: defaults and checks inside sbatch, salloc and srun."""

from collections.abc import Mapping

from workbench.plugins.cli_filter.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.cli_filter.rules import RULES
from workbench.plugins.kind import PluginKind
from workbench.plugins.submissions import everyday_project
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    if not {"lua", DECLARATION.title} & conf.options("CliFilterPlugins").keys():
        return []
    return [conf.options("CliFilterParameters").get("cli_filter_lua_path") or SCRIPT_PATH]


def _bare_project(script: str, source: bytes) -> dict[str, str]:
    return everyday_project("CliFilterPlugins=lua", source)


KIND = PluginKind(DECLARATION, scripts, _bare_project, RULES)
