"""cli_filter/lua: scripts that set defaults and check options inside sbatch, salloc and srun."""

from workbench.plugins.cli_filter.default_project import default_project, default_steps
from workbench.plugins.cli_filter.hooks import DECLARATION, scripts
from workbench.plugins.cli_filter.plugin import CliFilterPlugin
from workbench.plugins.cli_filter.rules import RULES
from workbench.plugins.kind import PluginKind

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=CliFilterPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `CliFilterPlugins=lua` to slurm.conf.",
    steps_order=1,
)
