"""A stack of Lua task plugins, for prototyping one in C. Slurm has no such binding."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.task.hooks import DECLARATION, scripts

KIND = PluginKind(DECLARATION, scripts)
