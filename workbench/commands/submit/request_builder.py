"""Builds the job request (Slurm's job_desc) from a command's final options."""

from typing import Any

from msgspec.structs import asdict, replace

from workbench.cluster.model.gres_request import InvalidGresRequest, apply_gres
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.value_types import EXPEDITED_REQUEUE
from workbench.commands.submit.job_size import JobSize, derive_size
from workbench.commands.submit.option_checks import resolve_options
from workbench.commands.submit.option_definitions import options_of
from workbench.commands.submit.parsed_options import ParsedOptions
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour, Release
from workbench.slurm.tres import InvalidTres, TresItem, gres_prefix, tres_items
from workbench.util.text import split_commas

# The bits of job_desc.bitflags, each with the option and the value that set it.
_BITFLAGS = (
    ("kill-on-invalid-dep", "yes", JobFlag.KILL_INV_DEP),
    ("kill-on-invalid-dep", "no", JobFlag.NO_KILL_INV_DEP),
    ("gres-flags", "enforce-binding", JobFlag.GRES_ENFORCE_BIND),
    ("spread-job", "", JobFlag.SPREAD_JOB),
    ("use-min-nodes", "", JobFlag.USE_MIN_NODES),
    ("ntasks", "", JobFlag.JOB_NTASKS_SET),
    ("cpus-per-task", "", JobFlag.JOB_CPUS_SET),
    ("gres-flags", "disable-binding", JobFlag.GRES_DISABLE_BIND),
    ("gres-flags", "one-task-per-sharing", JobFlag.GRES_ONE_TASK_PER_SHARING),
    ("gres-flags", "multiple-tasks-per-sharing", JobFlag.GRES_MULT_TASKS_PER_SHARING),
    ("gres-flags", "allow-task-sharing", JobFlag.GRES_ALLOW_TASK_SHARING),
    ("stepmgr", "", JobFlag.STEPMGR_ENABLED),
    ("requeue", str(EXPEDITED_REQUEUE), JobFlag.EXPEDITED_REQUEUE),
    ("spread-segments", "", JobFlag.SPREAD_SEGMENTS),
    ("consolidate-segments", "", JobFlag.CONSOLIDATE_SEGMENTS),
)
# The number of words of each command's program that older releases send. None means all of them.
_OLD_ARGV_LENGTHS = {"sbatch": None, "srun": 1, "salloc": 0}
# The fields whose value is combined from several options, or converted from one.
_OPTIONS_BY_FIELD = {
    "licenses": ("licenses", "resources"),
    "min_nodes": ("nodes",),
    "max_nodes": ("nodes",),
    "priority": ("hold", "priority"),
    "req_nodes": ("nodelist", "nodefile"),
    "std_err": ("error",),
    "std_in": ("input",),
    "std_out": ("output",),
    "tres_per_job": ("gpus",),
    "tres_per_node": ("gpus-per-node", "gres"),
    "tres_per_socket": ("gpus-per-socket",),
    "tres_per_task": ("tres-per-task", "gpus-per-task", "cpus-per-task"),
    "work_dir": ("chdir",),
}


def verify_options(command: CommandInvocation, options: ParsedOptions) -> JobSize:
    """Check the options after cli_filter has run, and return the job's size."""
    resolve_options(command, options)
    if hint := options.values.get("hint"):  # The next component of a heterogeneous job reads this variable.
        command.process = replace(command.process, env=command.process.env | {"SLURM_HINT": hint})
    return derive_size(command, options)


