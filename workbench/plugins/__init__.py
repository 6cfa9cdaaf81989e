"""The Lua plugins that the workbench simulates, with one package for each plugin kind."""

from workbench.plugins import burst_buffer, cli_filter, hres, job_submit, jobcomp, proctrack, switch, task
from workbench.plugins.kind import PluginKind

# slurmctld consults the plugins in this order before it starts a job.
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
