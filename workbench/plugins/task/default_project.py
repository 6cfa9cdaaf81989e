"""The generated cluster and scenario that call all nine hooks of a standalone task script."""

from workbench.plugins.kind import DEFAULT_SCENARIO, DEFAULT_SLURM_CONF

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
