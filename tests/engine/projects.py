"""Small hres projects for the engine's tests."""

from tests.support import make_setup
from workbench.plugins.hres.hooks import DECLARATION

RESOURCES = """\
- resource: qpu
  mode: MODE_1
  plugin:
    type: hres/lua
    config:
      - {name: path, value: /etc/slurm/hres.lua}
  layers:
    - {layer_name: all, nodes: ["n[1-2]"], count: 4}
"""
CONF = """\
SelectTypeParameters=CR_CPU
PrologEpilogTimeout=10
NodeName=n[1-2] CPUs=4
PartitionName=main Nodes=ALL Default=YES
"""
REQUIRED = ", ".join(f'"{hook.name}"' for hook in DECLARATION.hooks if hook.required)
THE_REST = f"for _, name in ipairs {{{REQUIRED}}} do _G[name] = _G[name] or function() return 0 end end\n"
FEW_LINES = "machine: {limits: {lines: 10000}}\n"
SUBMIT = "steps:\n  - run: sbatch -L qpu:1 job.sh\n"
ONE_JOB = SUBMIT + "  - until: {job: 1, state: COMPLETED, within: 300}\n"


def project(script="", scenario=ONE_JOB, **more):
    """Return the files of a project. The required hooks that `script` does not define do nothing."""
    return {
        "test.scenario.yaml": scenario,
        "slurm.conf": CONF,
        "resources.yaml": RESOURCES,
        "job.sh": "#!/bin/sh\nsleep 5\n",
        "hres.lua": f"{script}\n{THE_REST}",
    } | more


def hres_setup(script="", scenario=ONE_JOB, **options):
    return make_setup(project(script, scenario), **options)


def write_project(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def line_of(script, text):
    return next(number for number, line in enumerate(script.split("\n"), 1) if text in line)
