"""The generated cluster and scenario that call the hooks of a standalone switch script."""

from collections.abc import Mapping

from workbench.plugins.common.sample_jobs import sample_job
from workbench.plugins.kind import (
    DEFAULT_SCENARIO,
    DEFAULT_SLURM_CONF,
    UNTIL_IDLE,
)
from workbench.project.settings import SlurmConf

_SCENARIO = """\
title: A job on two nodes that asks for a network
steps:
  - {run: sbatch -N 2 -t 10 --network=default job.sh, exit: any}
  - until_idle: true
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}SwitchType=switch/lua\n",
        "job.sh": "#!/bin/sh\nsrun sleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [sample_job(conf, files).step("--network=default --wrap 'srun sleep 5'"), UNTIL_IDLE]
