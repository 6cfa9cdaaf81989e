"""The generated cluster and scenario that call all nine hooks of a standalone task script."""

from collections.abc import Mapping

from workbench.plugins.common.sample_jobs import sample_job
from workbench.plugins.kind import (
    DEFAULT_SCENARIO,
    DEFAULT_SLURM_CONF,
    UNTIL_IDLE,
    command_step,
)
from workbench.project.settings import SlurmConf

_SCENARIO = """\
title: A batch step, a step of two tasks, a login and a lower memory limit
steps:
  - {run: sbatch -n 2 --mem=1000 job.sh, exit: any}
  - sleep: 5
  - {run: pam_slurm_adopt n1, exit: any}
  - {run: scontrol update JobId=1 MinMemoryNode=500, exit: any}
  - until_idle: true
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    conf = DEFAULT_SLURM_CONF.replace("CR_CPU", "CR_CPU_Memory")
    return {
        "slurm.conf": f"{conf}TaskPlugin=task/lua\nPrologFlags=Contain\n",
        "job.sh": "#!/bin/sh\nsrun --cpu-bind=verbose sleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    job = sample_job(conf, files)
    update = f"scontrol update JobName=login MinMemoryNode={max(job.memory_mb // 2, 1)}"
    return [
        job.step(f"-J login -w {job.node} --wrap 'srun --cpu-bind=verbose sleep 5'"),
        "sleep: 5",
        command_step(f"pam_slurm_adopt {job.node}", job.user),
        command_step(update, job.user),
        UNTIL_IDLE,
    ]