def build_request(
    command: CommandInvocation, options: ParsedOptions, size: JobSize, default_name: str
) -> JobRequest:
    values = options.values
    request = JobRequest(command.user.uid, command.user.gid, name=default_name, argv=tuple(options.argv))
    if not command.release.has(Behaviour.ARGV_HAS_WHOLE_COMMAND):
        request.argv = request.argv[: _OLD_ARGV_LENGTHS[command.name]]
    for option in options_of(command.name, command.release):
        if option.field and option.slot in values:
            request.set(option.field, values[option.slot])
            request.typed[option.field] = options.typed.get(option.slot, "")
    for field, slots in _OPTIONS_BY_FIELD.items():
        if typed := " ".join(options.typed[slot] for slot in slots if slot in options.typed):
            request.typed[field] = typed
    request.submit_line = " ".join([command.name, *command.args])
    # salloc applies --chdir only to its own command, and not to the job.
    request.work_dir = (None if command.name == "salloc" else values.get("chdir")) or command.process.cwd
    request.licenses = _join_commas(values.get("licenses"), values.get("resources"))
    request.priority = 0 if "hold" in values else values.get("priority") or None
    request.immediate = 1 if values.get("immediate") == 1 else None
    if command.name == "sbatch":
        for field in ("std_in", "std_out", "std_err"):
            if (path := values.get(_OPTIONS_BY_FIELD[field][0])) is not None:
                request.set(field, path if path.startswith("/") else f"{request.work_dir}/{path}")
    for field, value in (_tres_fields(values, command.release) | asdict(size)).items():
        request.set(field, value)
    request.set("tres_bind", values.get("tres-bind"))
    _fill_other(request, values)
    if "clusters" not in values:
        _check_gres(command, request)
    return request


def step_gres(command: CommandInvocation, options: ParsedOptions) -> tuple[TresItem, ...]:
    """Return the GRES that the options of srun name for a step inside an existing job."""
    given = {name: value for name, value in options.values.items() if name not in options.from_environment}
    texts = (
        text for field, text in _tres_fields(given, command.release).items() if field.startswith("tres_")
    )
    try:
        return tuple(item for text in texts for item in tres_items(text, "gres", command.release))
    except InvalidTres:
        command.fail(str(SlurmError("ESLURM_INVALID_TRES")))


def _join_commas(*texts: str | None) -> str | None:
    return ",".join(filter(None, texts)) or None


def _tres_fields(values: dict[str, Any], release: Release) -> dict[str, str | None]:
    def gpu_tres(text: object) -> str | None:
        return _join_commas(*(f"{gres_prefix(release)}gpu:{item}" for item in split_commas(str(text or ""))))

    gres, per_task = values.get("gres", ""), values.get("tres-per-task")
    if not release.has(Behaviour.CPUS_PER_TASK_FILLS_TRES_PER_TASK):
        per_task = _join_commas(per_task, gpu_tres(values.get("gpus-per-task")))
    return {
        "cpus_per_tres": gpu_tres(values.get("cpus-per-gpu")),
        "mem_per_tres": gpu_tres(values.get("mem-per-gpu")),
        "tres_per_job": gpu_tres(values.get("gpus")),
        "tres_per_node": _join_commas(
            gpu_tres(values.get("gpus-per-node")), gres if gres.lower() != "none" else ""
        ),
        "tres_per_socket": gpu_tres(values.get("gpus-per-socket")),
        "tres_per_task": per_task,
    }


def _check_gres(command: CommandInvocation, request: JobRequest) -> None:
    known = split_commas(command.controller.conf.get("GresTypes"))
    try:
        gres = apply_gres(
            request, lambda name: name in known or command.controller.state == "down", command.release
        )
    except InvalidGresRequest as error:
        command.fail(*filter(None, (error.detail, str(error))))
    if request.number("ntasks_per_tres") and not gres:
        command.log.error(
            "gres_job_state_validate: Failed to add generated GRES gres/gpu:0 (via ntasks_per_tres) "
            "to gres_list"
        )


def _fill_other(request: JobRequest, values: dict[str, Any]) -> None:
    request.set("tres_freq", values.get("gpu-freq") and f"gpu:{values['gpu-freq']}")
    if "cpu-freq" in values:
        for field, code in asdict(values["cpu-freq"]).items():
            request.set(field, code)
    request.set("overcommit", values.get("overcommit"))
    request.set("x11", 1 if "x11" in values else None)
    request.set("signal", values.get("signal"))
    request.set("distribution", values.get("distribution"))
    switches, wait = values.get("switches", (None, None))
    request.set("req_switch", switches)
    request.set("wait4switch", None if wait is None or wait < 0 else wait)
    request.requeue = request.requeue and 1
    flags = sum(
        bit.value for slot, word, bit in _BITFLAGS if slot in values and word in str(values[slot]).lower()
    )
    request.set("bitflags", flags or None)
