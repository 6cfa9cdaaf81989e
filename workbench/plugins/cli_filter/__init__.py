"""cli_filter/lua: defaults and checks inside sbatch, salloc and srun."""

from collections.abc import Mapping

from workbench.plugins.cli_filter.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    if not {"lua", DECLARATION.title} & conf.options("CliFilterPlugins").keys():
        return []
    return [conf.options("CliFilterParameters").get("cli_filter_lua_path") or SCRIPT_PATH]


KIND = PluginKind(DECLARATION, scripts)
