"""The names in a plugin kind's `slurm` table."""

from workbench.trace.declarations import Declaration, Field


def slurm_fields(declaration: Declaration) -> dict[str, Field]:
    from workbench.lua import slurm_table  # Late: it brings the whole Lua host with it.

    return {field.name: field for field in slurm_table.fields(declaration)}
