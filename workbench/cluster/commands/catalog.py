"""The commands and their options as a plain table, for completion and for forms."""

from msgspec import Struct

from workbench.cluster.commands import (
    pam_slurm_adopt,
    sacctmgr,
    salloc,
    sbatch,
    scancel,
    scontrol,
    show,
    sinfo,
    squeue,
    srun,
    update,
    update_job,
)
from workbench.cluster.commands.flag import Flag


class CommandInfo(Struct, frozen=True):
    summary: str
    usage: str
    flags: tuple[Flag, ...]  # Those that are simulated.


COMMANDS = {
    name: CommandInfo(summary, flags.usage, tuple(flag for flag in flags.by_name.values() if flag.help))
    for name, summary, flags in (
        ("sbatch", "Submit a batch script.", sbatch.FLAGS),
        ("srun", "Run tasks, in a job of their own or in the present one.", srun.FLAGS),
        ("salloc", "Get nodes, and run a command while they are held.", salloc.FLAGS),
        ("scancel", "Cancel or signal jobs and steps.", scancel.FLAGS),
        ("squeue", "List jobs or steps.", squeue.FLAGS),
        ("sinfo", "List partitions and nodes.", sinfo.FLAGS),
        ("scontrol", "Show or change jobs, nodes, partitions and resources.", scontrol.FLAGS),
        ("sacctmgr", "List the scenario's users, accounts and QOS.", sacctmgr.FLAGS),
        ("pam_slurm_adopt", "Log in to a node of your job, as with ssh.", pam_slurm_adopt.FLAGS),
    )
}
_UPDATES = {
    "jobid": ("JobId", *(key for key, *_ in update_job.KEYS)),
    **{keys[0].lower(): keys for keys in (update.NODE_KEYS, update.PARTITION_KEYS, update.HRES_KEYS)},
}


def completions(before: list[str]) -> list[str]:
    """What may come next, after these whole words."""
    if not before:
        return list(COMMANDS)
    if before[0] not in COMMANDS:
        return []
    flags = COMMANDS[before[0]].flags
    words = _next_words([word.lower() for word in before if not word.startswith("-")])
    return words + [f"--{flag.name}" + "=" * (flag.value[:1] not in ("", "[")) for flag in flags]


def _next_words(words: list[str]) -> list[str]:
    match words:
        case ["scontrol"]:
            return [verb for verb, *_ in scontrol.VERBS]
        case ["scontrol", "show"]:
            return [subject for subject, *_ in show.SUBJECTS]
        case ["scontrol", "update"]:
            return [f"{keys[0]}=" for keys in _UPDATES.values()]
        case ["scontrol", "update", first, *_]:
            return [f"{key}=" for key in _UPDATES.get(first.partition("=")[0], ())[1:]]
        case ["sacctmgr"]:
            return ["show"]
        case ["sacctmgr", _]:
            return list(sacctmgr.ENTITIES)
    return []
