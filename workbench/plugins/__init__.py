"""One folder for each plugin kind."""

from workbench.plugins import burst_buffer, cli_filter, hres, job_submit, jobcomp, proctrack, switch, task
from workbench.plugins.kind import PluginKind

# In the order in which slurmctld asks them before a job starts.
KINDS: tuple[PluginKind, ...] = (
    burst_buffer.KIND,
    hres.KIND,
    switch.KIND,
    proctrack.KIND,
    task.KIND,
    job_submit.KIND,
    cli_filter.KIND,
    jobcomp.KIND,
)
