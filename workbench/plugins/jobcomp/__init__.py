"""jobcomp/lua: scripts that receive the record of each job that ends."""

from workbench.plugins.jobcomp.default_project import default_project, default_steps
from workbench.plugins.jobcomp.hooks import DECLARATION, scripts
from workbench.plugins.jobcomp.plugin import JobcompPlugin
from workbench.plugins.jobcomp.rules import RULES
from workbench.plugins.kind import PluginKind

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=JobcompPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `JobCompType=jobcomp/lua` to slurm.conf.",
)
