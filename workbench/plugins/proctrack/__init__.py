"""proctrack/lua: scripts that track a step's processes. Slurm removed this plugin in 19.05."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.proctrack.default_project import default_project, default_steps
from workbench.plugins.proctrack.hooks import DECLARATION, scripts
from workbench.plugins.proctrack.plugin import ProctrackPlugin
from workbench.plugins.proctrack.rules import RULES

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=ProctrackPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `ProctrackType=proctrack/lua` to slurm.conf.",
    steps_order=0,
)
