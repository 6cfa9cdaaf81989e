"""job_submit/lua: scripts that apply a site's policy to each job submission and update, in slurmctld."""

from workbench.plugins.job_submit.default_project import default_project, default_steps
from workbench.plugins.job_submit.hooks import DECLARATION, scripts
from workbench.plugins.job_submit.plugin import JobSubmitPlugin
from workbench.plugins.job_submit.rules import RULES
from workbench.plugins.kind import PluginKind

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=JobSubmitPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `JobSubmitPlugins=lua` to slurm.conf.",
    steps_order=1,
)
