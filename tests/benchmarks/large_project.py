"""Generates a busy cluster of any size, with the hres template's script and ten jobs per node by default."""

import shutil

from workbench.plugins import hres

NODES_PER_RACK = 20
JOBS_PER_NODE = 10
REQUESTS = (
    "--resources=device:1[mode=fast] short.sh",
    "--resources=device:1 -c 2 long.sh",
    "--resources=device:2 -c 4 short.sh",
    "--resources=device:1 -N 2 short.sh",
    "-c 4 long.sh",
)


def write_project(folder, nodes, jobs_per_node=JOBS_PER_NODE):
    """Write the project. All jobs are submitted at the start, so most of them have to wait."""
    jobs = nodes * jobs_per_node
    racks = (
        f"    - {{layer_name: rack{first // NODES_PER_RACK}, "
        f'nodes: "n[{first}-{first + NODES_PER_RACK - 1}]", count: {NODES_PER_RACK}}}\n'
        for first in range(1, nodes, NODES_PER_RACK)
    )
    resource, heading, _ = (hres.KIND.template / "resources.yaml").read_text().partition("  layers:\n")
    submissions = (f"  - run: sbatch {REQUESTS[job % len(REQUESTS)]}\n" for job in range(jobs))
    files = {
        "slurm.conf": f"SelectTypeParameters=CR_CPU\nMaxJobCount={2 * jobs}\nNodeName=n[1-{nodes}] CPUs=4\n"
        "PartitionName=main Nodes=ALL Default=YES\n",
        "resources.yaml": resource + heading + "".join(racks),
        "short.sh": "#!/bin/sh\nsleep 20\n",
        "long.sh": "#!/bin/sh\nsrun sleep 90\n",
        "busy.scenario.yaml": f"steps:\n{''.join(submissions)}  - until_idle\n"
        f"  - until: {{job: {jobs}, state: COMPLETED, within: 0}}\n",
    }
    folder.mkdir()
    shutil.copy(hres.KIND.template / "hres.lua", folder)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder
