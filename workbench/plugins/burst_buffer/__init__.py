"""burst_buffer/lua: scripts that stage data in before a job, and out after it."""

from collections.abc import Mapping

from workbench.plugins.burst_buffer.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.names_lua("BurstBufferType") else []


KIND = PluginKind(DECLARATION, scripts)
