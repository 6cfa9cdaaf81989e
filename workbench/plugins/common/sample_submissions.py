"""The generated cluster and sample job requests for a job_submit or cli_filter script."""

import re
import shlex

from workbench.plugins.kind import DEFAULT_SCENARIO, UNTIL_IDLE, command_step, first_job_id
from workbench.project.settings import SlurmConf

_SLURM_CONF = """\
# Generated for a script that has no slurm.conf.
SelectType=select/cons_tres
GresTypes=gpu
NodeName=n[1-2] CPUs=8 RealMemory=16000
NodeName=g1 CPUs=8 RealMemory=16000 Gres=gpu:4
PartitionName=main Nodes=n[1-2] Default=YES DefMemPerCPU=1000 MaxTime=2-0
PartitionName=debug Nodes=n[1-2] DefMemPerCPU=1000 MaxTime=30
PartitionName=gpu Nodes=g1 DefMemPerCPU=1000 MaxTime=1-0
"""
_SCENARIO = """\
title: Everyday submissions and updates
users:
  alice: {uid: 1000, accounts: [physics, chemistry], qos: [normal, long]}
  bob: {uid: 1001, accounts: [chemistry], qos: [normal]}
steps:
  - {run: sbatch --hold -J held -A physics -p main -q normal -t 60 -N 1 -n 1 --mem=1G job.sh, exit: any}
  - {run: sbatch job.sh, exit: any}
  - {run: sbatch -p main -t 1-0 -N 2 --ntasks-per-node=4 --mem-per-cpu=500 job.sh, exit: any}
  - {run: sbatch -p debug -t 10 -c 4 --array=1-3 -o run-%A_%a.out job.sh, user: bob, exit: any}
  - {run: "sbatch -p gpu -t 30 -n 1 --gres=gpu:1 job.sh", exit: any}
  - {run: sbatch -p gpu -t 30 --gpus=2 --exclusive job.sh, user: bob, exit: any}
  - {run: srun -p debug -t 5 -n 2 true, exit: any}
  - {run: salloc -t 5 true, exit: any}
  - {run: scontrol update JobId=1 TimeLimit=30, exit: any}
  - {run: scontrol update JobId=1 JobName=renamed, exit: any}
  - {run: scontrol release 1, exit: any}
"""


_NAMED_PARTITION = re.compile(rb"""partition(?:["']\])?\s*[=~]?=\s*["']([A-Za-z][\w-]{0,30})["']""", re.I)
_MAX_NAMED_PARTITIONS = 4
_MAX_SITE_PARTITIONS = 8


def sample_submissions_project(setting: str, source: bytes) -> dict[str, str]:
    """Generate the project. Each partition that the script names gets one job with a GPU and one without."""
    found = dict.fromkeys(name.decode() for name in _NAMED_PARTITION.findall(source))
    named = [name for name in found if name.lower() not in ("main", "debug", "gpu", "default")][
        :_MAX_NAMED_PARTITIONS
    ]
    partitions = "".join(f"PartitionName={name} Nodes=n[1-2],g1 DefMemPerCPU=1000\n" for name in named)
    steps = "".join(
        f'  - {{run: "sbatch -p {name} -t 30 -N 1 -n 4 {gres}job.sh", exit: any}}\n'
        for name in named
        for gres in ("", "--gres=gpu:1 ")
    )
    return {
        "slurm.conf": f"{_SLURM_CONF}{partitions}{setting}\n",
        "job.sh": "#!/bin/sh\nsleep 5\n",
        DEFAULT_SCENARIO: f"{_SCENARIO}{steps}  - until_idle: true\n",
    }


def sample_submission_steps(conf: SlurmConf) -> list[str]:
    """Submit held jobs to a site's own partitions, and update the first one that is accepted."""
    gpu_nodes = {node.name for node in conf.nodes if any(name == "gpu" for name, _, _ in node.gres)}
    options = ["", "-t 1 -c 1 --mem-per-cpu=1 ", "-t 1 --array=1-2 -o run-%A_%a.out "]
    for partition in conf.partitions[:_MAX_SITE_PARTITIONS]:
        request = f"-p {shlex.quote(partition.name)} -t 1 -N 1 -n 1 "
        options.append(f"{request}--mem=1 ")
        if not gpu_nodes.isdisjoint(partition.nodes):
            options.append(f"{request}--gres=gpu:1 ")
    options.append("-J test -A physics -q normal -t 1 -N 1 -n 1 --mem=1 ")  # For scripts that require these.
    job = first_job_id(conf)
    return [
        *(command_step(f"sbatch --hold {option}--wrap 'sleep 5'") for option in options),
        # Many scripts accept every job of root, so there is a job to update even if they reject the others.
        command_step("sbatch --hold -t 1 --wrap 'sleep 5'", user="root"),
        command_step(f"scontrol update JobId={job} TimeLimit=1"),
        command_step(f"scontrol update JobId={job} JobName=renamed", user="root"),
        command_step(f"scontrol release {job}"),
        command_step("srun -t 1 true", background=True),
        command_step("salloc -t 1 true", background=True),
        UNTIL_IDLE,
    ]
