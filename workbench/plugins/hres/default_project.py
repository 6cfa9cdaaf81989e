"""The small cluster and scenario that take a bare hres script through all its hooks."""

from workbench.plugins.hres.hooks import PRERUN, REQUIRED
from workbench.plugins.kind import DEFAULT_SCENARIO, DEFAULT_SLURM_CONF
from workbench.project.settings import PROJECT_ROOT
from workbench.util.text import yaml_quoted

# Slurm calls revoke only when a later resource's prerun fails, so the tour needs a resource that does.
BUILT_IN_SCRIPT = "workbench-busy-once.lua"

_RESOURCES = """\
# Made up for a script that has no resources.yaml.
- resource: device
  mode: MODE_1
  plugin:
    type: hres/lua
    maintenance_cycle: 60
    config:
      - {{name: path, value: {path}}}
  layers:
    - {{layer_name: all, nodes: ["n[1-2]"], count: 4}}
- resource: busy_once
  mode: MODE_1
  plugin:
    type: hres/lua
    config:
      - {{name: path, value: {built_in}}}
  layers:
    - {{layer_name: all, nodes: ["n[1-2]"], count: 4}}
"""

_BUSY_ONCE = f"""\
-- Part of the workbench: its first prerun fails, so that your script's revoke is called.
for _, hook in ipairs {{ {", ".join(f'"{name}"' for name in REQUIRED)} }} do
    _G[hook] = function() return slurm.SUCCESS end
end

local tried = false
function {PRERUN.name}()
    if tried then return slurm.SUCCESS end
    tried = true
    return slurm.ESLURM_HRES_REMOTE_FAIL
end
"""

_SCENARIO = """\
title: Every hook once or more
steps:
  # One job's whole life, on two nodes.
  - {run: sbatch -N 2 -t 10 -L device:1 job.sh, exit: any}
  - until_idle: true
  # The second resource refuses this job once, so the first one's prerun is revoked.
  - {run: "sbatch -t 10 -L device:1,busy_once:1 --wrap 'sleep 1'", exit: any}
  - until_idle: true
  - restart: slurmctld
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    path = yaml_quoted(f"{PROJECT_ROOT}/{script}")
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}PrologEpilogTimeout=60\n",
        "resources.yaml": _RESOURCES.format(path=path, built_in=f"{PROJECT_ROOT}/{BUILT_IN_SCRIPT}"),
        "job.sh": "#!/bin/sh\nsrun sleep 5\n",
        BUILT_IN_SCRIPT: _BUSY_ONCE,
        DEFAULT_SCENARIO: _SCENARIO,
    }
