"""job_submit/lua: a site's policy on each submission and update, in the controller."""

from collections.abc import Mapping

from workbench.plugins.job_submit.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.kind import PluginKind
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if {"lua", DECLARATION.title} & conf.options("JobSubmitPlugins").keys() else []


KIND = PluginKind(DECLARATION, scripts)
