"""The generated cluster and scenario for a standalone jobcomp script."""

from collections.abc import Mapping

from workbench.plugins.common.sample_jobs import sample_job
from workbench.plugins.kind import (
    DEFAULT_SCENARIO,
    DEFAULT_SLURM_CONF,
    UNTIL_IDLE,
)
from workbench.project.settings import SlurmConf

_SCENARIO = """\
title: Jobs that complete, fail, time out, are requeued and are cancelled
users:
  alice: {uid: 1000, accounts: [physics], qos: [normal]}
steps:
  - {run: sbatch -J completes -t 10 --mem=1G --wrap 'sleep 5', exit: any}
  - {run: sbatch -J fails -N 2 --wrap 'exit 3', exit: any}
  - {run: sbatch -J times-out -t 1 --wrap 'sleep 600', exit: any}
  - {run: sbatch -J requeued --wrap 'sleep 30', exit: any}
  - {run: sbatch -J never-starts --hold --wrap 'sleep 5', exit: any}
  - sleep: 10
  - {run: scontrol requeue 4, exit: any}
  - {run: scancel 5, exit: any}
  - until_idle: true
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    return {"slurm.conf": f"{DEFAULT_SLURM_CONF}JobCompType=jobcomp/lua\n", DEFAULT_SCENARIO: _SCENARIO}


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    commands = ("sleep 5", "exit 3", "sleep 600")  # The last one reaches its time limit.
    job = sample_job(conf, files)
    return [*(job.step(f"--wrap '{command}'") for command in commands), UNTIL_IDLE]
