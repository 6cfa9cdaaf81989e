"""The small cluster and scenario that take a bare burst buffer script through all its functions."""

import re

from workbench.plugins.kind import DEFAULT_SCENARIO, DEFAULT_SLURM_CONF

_SCENARIO = """\
title: Stage in, run, stage out
steps:
  - {run: sbatch -t 10 job.sh, exit: any}
  - sleep: 4
  - {run: scontrol show bbstat, exit: any}
  - until_idle: true
"""


def default_project(script: str, source: bytes) -> dict[str, str]:
    """The directive and the pool are taken from the script's text, where it spells them out."""
    named = re.search(rb"""["']\^?#([A-Z][A-Z_]+)\b""", source.replace(b"#SBATCH", b""))
    directive = named[1].decode() if named else "BB_LUA"
    live = re.sub(rb"--\[\[.*?\]\]|--[^\n]*", b"", source, flags=re.DOTALL)
    pool = re.search(rb"""\\?"id\\?"\s*:\s*\\?"([\w.-]+)""", live)
    request = f" pool={pool[1].decode()} capacity=1" if pool else ""
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}BurstBufferType=burst_buffer/lua\n",
        "burst_buffer.conf": f"# Made up for a bare script.\nDirective={directive}\n",
        "job.sh": f"#!/bin/sh\n#{directive}{request}\nsleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }
