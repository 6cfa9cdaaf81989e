"""A project whose hres script succeeds in every hook that a test does not redefine."""

from tests.cluster.scenario_steps import run, run_steps
from tests.support import events_of
from workbench.plugins.hres.hooks import REQUIRED
from workbench.trace.events import CallStarted

QUIET_HOOKS = "".join(f"function {name}() end " for name in REQUIRED)
SUBMIT = run("sbatch -L qpu job.sh")
HALVES = "[{layer_name: left, nodes: [n1], count: 4}, {layer_name: right, nodes: [n2], count: 4}]"
TREE = """[{layer_name: hall, count: 6}, {layer_name: left, parent_name: hall, nodes: [n1], count: 4},
    {layer_name: right, parent_name: hall, nodes: [n2], count: 4}]"""


def resource(name="qpu", mode=1, layers='[{layer_name: all, nodes: ["n[1-2]"], count: 4}]', cycle=0):
    return (
        f"- resource: {name}\n  mode: MODE_{mode}\n  layers: {layers}\n  plugin:\n    type: hres/lua\n"
        f"    maintenance_cycle: {cycle}\n    config: [{{name: path, value: /etc/slurm/hres.lua}}]\n"
    )


TWO = resource("alpha") + resource("beta")


def run_project(hooks, steps, resources=None, files=None, **options):
    project = {"resources.yaml": resources or resource(), "hres.lua": QUIET_HOOKS + hooks}
    return run_steps(project | (files or {}), steps, **options)


def calls(trace):
    return [
        f"{event.hook.removeprefix('hres_')} {event.resource} {event.host}"
        for event in events_of(trace, CallStarted)
    ]
