"""switch/lua: scripts that set up and tear down a job's network."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.switch.default_project import default_project, default_steps
from workbench.plugins.switch.hooks import DECLARATION, scripts
from workbench.plugins.switch.plugin import SwitchPlugin
from workbench.plugins.switch.rules import RULES

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=SwitchPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `SwitchType=switch/lua` to slurm.conf.",
)
