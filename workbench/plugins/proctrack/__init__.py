"""proctrack/lua: scripts that keep track of a step's processes. Slurm dropped it in 19.05."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.proctrack.hooks import DECLARATION, scripts

KIND = PluginKind(DECLARATION, scripts)
