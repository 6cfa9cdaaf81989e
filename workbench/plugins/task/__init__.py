"""task/lua: stacked Lua task plugins, for prototyping a C plugin. A real Slurm does not have this plugin."""

from workbench.plugins.kind import PluginKind
from workbench.plugins.task.default_project import default_project, default_steps
from workbench.plugins.task.hooks import DECLARATION, scripts
from workbench.plugins.task.plugin import TaskPlugin
from workbench.plugins.task.rules import RULES

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=TaskPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `TaskPlugin=task/lua` to slurm.conf.",
)
