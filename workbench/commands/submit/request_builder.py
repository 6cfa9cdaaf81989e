"""Final options as the job_desc that the controller gets."""

import posixpath
import re
from typing import Any

from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.commands.invocation import CommandInvocation
from workbench.commands.submit.parsed_options import ParsedOptions
from workbench.slurm.hostlist import BadHostlist, compress, expand, node_sort_key
from workbench.slurm.times import parse_seconds
from workbench.util.text import split_commas

REQUEST_FIELDS = frozenset(JobRequest.__struct_fields__)
# Slurm's job flags, by the option and the value that sets each.
_BITFLAGS = (
    ("kill-on-invalid-dep", "yes", 1 << 0),
    ("kill-on-invalid-dep", "no", 1 << 1),
    ("gres-flags", "enforce-binding", 1 << 4),
    ("spread-job", "", 1 << 8),
    ("use-min-nodes", "", 1 << 9),
    ("ntasks", "", 1 << 14),
    ("cpus-per-task", "", 1 << 15),
    ("gres-flags", "disable-binding", 1 << 19),
    ("gres-flags", "one-task-per-sharing", 1 << 38),
    ("gres-flags", "multiple-tasks-per-sharing", 1 << 39),
    ("stepmgr", "", 1 << 41),
    ("spread-segments", "", 1 << 43),
    ("consolidate-segments", "", 1 << 44),
)
# The fields that an option fills together with others, or after a change of form.
_SOURCES = {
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


def set_request_field(request: JobRequest, field: str, value: Any) -> None:
    """Set a field of job_desc by Slurm's name for it."""
    if field in REQUEST_FIELDS:
        setattr(request, field, value)
    elif value is not None:
        request.other[field] = value


def build_request(command: CommandInvocation, options: ParsedOptions, default_name: str) -> JobRequest:
    _check_exclusions(command, options)
    values = options.values
    request = JobRequest(command.user.uid, command.user.gid, name=default_name, argv=tuple(options.argv))
    for option, _ in options.given.values():
        if option.field and option.slot in values:
            set_request_field(request, option.field, values[option.slot])
            request.typed[option.field] = options.typed.get(option.slot, "")
    for field, slots in _SOURCES.items():
        if typed := " ".join(options.typed[slot] for slot in slots if slot in options.typed):
            request.typed[field] = typed
    request.submit_line = " ".join([command.name, *command.args])
    request.work_dir = values.get("chdir", command.process.cwd)
    request.licenses = _joined(values.get("licenses"), values.get("resources"))
    request.priority = 0 if "hold" in values else values.get("priority") or None
    request.immediate = 1 if values.get("immediate") == 1 else None
    for field in ("std_in", "std_out", "std_err"):
        if path := values.get(_SOURCES[field][0]):
            set_request_field(request, field, posixpath.join(request.work_dir or "/", path))
    _fill_tres(command, request, values)
    _fill_size(command, request, values)
    _fill_other(request, values)
    return request


def _check_exclusions(command: CommandInvocation, options: ParsedOptions) -> None:
    if sum(slot in options.values for slot in ("mem", "mem-per-cpu", "mem-per-gpu")) > 1:
        command.fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
    if "exclusive" in options.given and "oversubscribe" in options.given:
        command.fatal("--exclusive and --oversubscribe options are mutually exclusive")
    if "bb" in options.values and "bbf" in options.values:
        command.fail("Cannot specify both --burst-buffer and --bbf")
    if "quiet" in options.values and "verbose" in options.values:
        command.fail("don't specify both --verbose (-v) and --quiet (-Q)")


def _joined(*texts: str | None) -> str | None:
    return ",".join(filter(None, texts)) or None


def _gpus(text: object) -> str | None:
    return _joined(*(f"gres/gpu:{item}" for item in split_commas(str(text or ""))))


def _fill_tres(command: CommandInvocation, request: JobRequest, values: dict[str, Any]) -> None:
    gres = values.get("gres", "")
    request.tres_per_job = _gpus(values.get("gpus"))
    request.tres_per_node = _joined(
        _gpus(values.get("gpus-per-node")), gres if gres.lower() != "none" else ""
    )
    request.tres_per_socket = _gpus(values.get("gpus-per-socket"))
    per_task = split_commas(values.get("tres-per-task"))
    for item in split_commas(_gpus(values.get("gpus-per-task"))):
        per_task.insert(0, "=".join(item.rsplit(":", 1)))
    if cpus := re.search(r"(?:^|,)cpu[:=]([0-9]{1,9})", ",".join(per_task)):
        request.cpus_per_task = request.cpus_per_task or int(cpus[1])
    elif request.cpus_per_task:
        per_task.insert(0, f"cpu={request.cpus_per_task}")
    request.tres_per_task = _joined(*per_task)
    everything = _joined(request.tres_per_job, request.tres_per_node, request.tres_per_socket, *per_task)
    known = split_commas(command.controller.conf.get("GresTypes"))
    unknown = any(name not in known for name in re.findall(r"gres/([^:=,]*)", everything or ""))
    if unknown and command.controller.state != "down":  # The command checks, so job_submit never sees it.
        command.fail(str(SlurmError("ESLURM_INVALID_GRES")))


def requested_nodes(command: CommandInvocation, values: dict[str, Any]) -> list[str]:
    text = values.get("nodelist", "")
    if path := values.get("nodefile") or (text if "/" in text else ""):
        if (data := command.read_file(path)) is None:
            command.fail(f'"{path}" is not a valid node file')
        text = re.sub("#.*|\r", "", data.decode(errors="replace"))
    try:
        return sorted(set(expand(text)), key=node_sort_key)
    except BadHostlist:
        command.fatal("Invalid node list specified")


def _fill_size(command: CommandInvocation, request: JobRequest, values: dict[str, Any]) -> None:
    nodes = requested_nodes(command, values)
    request.req_nodes = compress(nodes) or None
    least, most = values.get("nodes") or (len(nodes) or None, 0)
    tasks, per_node = request.num_tasks, request.ntasks_per_node
    if tasks and least is not None:
        if tasks < least:
            command.log.info(
                f"warning: can't run {tasks} processes on {least} nodes, setting nnodes to {tasks}"
            )
        least, most = min(least, tasks), tasks if tasks < least else min(most, tasks)
    elif tasks and per_node:
        least = -(-tasks // per_node)
    request.min_nodes, request.max_nodes = least, most or None
    estimate = tasks or (max(least or 1, 1) * (per_node or 1) if most in (0, least) else 1)
    request.min_cpus = (least or 1) if "overcommit" in values else estimate * (request.cpus_per_task or 1)
    if request.cpus_per_task:
        request.pn_min_cpus = max(request.pn_min_cpus or 0, request.cpus_per_task)


def _fill_other(request: JobRequest, values: dict[str, Any]) -> None:
    set_request_field(request, "cpus_per_tres", _gpus(values.get("cpus-per-gpu")))
    set_request_field(request, "mem_per_tres", _gpus(values.get("mem-per-gpu")))
    set_request_field(request, "tres_freq", values.get("gpu-freq") and f"gpu:{values['gpu-freq']}")
    per_task = re.search(r"gres/gpu[^,=]*=([0-9]+)", request.tres_per_task or "")
    if binding := values.get("gpu-bind") or (per_task and f"per_task:{per_task[1]}"):
        request.other.setdefault("tres_bind", f"gres/gpu:{binding}")
    if switches := re.fullmatch(r"([0-9]{1,9})(?:@(.*))?", values.get("switches", "")):
        set_request_field(request, "req_switch", int(switches[1]))
        set_request_field(request, "wait4switch", switches[2] and max(parse_seconds(switches[2]), 0))
    flags = sum(bit for slot, word, bit in _BITFLAGS if slot in values and word in str(values[slot]).lower())
    set_request_field(request, "bitflags", flags or None)


def exported_environment(environment: dict[str, str], export: str | None) -> dict[str, str]:
    """What --export lets through. Slurm's own variables always pass."""
    items = split_commas(export or "ALL")
    everything = any(item.upper() == "ALL" for item in items)
    kept = {
        name: value
        for name, value in environment.items()
        if everything or name in items or name.startswith("SLURM_")
    }
    return kept | {name: value for name, sign, value in (item.partition("=") for item in items) if sign}
