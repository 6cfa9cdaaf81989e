"""The environment that sbatch and srun pass to a job."""

from typing import Any

from workbench.cluster.model.environment import component_variables
from workbench.commands.invocation import CommandInvocation
from workbench.commands.submit.input_variables import slurm_variable
from workbench.slurm.releases import Behaviour, Release
from workbench.util.text import split_commas

# sbatch passes each of these options in a variable with the option's name, such as SLURM_CPUS_PER_TASK.
_OPTIONS_AS_VARIABLES = (
    "cpus-per-gpu", "cpus-per-task", "gpu-freq", "gpus", "gpus-per-node", "gpus-per-socket", "hint",
    "mem-per-gpu", "ntasks", "ntasks-per-core", "ntasks-per-gpu", "ntasks-per-node", "ntasks-per-socket",
    "ntasks-per-tres", "threads-per-core", "tres-bind",
)  # fmt: skip


def exported_environment(environment: dict[str, str], export: str | None) -> dict[str, str]:
    """Return the variables that --export passes to the job. SLURM_* variables are always passed."""
    items = split_commas("ALL" if export is None else export)
    export_all = any(item.upper() == "ALL" for item in items)
    kept = {
        name: value
        for name, value in environment.items()
        if export_all or name in items or name.startswith("SLURM_")
    }
    return kept | {name: value for name, equals, value in (item.partition("=") for item in items) if equals}


def batch_environment(
    command: CommandInvocation, values: dict[str, Any], job_name: str | None
) -> dict[str, str]:
    """Return `job_desc.environment`: the exported variables, and sbatch's own except `option_variables`."""
    export = values.get("export")
    environment = exported_environment(command.environment, export)
    if export is None:
        environment.pop("SLURM_JWT", None)
    mode = "ALL" if export is None else export.upper()
    if mode != "ALL":
        environment.setdefault("SLURM_EXPORT_ENV", values["export"])
    added = {
        "SLURM_GET_USER_ENV": 1 if "get-user-env" in values or mode not in ("ALL", "NIL") else None,
        "SLURM_JOB_NAME": None if command.release.has(Behaviour.ENVIRONMENT_LACKS_JOB_NAME) else job_name,
        "SLURM_JOB_DEPENDENCY": values.get("dependency"),
    }
    return environment | _as_variables(added) | submission_variables(command)


def allocation_variables(command: CommandInvocation, values: dict[str, Any]) -> dict[str, str]:
    """Return the variables that salloc sets for its command, except `option_variables`."""
    added = {"SLURM_NETWORK": values.get("network"), "SLURM_OVERCOMMIT": values.get("overcommit")}
    return _as_variables(added) | submission_variables(command)


def submission_variables(command: CommandInvocation) -> dict[str, str]:
    return {"SLURM_SUBMIT_DIR": command.process.cwd, "SLURM_SUBMIT_HOST": command.process.host}


def option_variables(components: list[dict[str, Any]], release: Release) -> dict[str, str]:
    """Return the variables that pass options to the job. `components` has the option values of each one."""
    if len(components) == 1:
        return _variables_of(components[0], release)
    each = (
        component_variables(_variables_of(values, release), offset)
        for offset, values in enumerate(components)
    )
    return {name: value for variables in each for name, value in variables.items()}


def _variables_of(values: dict[str, Any], release: Release) -> dict[str, str]:
    per_task = "tres-per-task" if release.has(Behaviour.ENVIRONMENT_LACKS_GPUS_PER_TASK) else "gpus-per-task"
    method, _, plane_size = values.get("distribution", "").partition("=")
    return _as_variables(
        {
            "SLURM_NPROCS": values.get("ntasks"),
            "SLURM_DISTRIBUTION": method or None,
            "SLURM_DIST_PLANESIZE": plane_size or None,
            **{slurm_variable(name): values.get(name) for name in (*_OPTIONS_AS_VARIABLES, per_task)},
        }
    )


def _as_variables(values: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}
