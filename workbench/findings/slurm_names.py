"""The names in a plugin kind's `slurm` table."""

from workbench.lua import slurm_table
from workbench.trace.declarations import Field, PluginDeclaration


def slurm_fields(declaration: PluginDeclaration) -> dict[str, Field]:
    return {field.name: field for field in slurm_table.fields(declaration)}
