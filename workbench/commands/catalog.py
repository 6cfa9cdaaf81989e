"""The table of commands. The simulation runs them from it, and the console completes their arguments."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from msgspec import Struct

from workbench.cluster.cluster import Cluster
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet
from workbench.host.process import CommandResult, Process, Program


class CommandInfo(Struct, frozen=True):
    """A simulated command: its entry point and the options that it accepts.

    Most runs use only a few of the commands, so each one's module is imported on first use.
    """

    module: str  # Relative to this package. It defines `main` and `FLAGS`.

    @property
    def main(self) -> Callable[[CommandInvocation], None]:
        main: Callable[[CommandInvocation], None] = import_module(f".{self.module}", __package__).main
        return main

    @property
    def options(self) -> FlagSet[Any]:
        options: FlagSet[Any] = import_module(f".{self.module}", __package__).FLAGS
        return options

    @property
    def flags(self) -> list[Flag]:
        """The options that are simulated."""
        return [flag for flag in self.options.by_name.values() if flag.help]


COMMANDS = {
    "sbatch": CommandInfo("submit.sbatch"),
    "srun": CommandInfo("submit.srun"),
    "salloc": CommandInfo("submit.salloc"),
    "scancel": CommandInfo("scancel"),
    "squeue": CommandInfo("squeue.squeue"),
    "sinfo": CommandInfo("sinfo.sinfo"),
    "scontrol": CommandInfo("scontrol.scontrol"),
    "sacct": CommandInfo("sacct.sacct"),
    "sacctmgr": CommandInfo("sacctmgr.sacctmgr"),
    "pam_slurm_adopt": CommandInfo("pam_slurm_adopt"),
}


def programs(cluster: Cluster) -> dict[str, Program]:
    """Return each command as a program that a simulated host can run against this cluster."""

    def run(name: str, process: Process, words: list[str], stdin: bytes) -> CommandResult:
        return CommandInvocation(cluster, name, process, words[1:], stdin).run(COMMANDS[name].main)

    return {name: partial(run, name) for name in COMMANDS}
