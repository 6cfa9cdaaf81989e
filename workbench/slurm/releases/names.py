"""The names that some releases lack, from resources/slurm/release-names.tsv.

A name that is not in that file exists in every release. Its tables are:

- `plugin`: the plugin kinds.
- `hook`: the functions that Slurm calls.
- The name of a hook: its parameters.
- `job_desc`, `job_rec`, `part_list`, `job_info`: the fields of the hook parameter with that name.
- `options`: the options of salloc, sbatch and srun. The value lists the commands that have the option.
- `option in other commands`: what cli_filter reads in a command that lacks the option. Empty means nil.
- `show job`: the keys that `scontrol show job` prints.
- `global`: the global variables that Slurm defines.
- `slurm`: the `slurm` table of every plugin. `slurm in KIND` adds rows for one plugin kind.
- `slurm.conf`: the keys of that file. A key that is older than all releases counts as removed in the oldest.
- `error`: Slurm's error codes. The value is the number and message, if error-codes.tsv does not have them.
"""

from functools import cache
from typing import NamedTuple

from workbench.slurm.tables import slurm_table


class NameSpan(NamedTuple):
    """The consecutive releases in which a name exists with one value."""

    added_in: str  # Empty if the oldest release has it.
    removed_in: str  # The first release without it. Empty if the newest release has it.
    value: str


@cache
def varying_names(table: str) -> dict[str, list[NameSpan]]:
    """Return the names of a table that differ between releases, each with its spans, oldest first."""
    names: dict[str, list[NameSpan]] = {}
    for row_table, name, *span in slurm_table("release-names"):
        if row_table == table:
            names.setdefault(name, []).append(NameSpan(*span))
    return names


def availability(table: str, name: str) -> str:
    """Return a sentence that says which releases have a name, or "" if it does not differ between them."""
    spans = varying_names(table).get(name, [])
    added = {span.added_in for span in spans} - {span.removed_in for span in spans}
    removed = {span.removed_in for span in spans} - {span.added_in for span in spans}
    events = sorted(
        [*((release, "added") for release in added if release), *((r, "removed") for r in removed if r)]
    )
    changes = " and ".join(f"{verb} in Slurm {release}" for release, verb in events)
    return changes and f"It was {changes}."


def slurm_table_of(kind: str, name: str) -> str:
    """Return the table that decides whether the `slurm` table of a plugin kind has a name."""
    return f"slurm in {kind}" if name in varying_names(f"slurm in {kind}") else "slurm"
