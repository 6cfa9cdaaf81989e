"""hres/lua: scripts that manage hierarchical resources."""

from workbench.plugins.hres.default_project import default_project
from workbench.plugins.hres.hooks import DECLARATION, scripts
from workbench.plugins.hres.plugin import HresPlugin
from workbench.plugins.hres.rules import RULES
from workbench.plugins.kind import PluginKind

KIND = PluginKind(DECLARATION, scripts, plugin=HresPlugin, rules=RULES, default_project=default_project)
