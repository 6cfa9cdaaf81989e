"""The declaration of the only jobcomp/lua hook."""

from collections.abc import Mapping

from workbench.plugins.common.job_fields import record_fields
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

LOG_RECORD = Hook(
    "slurm_jobcomp_log_record",
    (Field("job_rec", "table", "The job.", record_fields(["admin_comment"]), "record", proxy=True),),
    "Called when a job ends or is requeued, before its epilogs run. It is also called for a job that never "
    "started.",
    runs_in="slurmctld, as SlurmUser",
    state="controller",
    family="end",
    on_failure="Slurm ignores the failure.",
    on_error="Slurm logs the error and continues, so this job's record is lost.",
    on_non_numeric="Slurm logs a message about it for each job, and continues.",
    source="jobcomp_lua.c",
    evidence="recorded",
)
DECLARATION = PluginDeclaration("jobcomp", "jobcomp/lua", "jobcomp.lua", (LOG_RECORD,))
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("JobCompType") else []
