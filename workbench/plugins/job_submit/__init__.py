"""job_submit/lua: a site's policy on each submission and update, in the controller."""

from collections.abc import Mapping

from workbench.plugins.job_submit.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.job_submit.rules import RULES
from workbench.plugins.kind import PluginKind
from workbench.plugins.submissions import everyday_project
from workbench.project.settings import SlurmConf


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if {"lua", DECLARATION.title} & conf.options("JobSubmitPlugins").keys() else []


def _bare_project(script: str, source: bytes) -> dict[str, str]:
    return everyday_project("JobSubmitPlugins=lua", source)


KIND = PluginKind(DECLARATION, scripts, _bare_project, RULES)
