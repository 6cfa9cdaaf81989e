"""Generates projects with one large job or one long wait. Their hres hooks only return success."""

from workbench.plugins.hres.hooks import REQUIRED

ONE_JOB = (
    "  - run: sbatch -L q:1 {} job.sh\n  - until_idle\n  - until: {{job: 1, state: COMPLETED, within: 0}}\n"
)


def write_wide_job(folder, nodes):
    """One job with 64 tasks on each of `nodes`, which are two fifths of the cluster."""
    return _write(folder, nodes * 5 // 2, ONE_JOB.format(f"-N{nodes} --ntasks-per-node=64"))


def write_many_layers(folder, nodes):
    """One job on all nodes, each of which is a layer of its own."""
    layers = [f"{{layer_name: l{n}, parent_name: top, nodes: [n{n}], count: 4}}" for n in range(1, nodes + 1)]
    layers.insert(0, f"{{layer_name: top, count: {4 * nodes}}}")
    return _write(folder, nodes, ONE_JOB.format(f"-N{nodes}"), layers, mode="MODE_3")


def write_idle_days(folder, days):
    """No job, and a maintenance hook that runs every minute."""
    return _write(folder, 4, f"  - sleep: {days * 86_400}\n", maintenance_s=60)


def _write(folder, nodes, steps, layers=(), mode="MODE_2", maintenance_s=0):
    layers = layers or [f'{{layer_name: all, nodes: ["n[1-{nodes}]"], count: 1}}']
    plugin = f"maintenance_cycle: {maintenance_s}, config: [{{name: path, value: /etc/slurm/hres.lua}}]"
    files = {
        "slurm.conf": f"SelectTypeParameters=CR_CPU\nNodeName=n[1-{nodes}] CPUs=64\n"
        "PartitionName=main Nodes=ALL Default=YES\n",
        "resources.yaml": f"- resource: q\n  mode: {mode}\n  plugin: {{type: hres/lua, {plugin}}}\n"
        f"  layers: [{', '.join(layers)}]\n",
        "hres.lua": "".join(f"function {hook}() return 0 end\n" for hook in REQUIRED),
        "job.sh": "#!/bin/sh\nsrun sleep 5\n",
        "large.scenario.yaml": f"steps:\n{steps}",
    }
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder
