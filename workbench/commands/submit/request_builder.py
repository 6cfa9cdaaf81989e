"""Builds the job request (Slurm's job_desc) from a command's final options."""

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
# The bits of job_desc.bitflags, each with the option and the value that set it.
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


def set_request_field(request: JobRequest, field: str, value: Any) -> None:
    """Set a field of job_desc by Slurm's name for it."""
    if field in REQUEST_FIELDS:
        setattr(request, field, value)
    elif value is not None:
        request.other[field] = value


def build_request(command: CommandInvocation, options: ParsedOptions, default_name: str) -> JobRequest:
    _check_conflicting_options(command, options)
    values = options.values
    request = JobRequest(command.user.uid, command.user.gid, name=default_name, argv=tuple(options.argv))
    for option, _ in options.given.values():
        if option.field and option.slot in values:
            set_request_field(request, option.field, values[option.slot])
            request.typed[option.field] = options.typed.get(option.slot, "")
    for field, slots in _OPTIONS_BY_FIELD.items():
        if typed := " ".join(options.typed[slot] for slot in slots if slot in options.typed):
            request.typed[field] = typed
    request.submit_line = " ".join([command.name, *command.args])
    request.work_dir = values.get("chdir", command.process.cwd)
    request.licenses = _join_commas(values.get("licenses"), values.get("resources"))
    request.priority = 0 if "hold" in values else values.get("priority") or None
    request.immediate = 1 if values.get("immediate") == 1 else None
    for field in ("std_in", "std_out", "std_err"):
        if path := values.get(_OPTIONS_BY_FIELD[field][0]):
            set_request_field(request, field, posixpath.join(request.work_dir or "/", path))
    _fill_tres(command, request, values)
    _fill_size(command, request, values)
    _fill_other(request, values)
    return request


def _check_conflicting_options(command: CommandInvocation, options: ParsedOptions) -> None:
    if sum(slot in options.values for slot in ("mem", "mem-per-cpu", "mem-per-gpu")) > 1:
        command.fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
    if "exclusive" in options.given and "oversubscribe" in options.given:
        command.fatal("--exclusive and --oversubscribe options are mutually exclusive")
    if "bb" in options.values and "bbf" in options.values:
        command.fail("Cannot specify both --burst-buffer and --bbf")
    if "quiet" in options.values and "verbose" in options.values:
        command.fail("don't specify both --verbose (-v) and --quiet (-Q)")


def _join_commas(*texts: str | None) -> str | None:
    return ",".join(filter(None, texts)) or None


def _gpu_tres(text: object) -> str | None:
    return _join_commas(*(f"gres/gpu:{item}" for item in split_commas(str(text or ""))))


def _fill_tres(command: CommandInvocation, request: JobRequest, values: dict[str, Any]) -> None:
    gres = values.get("gres", "")
    request.tres_per_job = _gpu_tres(values.get("gpus"))
    request.tres_per_node = _join_commas(
        _gpu_tres(values.get("gpus-per-node")), gres if gres.lower() != "none" else ""
    )
    request.tres_per_socket = _gpu_tres(values.get("gpus-per-socket"))
    per_task = split_commas(values.get("tres-per-task"))
    for item in split_commas(_gpu_tres(values.get("gpus-per-task"))):
        per_task.insert(0, "=".join(item.rsplit(":", 1)))
    if cpus := re.search(r"(?:^|,)cpu[:=]([0-9]{1,9})", ",".join(per_task)):
        request.cpus_per_task = request.cpus_per_task or int(cpus[1])
    elif request.cpus_per_task:
        per_task.insert(0, f"cpu={request.cpus_per_task}")
    request.tres_per_task = _join_commas(*per_task)
    all_tres = _join_commas(request.tres_per_job, request.tres_per_node, request.tres_per_socket, *per_task)
    known = split_commas(command.controller.conf.get("GresTypes"))
    unknown = any(name not in known for name in re.findall(r"gres/([^:=,]*)", all_tres or ""))
    if unknown and command.controller.state != "down":  # job_submit never sees such a request.
        command.fail(str(SlurmError("ESLURM_INVALID_GRES")))


def requested_nodes(command: CommandInvocation, values: dict[str, Any]) -> list[str]:
    """Return the sorted node names from --nodelist or --nodefile."""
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
    min_nodes, max_nodes = values.get("nodes") or (len(nodes) or None, 0)
    tasks, per_node = request.num_tasks, request.ntasks_per_node
    if tasks and min_nodes is not None:
        if tasks < min_nodes:
            command.log.info(
                f"warning: can't run {tasks} processes on {min_nodes} nodes, setting nnodes to {tasks}"
            )
        min_nodes, max_nodes = min(min_nodes, tasks), tasks if tasks < min_nodes else min(max_nodes, tasks)
    elif tasks and per_node:
        min_nodes = -(-tasks // per_node)
    request.min_nodes, request.max_nodes = min_nodes, max_nodes or None
    estimated_tasks = tasks or (
        max(min_nodes or 1, 1) * (per_node or 1) if max_nodes in (0, min_nodes) else 1
    )
    request.min_cpus = (
        (min_nodes or 1) if "overcommit" in values else estimated_tasks * (request.cpus_per_task or 1)
    )
    if request.cpus_per_task:
        request.pn_min_cpus = max(request.pn_min_cpus or 0, request.cpus_per_task)


def _fill_other(request: JobRequest, values: dict[str, Any]) -> None:
    set_request_field(request, "cpus_per_tres", _gpu_tres(values.get("cpus-per-gpu")))
    set_request_field(request, "mem_per_tres", _gpu_tres(values.get("mem-per-gpu")))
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
    """Return the variables that --export passes to the job. SLURM_* variables are always passed."""
    items = split_commas(export or "ALL")
    export_all = any(item.upper() == "ALL" for item in items)
    kept = {
        name: value
        for name, value in environment.items()
        if export_all or name in items or name.startswith("SLURM_")
    }
    return kept | {name: value for name, equals, value in (item.partition("=") for item in items) if equals}
