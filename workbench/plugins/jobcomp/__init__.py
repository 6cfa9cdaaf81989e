"""jobcomp/lua: a record of each job that ends."""

from collections.abc import Mapping

from workbench.plugins.jobcomp.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.names_lua("JobCompType") else []


KIND = PluginKind(DECLARATION, scripts)
