"""Builds variants of a small hres project, and runs the real command on them."""

import os
import subprocess
import sys

from workbench.plugins.hres import KIND

COMMAND = (sys.executable, "-m", "workbench")
RESOURCES = """\
- resource: qpu
  mode: MODE_1
  plugin:
    type: hres/lua
    config:
      - {name: path, value: /etc/slurm/hres.lua}
  layers:
    - {layer_name: all, nodes: ["n[1-2]"], count: 2}
"""
ONE_JOB = """\
steps:
  - run: sbatch --resources=qpu:1 job.sh
  - until: {job: 1, state: COMPLETED, within: 60}
"""
PRERUN = "hres_controller_job_prerun"
PROLOG = "hres_node_job_prolog"


def script(**bodies):
    """Every hook succeeds, but for those given, which come first, on a line each."""
    hooks = {hook.name: hook for hook in KIND.declaration.hooks}
    return "".join(
        f"function {name}({', '.join(param.name for param in hooks[name].params)}) {body} end\n"
        for name, body in (
            bodies | {name: "return slurm.SUCCESS" for name in hooks if name not in bodies}
        ).items()
    )


def project(scenario=ONE_JOB, **bodies):
    return {
        "one.scenario.yaml": scenario,
        "hres.lua": script(**bodies),
        "resources.yaml": RESOURCES,
        "slurm.conf": "NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n",
        "job.sh": "#!/bin/sh\nsleep 5\n",
    }


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def environment(**changes):
    """As on a login node: no display."""
    unwanted = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "NO_COLOR", "FORCE_COLOR")
    return {name: value for name, value in os.environ.items() if name not in unwanted} | changes


def workbench(*args, cwd=None, **env):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env=environment(**env),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert "Traceback" not in done.stderr
    assert "Internal error" not in done.stderr
    return done
