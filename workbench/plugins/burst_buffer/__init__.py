"""burst_buffer/lua: scripts that stage data in before a job starts, and stage it out after the job ends."""

from workbench.plugins.burst_buffer.default_project import default_project, default_steps
from workbench.plugins.burst_buffer.hooks import DECLARATION, scripts
from workbench.plugins.burst_buffer.plugin import BurstBufferPlugin
from workbench.plugins.burst_buffer.rules import RULES
from workbench.plugins.kind import PluginKind

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=BurstBufferPlugin,
    rules=RULES,
    default_project=default_project,
    default_steps=default_steps,
    enabled_by="Add `BurstBufferType=burst_buffer/lua` to slurm.conf.",
)
