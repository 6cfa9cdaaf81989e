"""The names in a plugin kind's `slurm` table."""

from workbench.trace.codes import codes_by_name
from workbench.trace.declarations import Declaration, Field


def slurm_fields(declaration: Declaration) -> dict[str, Field]:
    names = (
        "NO_VAL NO_VAL16 NO_VAL64 NO_VAL8 INFINITE SUCCESS ERROR FAILURE log log_info log_error log_debug "
        "log_user to_json"
    )
    return {n: Field(n, "number") for n in [*names.split(), *codes_by_name()]} | {
        f.name: f for f in declaration.slurm_adds
    }
