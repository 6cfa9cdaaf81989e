"""A stack of Lua task plugins, for prototyping one in C. Slurm has no such binding."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.task.default_project import default_project
from workbench.plugins.task.hooks import DECLARATION, scripts
from workbench.plugins.task.plugin import TaskPlugin
from workbench.plugins.task.rules import RULES

KIND = PluginKind(DECLARATION, scripts, plugin=TaskPlugin, rules=RULES, default_project=default_project)
