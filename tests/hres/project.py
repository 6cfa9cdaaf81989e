"""A two-node project whose hres script succeeds at everything but what a test redefines."""

from tests.support import play_project
from workbench.plugins.hres.hooks import REQUIRED
from workbench.trace import events as ev

SLURM_CONF = (
    "SelectTypeParameters=CR_CPU\nNodeName=n[1-2] CPUs=4\nPartitionName=main Nodes=n[1-2] Default=YES\n"
)
QUIET_HOOKS = "".join(f"function {name}() end\n" for name in REQUIRED)


def resource(name, mode=1, layers='[{layer_name: all, nodes: ["n[1-2]"], count: 4}]', cycle=0):
    return (
        f"- resource: {name}\n  mode: MODE_{mode}\n  layers: {layers}\n  plugin:\n    type: hres/lua\n"
        f"    maintenance_cycle: {cycle}\n    config: [{{name: path, value: /etc/slurm/hres.lua}}]\n"
    )


def play(hooks, steps, conf="", resources=None, job="sleep 20", files=None, **options):
    """Also asserts the steps' own expectations."""
    project = {
        "slurm.conf": conf + "\n" + SLURM_CONF,
        "resources.yaml": resources or resource("qpu"),
        "hres.lua": QUIET_HOOKS + hooks,
        "job.sh": f"#!/bin/sh\n{job}\n",
        "test.scenario.yaml": "steps:\n" + "".join(f"  - {step}\n" for step in steps),
    }
    trace = play_project(project | (files or {}), **options)
    assert [it for it in of_type(trace, ev.ExpectationChecked) if not it.ok] == []
    return trace


def of_type(trace, kind):
    return [event for event in trace.events if isinstance(event, kind)]


def calls(trace):
    return [
        f"{it.hook.removeprefix('hres_')} {it.resource} {it.host}" for it in of_type(trace, ev.CallStarted)
    ]
