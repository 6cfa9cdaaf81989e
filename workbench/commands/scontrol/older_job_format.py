"""Converts the lines of `scontrol show job` from the newest format to that of the simulated release."""

import re

from workbench.cluster.model.job import Job
from workbench.slurm.releases import Behaviour, Release

_OVERSUBSCRIBE_BY_SHARED = {0: "NO", 1: "YES", 2: "USER", 3: "MCS", 4: "TOPO"}
_WHOLE_LINE_KEYS = ("Extra", "SLUID", "SegmentSize", "SubmitLine")
_INLINE_KEYS = ("ContainerID", "FailedNode", "LicensesAlloc", "Runtime")
_LINES_WITH_INLINE_KEYS = ("JobState", "OverSubscribe", "Runtime")
# The `Power` line follows these lines.
_BEFORE_POWER = ("WorkDir", "StdOut", "Switches", "BurstBuffer", "BurstBufferState", "CPU_min_freq")


def convert_job_lines(lines: list[str], job: Job, release: Release) -> list[str]:
    missing = release.missing_names("show job")
    values = {key: value for key, _, value in (line.partition("=") for line in lines)}
    converted = []
    for line in lines:
        key, _, value = line.partition("=")
        if key in _WHOLE_LINE_KEYS and key in missing:
            continue
        if key in _LINES_WITH_INLINE_KEYS:
            for name in missing.intersection(_INLINE_KEYS):
                line = re.sub(rf"(^| ){name}=\S*", "", line).lstrip()
        if key == "OverSubscribe" and not release.has(Behaviour.SHOW_JOB_HAS_EXCLUSIVE):
            shared = job.request.shared
            mode = "OK" if shared is None else _OVERSUBSCRIBE_BY_SHARED.get(shared, "OK")
            mode = "NO" if "Exclusive=NODE" in line else mode
            line = re.sub(r"^\S+ Exclusive=\S+", f"OverSubscribe={mode}", line)
        elif key == "StdErr" and not release.has(Behaviour.STD_ERR_IS_EMPTY_BY_DEFAULT):
            line = f"StdErr={value or values['StdOut']}"
        elif key in ("ReqTRES", "AllocTRES") and not release.has(Behaviour.SHOW_JOB_HAS_TWO_TRES_LINES):
            line = f"TRES={value}" if key == ("AllocTRES" if job.allocation else "ReqTRES") else ""
        elif key.startswith(("Gres", "KillOn")) and "KillOInInvalidDependent" not in missing:
            line = line.replace("KillOnInvalid", "KillOInInvalid")
        converted += [line] if line else []
    if "Power" not in missing:
        keys = [line.partition("=")[0] for line in converted]
        position = max(index for index, key in enumerate(keys) if key in _BEFORE_POWER) + 1
        converted.insert(position, f"Power={'LEVEL' if job.request.number('power_flags') else ''}")
    return converted
