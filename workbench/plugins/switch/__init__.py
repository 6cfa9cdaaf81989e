"""switch/lua: scripts that set a job's network up and tear it down."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.switch.hooks import DECLARATION, scripts

KIND = PluginKind(DECLARATION, scripts)
