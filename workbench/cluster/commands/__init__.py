"""Slurm's commands. They parse words, ask the controller and print; they decide nothing."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.cluster.cluster import Cluster
    from workbench.host.process import Completed, Process, Program

# Each is a module here with `main` and `FLAGS`. It is imported when it is first run.
NAMES = ("sbatch", "srun", "salloc", "scancel", "squeue", "sinfo", "scontrol", "sacctmgr", "pam_slurm_adopt")


def programs(cluster: Cluster) -> dict[str, Program]:
    return {name: partial(_run, cluster, name) for name in NAMES}


def _run(cluster: Cluster, name: str, process: Process, words: list[str], stdin: bytes) -> Completed:
    from workbench.cluster.commands.invocation import Invocation

    return Invocation(cluster, name, process, words[1:], stdin).run(import_module(f"{__name__}.{name}").main)
