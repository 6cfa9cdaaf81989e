"""One folder for each plugin kind."""

from workbench.plugins import burst_buffer, hres
from workbench.plugins.kind import PluginKind

# In the order in which slurmctld asks them before a job starts.
KINDS: tuple[PluginKind, ...] = (
    burst_buffer.KIND,
    hres.KIND,
)
