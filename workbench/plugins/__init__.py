"""One folder for each plugin kind."""

from workbench.plugins import hres
from workbench.plugins.kind import PluginKind

# In the order in which slurmctld asks them before a job starts.
KINDS: tuple[PluginKind, ...] = (hres.KIND,)
