"""The line that `--cpu-bind=verbose` prints for each task."""

from workbench.cluster.model.step import Task

_UNITS = ("threads", "cores", "sockets", "ldoms")
_TYPES = {
    "none": "NONE",
    "no": "NONE",
    "map_cpu": "MAP ",
    "mask_cpu": "MASK",
    "rank_ldom": "LDRANK",
    "map_ldom": "LDMAP ",
    "mask_ldom": "LDMASK",
}


def verbose_line(cpu_bind: str | None, task: Task, mask: int | None, all_cpus: int, failed: bool) -> str:
    """Return the line, or "" if `cpu_bind` is not verbose. `mask` is the CPU mask that a script returned."""
    flags = [flag.partition(":")[0] for flag in (cpu_bind or "").lower().split(",")]
    if "verbose" not in flags and "v" not in flags:
        return ""
    unit = next((f"-{unit}" for unit in _UNITS if unit in flags or unit[:-1] in flags), "")
    kind = next(
        (name for flag, name in _TYPES.items() if flag in flags), "UNK " if len(flags) > 1 else "NULL"
    )
    kind = kind if mask is None else "MASK"
    action = "" if kind in ("NONE", "NULL") else " set"
    return (
        f"cpu-bind{'' if kind == 'NONE' else unit}={kind} - {task.node}, "
        f"task {task.global_id:2} {task.local_id:2} [{task.pid}]: "
        f"mask {(1 << all_cpus) - 1 if mask is None else mask:#x}{action}{' FAILED' * failed}\n"
    )
