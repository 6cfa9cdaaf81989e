"""Finds and parses a job's burst buffer directives, and expands their `%` patterns."""

import re
from collections.abc import Mapping

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.host.process import Log
from workbench.plugins.burst_buffer.pools import BufferPool
from workbench.plugins.burst_buffer.sizes import parse_size
from workbench.slurm.constants import NO_VAL
from workbench.slurm.releases import Behaviour, Release

INVALID_REQUEST = "ESLURM_INVALID_BURST_BUFFER_REQUEST"


def find_directives(script: str, directive: str) -> str:
    """Return the directive lines that come before the first command, with continuation lines joined."""
    prefix, found = f"#{directive}", list[str]()
    continued = after_blank = False
    for line in filter(None, script.split("\n")):
        if not line.startswith("#"):
            break
        if not line.startswith(prefix):
            continued = False
            continue
        if continued:
            rest = line.removeprefix(prefix)
            line = found.pop() + (rest.lstrip() if after_blank else rest)
        continued, after_blank = line.endswith("\\"), line[-2:-1].isspace()
        found.append(line.removesuffix("\\"))
    return "\n".join(found)


def component_script(script: str, offset: int, directive: str) -> str:
    """Return a script that has only the directives of one component of a heterogeneous job.

    The first component also keeps the rest of the script, with the other directives disabled.
    """
    first, *lines = filter(None, script.split("\n")) if script.strip("\n") else [""]
    kept, component = [first], 0
    while lines and lines[0].startswith("#"):
        is_separator = re.match("#(SBATCH|SLURM).*(hetjob|packjob)", lines[0])
        component += bool(is_separator)
        if component > offset:
            break
        line = lines.pop(0)
        kept += [line] if component == offset and not is_separator else []
    rest = (f"#EXCLUDED {line[1:]}" if line.startswith(f"#{directive}") else line for line in lines)
    return "".join(f"{line}\n" for line in [*kept, *(["exit 0"] if offset else rest)])


def read_capacity(
    directives: str, directive: str, pools: Mapping[str, BufferPool], log: Log
) -> tuple[str, int]:
    """Return the last pool named and the total capacity. Raise SlurmError if the request is invalid."""
    pool, total = "", 0
    for line in directives.split("\n"):
        rest = line.removeprefix(f"#{directive}").lstrip()
        capacity, pool_match = re.search(r"capacity=(\S*)", rest), re.search(r"pool=([^ ]*)", rest)
        if not capacity or not line.startswith(f"#{directive}"):
            continue
        size = parse_size(capacity[1])
        if size == 0:
            log.error(
                f"burst_buffer/lua: Invalid capacity (must be greater than 0) in burst buffer line:{rest}"
            )
            raise SlurmError(INVALID_REQUEST)
        if not pool_match:
            log.error("burst_buffer/lua: Must specify pool with capacity for burst buffer")
            raise SlurmError(INVALID_REQUEST)
        pool = pool_match[1]
        if pool not in pools:
            log.info(f"bb_valid_pool_test: Invalid pool requested ({pool})")
            raise SlurmError(INVALID_REQUEST)
        total += -(-size // pools[pool].granularity) * pools[pool].granularity
    return pool, total


def expand_patterns(job: Job, release: Release) -> str:
    """Return the script that some hooks receive instead of the job's own if a directive contains `%`."""
    task_id = NO_VAL if job.array_task_id is None else job.array_task_id
    values = {
        "j": job.id,
        "A": job.array_job_id,
        "a": task_id,
        "b": task_id % 10 if release.has(Behaviour.DIRECTIVES_REPLACE_PERCENT_B) else "",
        "u": job.user.name,
        "x": job.request.name,
        "d": job.request.work_dir,
        "%": "%",
    }
    head, stop, rest = (job.request.burst_buffer or "").partition("\\\\")
    if stop:  # Slurm drops the text between the last pattern and the two backslashes.
        head = "".join(re.findall(r"[^%]*%.", head))
    expanded = re.sub(r"%(.)", lambda pattern: str(values.get(pattern[1], "")), head)
    return f"#!/bin/sh\n{expanded}{stop}{rest}\n"
