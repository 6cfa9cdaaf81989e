"""A busy cluster of any size: racks of devices behind the hres template's script, and ten jobs a node."""

import shutil

from workbench.plugins import hres

RACK = 20
JOBS_A_NODE = 10
REQUESTS = (
    "--resources=device:1[mode=fast] short.sh",
    "--resources=device:1 -c 2 long.sh",
    "--resources=device:2 -c 4 short.sh",
    "--resources=device:1 -N 2 short.sh",
    "-c 4 long.sh",
)


def write_project(folder, nodes, jobs_a_node=JOBS_A_NODE):
    """Every job is submitted at the start, so most of them queue."""
    jobs = nodes * jobs_a_node
    racks = (
        f'    - {{layer_name: rack{first // RACK}, nodes: "n[{first}-{first + RACK - 1}]", count: {RACK}}}\n'
        for first in range(1, nodes, RACK)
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
