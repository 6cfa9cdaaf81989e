"""The generated cluster and scenario that call every hook of a standalone burst buffer script."""

import re
import shlex
from collections.abc import Mapping

from workbench.plugins.burst_buffer.conf import buffer_conf_file
from workbench.plugins.burst_buffer.hooks import DECLARATION
from workbench.plugins.common.sample_jobs import sample_job
from workbench.plugins.kind import (
    DEFAULT_SCENARIO,
    DEFAULT_SLURM_CONF,
    UNTIL_IDLE,
    command_step,
)
from workbench.project.settings import SlurmConf
from workbench.project.templates import file_or_template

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
    return {
        "slurm.conf": f"{DEFAULT_SLURM_CONF}BurstBufferType=burst_buffer/lua\n",
        "burst_buffer.conf": f"# Generated for a standalone script.\nDirective={directive}\n",
        "job.sh": f"#!/bin/sh\n#{directive}{_pool_request(source)}\nsleep 5\n",
        DEFAULT_SCENARIO: _SCENARIO,
    }


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    settings = {pair.key: pair.value for line in buffer_conf_file(files).lines for pair in line}
    source = files.get(file_or_template(DECLARATION.script, files) or "", b"")
    directive = settings.get("directive", "")
    directive = directive if directive.isidentifier() else "BB_LUA"
    request = shlex.quote(f"#{directive}{_pool_request(source)}")
    return [
        sample_job(conf, files).step(f"--bb={request} --wrap 'sleep 5'"),
        "sleep: 4",
        command_step("scontrol show bbstat"),
        UNTIL_IDLE,
    ]


def _pool_request(source: bytes) -> str:
    """Return the options that request space in the first pool that the script has as a literal, or ""."""
    without_comments = re.sub(rb"--\[\[.*?\]\]|--[^\n]*", b"", source, flags=re.DOTALL)
    pool = re.search(rb"""\\?"id\\?"\s*:\s*\\?"([\w.-]+)""", without_comments)
    return f" pool={pool[1].decode()} capacity=1" if pool else ""
