"""Hides the parts of hook arguments that traces of revision 0 have wrong for every job of a command.

A replay of such a trace must not fail only because a snapshot shows these values. If the script depends on
one of them, its later events differ, and the replay reports that.
"""

from msgspec.structs import replace

from workbench.trace.events import Value

# The options of srun and salloc whose defaults revision 0 did not know.
_CORRECTED_OPTIONS = frozenset((
    "bcast-exclude", "bell", "chdir", "compress", "external-launcher", "jobid", "kill-command",
    "kill-on-bad-exit", "msg-timeout", "no-bell", "parsable", "relative", "slurmd-debug", "threads",
    "treewidth", "wait",
))  # fmt: skip


def without_corrected_entries(recorded: Value, replayed: Value) -> tuple[Value, Value]:
    """Return the two snapshots without the corrected entries. Other values are returned unchanged."""
    old, new = _entries(recorded), _entries(replayed)
    texts = {key: entry.text for key, entry in new.items()}
    if "SLURM_SUBMIT_DIR" in new:  # A job's environment lacked the variables that sbatch adds.
        corrected = {key for key in new if key.startswith("SLURM_") and key not in old}
    elif texts.get("type") in ('"srun"', '"salloc"'):  # The `options` of cli_filter.
        corrected = set(_CORRECTED_OPTIONS)
    elif texts.get("name") == '"interactive"' and "min_cpus" in new:  # salloc named a job after its command.
        corrected = {"name"}
    else:
        return recorded, replayed
    old_fields, new_fields = (
        tuple(entries[key] for key in sorted(entries.keys() - corrected)) for entries in (old, new)
    )
    return replace(recorded, text="", fields=old_fields), replace(replayed, text="", fields=new_fields)


def _entries(table: Value) -> dict[str, Value]:
    return {entry.name.removeprefix('["').removesuffix('"]'): entry for entry in table.fields}
