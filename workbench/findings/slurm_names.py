"""The names in a plugin kind's `slurm` table."""

from workbench.lua.slurm_api import slurm_table
from workbench.slurm.declarations import Field, PluginDeclaration


def slurm_fields(declaration: PluginDeclaration) -> dict[str, Field]:
    return {field.name: field for field in slurm_table.fields(declaration)}
