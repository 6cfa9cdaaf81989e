"""The generated cluster and scenario that call the hooks of a standalone proctrack script."""

from collections.abc import Mapping

from workbench.plugins.common.sample_jobs import sample_job
from workbench.plugins.kind import (
    DEFAULT_SCENARIO,
    DEFAULT_SLURM_CONF,
    UNTIL_IDLE,
    command_step,
    first_job_id,
)
from workbench.project.settings import SlurmConf

_SCENARIO = """\
title: A batch step and a step of two tasks, listed, suspended and resumed
steps:
  - {run: sbatch -n 2 job.sh, exit: any}
  - sleep: 5
  - {run: scontrol listpids, exit: any}
  - {run: scontrol pidinfo 1003, exit: any}
  - {run: scontrol suspend 1, user: root, exit: any}
  - sleep: 3
  - {run: scontrol resume 1, user: root, exit: any}
  - until_idle: true
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}ProctrackType=proctrack/lua\n",
        "job.sh": "#!/bin/sh\nsrun sleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [
        sample_job(conf, files).step("--wrap 'srun sleep 5'"),
        "sleep: 5",
        command_step("scontrol listpids"),
        command_step("scontrol pidinfo 1003"),
        command_step(f"scontrol suspend {first_job_id(conf)}", user="root"),
        "sleep: 3",
        command_step(f"scontrol resume {first_job_id(conf)}", user="root"),
        UNTIL_IDLE,
    ]
