"""The table of commands. The simulation runs them from it, and the console completes their arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from workbench.cluster.cluster import Cluster
from workbench.commands import pam_slurm_adopt, scancel
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet
from workbench.commands.sacct import sacct
from workbench.commands.sacctmgr import sacctmgr
from workbench.commands.scontrol import job_keys, scontrol, show, update
from workbench.commands.sinfo import sinfo
from workbench.commands.squeue import squeue
from workbench.commands.submit import salloc, sbatch, srun
from workbench.host.process import CommandResult, Process, Program


class CommandInfo(Struct, frozen=True):
    """A simulated command: its entry point and the options that it accepts."""

    main: Callable[[CommandInvocation], None]
    options: FlagSet[Any]

    @property
    def flags(self) -> list[Flag]:
        """The options that are simulated."""
        return [flag for flag in self.options.by_name.values() if flag.help]


COMMANDS = {
    "sbatch": CommandInfo(sbatch.main, sbatch.FLAGS),
    "srun": CommandInfo(srun.main, srun.FLAGS),
    "salloc": CommandInfo(salloc.main, salloc.FLAGS),
    "scancel": CommandInfo(scancel.main, scancel.FLAGS),
    "squeue": CommandInfo(squeue.main, squeue.FLAGS),
    "sinfo": CommandInfo(sinfo.main, sinfo.FLAGS),
    "scontrol": CommandInfo(scontrol.main, scontrol.FLAGS),
    "sacct": CommandInfo(sacct.main, sacct.FLAGS),
    "sacctmgr": CommandInfo(sacctmgr.main, sacctmgr.FLAGS),
    "pam_slurm_adopt": CommandInfo(pam_slurm_adopt.main, pam_slurm_adopt.FLAGS),
}
_UPDATE_KEYS = {
    "jobid": tuple(key.name for key in job_keys.JOB_KEYS),
    **{keys[0].lower(): keys for keys in (update.NODE_KEYS, update.PARTITION_KEYS, update.HRES_KEYS)},
}


def programs(cluster: Cluster) -> dict[str, Program]:
    """Return each command as a program that a simulated host can run against this cluster."""

    def run(name: str, process: Process, words: list[str], stdin: bytes) -> CommandResult:
        return CommandInvocation(cluster, name, process, words[1:], stdin).run(COMMANDS[name].main)

    return {name: partial(run, name) for name in COMMANDS}


def completions(previous_words: list[str]) -> list[str]:
    """Return the words that can follow these complete words on a command line."""
    if not previous_words:
        return list(COMMANDS)
    if previous_words[0] not in COMMANDS:
        return []
    flags = COMMANDS[previous_words[0]].flags
    words = _next_words([word.lower() for word in previous_words if not word.startswith("-")])
    return words + [f"--{flag.name}" + "=" * (flag.value[:1] not in ("", "[")) for flag in flags]


def _next_words(words: list[str]) -> list[str]:
    match words:
        case ["scontrol"]:
            return [verb for verb, *_ in scontrol.SUBCOMMANDS]
        case ["scontrol", "show"]:
            return [subject for subject, *_ in show.ENTITIES]
        case ["scontrol", "update"]:
            return [f"{keys[0]}=" for keys in _UPDATE_KEYS.values()]
        case ["scontrol", "update", first, *_]:
            return [f"{key}=" for key in _UPDATE_KEYS.get(first.partition("=")[0], ())[1:]]
        case ["sacctmgr"]:
            return list(sacctmgr.SUBCOMMANDS)
        case ["sacctmgr", _]:
            return list(sacctmgr.ENTITIES)
    return []
