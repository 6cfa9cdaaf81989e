"""The generated cluster and scenario that call every hook of a standalone burst buffer script."""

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
    """Generate the project, with the directive and pool name from the script if it has them as literals."""
    directive_match = re.search(rb"""["']\^?#([A-Z][A-Z_]+)\b""", source.replace(b"#SBATCH", b""))
    directive = directive_match[1].decode() if directive_match else "BB_LUA"
    without_comments = re.sub(rb"--\[\[.*?\]\]|--[^\n]*", b"", source, flags=re.DOTALL)
    pool = re.search(rb"""\\?"id\\?"\s*:\s*\\?"([\w.-]+)""", without_comments)
    request = f" pool={pool[1].decode()} capacity=1" if pool else ""
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}BurstBufferType=burst_buffer/lua\n",
        "burst_buffer.conf": f"# Generated for a standalone script.\nDirective={directive}\n",
        "job.sh": f"#!/bin/sh\n#{directive}{request}\nsleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }
