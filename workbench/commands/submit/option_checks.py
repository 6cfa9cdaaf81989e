"""Rejects conflicting options and combines related ones, as the commands do after cli_filter has run."""

import re
from contextlib import suppress

from workbench.cluster.slurmctld.field_checks import allows_specialized_cores
from workbench.commands.invocation import CommandInvocation
from workbench.commands.submit.input_variables import slurm_variable
from workbench.commands.submit.parsed_options import NODE_LAYOUT_OPTIONS, ParsedOptions
from workbench.commands.submit.special_types import unknown_cpu_binding
from workbench.slurm.releases import Behaviour
from workbench.slurm.tres import InvalidTres, tres_items
from workbench.util.text import split_commas

_MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
_NOT_PER_TASK = ("mem", "energy", "node", "billing", "fs", "vmem", "pages", "bb")
_UNLIMITED_TASKS = 0xFFFF
# The values that each hint sets. None removes a value.
_HINTS: dict[str, dict[str, int | None]] = {
    "compute_bound": {"sockets-per-node": None, "cores-per-socket": None, "threads-per-core": 1},
    "memory_bound": {"cores-per-socket": 1, "threads-per-core": 1},
    "multithread": {"threads-per-core": None, "ntasks-per-core": _UNLIMITED_TASKS},
    "nomultithread": {"threads-per-core": 1},
}


def resolve_options(command: CommandInvocation, options: ParsedOptions) -> None:
    """Check the options in Slurm's order, and update `options.values` with the values that they imply."""
    values = options.values
    release = command.release
    has_gpus_twice = "gres/gpu" in values.get("gres", "") and "gpus-per-node" in values
    if has_gpus_twice and release.has(Behaviour.GPUS_PER_NODE_EXCLUDES_GRES):
        command.fatal("--gpus-per-node and --gres=gpu are mutually exclusive.")
    _check_tasks_per_gpu(command, options)
    _check_specialized_cores(command, options)
    _resolve_memory(command, options)
    if options.is_explicit("exclusive") and options.is_explicit("oversubscribe"):
        command.fatal("--exclusive and --oversubscribe options are mutually exclusive")
    if release.has(Behaviour.CPUS_PER_TASK_FILLS_TRES_PER_TASK):
        _resolve_tres_per_task(command, options)
        _resolve_cpus_per_gpu(command, options)
    else:
        _check_separate_tres_per_task(command, options)
    segment, (nodes, _) = values.get("segment"), values.get("nodes", (0, 0))
    if segment and nodes > segment and nodes % segment and release.has(Behaviour.SEGMENT_MUST_DIVIDE_NODES):
        command.fatal(
            f"--segment={segment} does not fit the job size ({nodes}): node count must be evenly divisible "
            "by segment size"
        )
    if nodes < 0:
        command.fail(f"invalid number of nodes (-N {nodes}-{nodes})")
    if "quiet" in values and "verbose" in values:
        command.fail("don't specify both --verbose (-v) and --quiet (-Q)")
    has_step_manager = "stepmgr" in values or "enable_stepmgr" in command.controller.conf.options(
        "SlurmctldParameters"
    )
    if "resv-ports" in values and command.name != "srun" and not has_step_manager:
        command.fail("Slurmstepd step management must be enabled to use --resv-ports for job allocations")
    if "bb" in values and "bbf" in values:
        name = "bb" if command.name == "salloc" else "burst-buffer"
        command.fail(f"Cannot specify both --{name} and --bbf")
    if command.name == "srun":
        _check_srun_options(command, options)
    _resolve_hint(command, options)
    tasks, threads = values.get("ntasks-per-core", 0), values.get("threads-per-core")
    if threads and tasks > threads and release.has(Behaviour.TASKS_PER_CORE_MUST_FIT_THREADS):
        command.fail(f"--ntasks-per-core ({tasks}) can not be bigger than --threads-per-core ({threads})")
    if "deadline" in values and values["deadline"] < values.get("begin", 0):
        command.fail("Incompatible begin and deadline time specification")


def _check_tasks_per_gpu(command: CommandInvocation, options: ParsedOptions) -> None:
    values = options.values
    if "ntasks-per-gpu" not in values and "ntasks-per-tres" not in values:
        return
    if options.is_explicit("ntasks-per-gpu") and options.is_explicit("ntasks-per-tres"):
        per_gpu, per_tres = values["ntasks-per-gpu"], values["ntasks-per-tres"]
        if per_gpu != per_tres:
            command.fatal(
                f"Inconsistent values set to --ntasks-per-gpu={per_gpu} and --ntasks-per-tres={per_tres}"
            )
    for name in ("tres-per-task", "gpus-per-task", "gpus-per-socket", "ntasks-per-node"):
        if name not in values:
            continue
        source = slurm_variable(name) if name in options.from_environment else f"--{name}"
        if source != "SLURM_TRES_PER_TASK" or "gres/gpu" in values[name]:
            command.fatal(f"{source} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU")


def _check_specialized_cores(command: CommandInvocation, options: ParsedOptions) -> None:
    if options.is_explicit("core-spec") and options.is_explicit("thread-spec"):
        command.fatal("-S/--core-spec and --thred-spec options are mutually exclusive")  # Slurm's spelling.
    allowed = allows_specialized_cores(command.controller.conf)
    if not allowed and ("core-spec" in options.values or "thread-spec" in options.values):
        name = "--thread-spec" if "thread-spec" in options.values else "-S"
        command.log.error(
            f"Ignoring {name} since it's not allowed by configuration (AllowSpecResourcesUsage = No)"
        )


def _check_srun_options(command: CommandInvocation, options: ParsedOptions) -> None:
    values = options.values
    if "exact" in values and "whole" in values:
        command.fail("--exact and --whole are mutually exclusive.")
    if "parsable" in values and "async" not in values:
        command.fail("--parsable requires --async.")
    if "relative" in values and values.keys() & {"exclude", "nodelist"}:
        command.fail("-r,--relative not allowed with -w,--nodelist or -x,--exclude.")
    if (unknown := unknown_cpu_binding(values.get("cpu-bind", "none"))) is not None:
        command.log.error(f'unrecognized --cpu-bind argument "{unknown}"')
        command.fatal("Failed to parse --cpu-bind= values.")
    if {"exclusive", "overlap"} <= options.given.keys() - options.from_environment:
        command.fail("--exclusive and --overlap are mutually exclusive")
    if "pty" in values and values.keys() & {"error", "input", "output"}:
        command.fail("--error/--input/--output are incompatible with --pty")


def _resolve_memory(command: CommandInvocation, options: ParsedOptions) -> None:
    explicit = [name for name in _MEMORY_OPTIONS if name in options.given.keys() - options.from_environment]
    if len(explicit) > 1:
        command.fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
    if explicit:
        options.unset(*(name for name in _MEMORY_OPTIONS if name not in explicit))
    elif len((options.values.keys() | options.from_environment) & set(_MEMORY_OPTIONS)) > 1:
        command.fatal("SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.")


def _resolve_tres_per_task(command: CommandInvocation, options: ParsedOptions) -> None:
    """Merge --gpus-per-task and --cpus-per-task into --tres-per-task, and bind each task to its GRES."""
    values = options.values
    items = [re.sub("^(gres|license):", r"\1/", item) for item in split_commas(values.get("tres-per-task"))]
    for name in _NOT_PER_TASK:
        if any(item.lower().startswith(name) for item in items):
            command.fatal(f"Invalid TRES for --tres-per-task: {name}")

    separator = "=" if command.release.has(Behaviour.TRES_PER_TASK_USES_EQUALS) else ":"

    def merge(option: str, tres: str, count: int) -> None:
        index = next((index for index, item in enumerate(items) if tres.lower() in item.lower()), None)
        if index is None:
            items[:0] = [f"{tres}{separator}{count}"] if count else []
        elif options.is_explicit(option) and options.is_explicit("tres-per-task"):
            command.fatal(
                f"You can not have --tres-per-task={tres}{separator} and --{option} "
                "please use one or the other"
            )
        elif options.is_explicit(option):
            items[index : index + 1] = [f"{tres}{separator}{count}"] if count else []

    for item in split_commas(values.get("gpus-per-task")):
        *gpu_type, count = re.split("[:=]", item, maxsplit=1)
        merge("gpus-per-task", ":".join(["gres/gpu", *gpu_type]), _leading_count(count))
    merge("cpus-per-task", "cpu", values.get("cpus-per-task", 0))
    if not items:
        options.unset("tres-per-task")
        return
    values["tres-per-task"] = ",".join(items)
    _read_cpus_per_task(command, options, separator)
    if command.release.has(Behaviour.GPUS_PER_TASK_SETS_TRES_BIND):
        _bind_gres_to_tasks(options)


def _check_separate_tres_per_task(command: CommandInvocation, options: ParsedOptions) -> None:
    """Check --tres-per-task in a release that does not merge other options into it."""
    values, advice = options.values, "please use one or the other"
    text = values.get("tres-per-task", "").lower()
    if "gpu:" in text and "gpus-per-task" in values:
        command.fatal(f"You can not have --tres-per-task=gres:gpu: and --gpus-per-task {advice}")
    if "cpu:" in text and "cpus-per-task" in values:
        command.fatal(f"You can not have --tres-per-task=cpu: and -c {advice}")
    _read_cpus_per_task(command, options, ":")


def _read_cpus_per_task(command: CommandInvocation, options: ParsedOptions, separator: str) -> None:
    values = options.values
    if cpus := re.search(f"(?:^|,)cpu[:{separator}]([^,]*)", values.get("tres-per-task", "")):
        values["cpus-per-task"] = _leading_count(cpus[1])
        if not values["cpus-per-task"]:
            command.fatal(f"Invalid --tres-per-task=cpu{separator}0")


def _leading_count(text: str) -> int:
    found = re.match("[0-9]{1,9}", text)
    return int(found[0]) if found else 0


def _bind_gres_to_tasks(options: ParsedOptions) -> None:
    given = options.values.get("tres-bind", "")
    counts: dict[str, int] = {}
    with suppress(InvalidTres):  # The check of the GRES request reports it.
        for item in tres_items(options.values["tres-per-task"], "gres"):
            if item.name and item.name not in given:
                counts[item.name] = counts.get(item.name, 0) + item.count
    bindings = [f"gres/{name}:per_task:{counts[name]}" for name in sorted(counts, key="gpu".__eq__)]
    if bindings:
        options.values["tres-bind"] = "+".join(filter(None, (given, *bindings)))


def _resolve_cpus_per_gpu(command: CommandInvocation, options: ParsedOptions) -> None:
    """Choose between CPUs per task and CPUs per GPU. An explicit option overrides a variable."""
    values = options.values
    if "cpus-per-gpu" not in values or "cpus-per-task" not in values:
        return
    per_task_is_explicit = options.is_explicit("cpus-per-task") or options.is_explicit("tres-per-task")
    if per_task_is_explicit == options.is_explicit("cpus-per-gpu"):
        command.fatal("--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive")
    if per_task_is_explicit:
        options.unset("cpus-per-gpu")
        return
    others = [item for item in split_commas(values["tres-per-task"]) if not item.startswith("cpu")]
    options.unset("cpus-per-task", "tres-per-task")
    if others:
        values["tres-per-task"] = ",".join(others)


def _resolve_hint(command: CommandInvocation, options: ParsedOptions) -> None:
    """Apply --hint, unless an option of the same or a higher precedence describes the layout."""
    values = options.values
    if "hint" not in values:
        return
    layout = [*NODE_LAYOUT_OPTIONS, "extra-node-info", "ntasks-per-core"]
    if values.get("cpu-bind", "v").lower() not in ("v", "verbose"):
        layout.append("cpu-bind")
    conflicts = [name for name in layout if name in values]
    if any(map(options.is_explicit, conflicts)) or (conflicts and not options.is_explicit("hint")):
        options.unset("hint")
        return
    options.unset(*conflicts)
    for hint in values["hint"].split(","):
        if hint.lower() == "help":
            command.fail_not_modelled("--hint=help")
        if hint.lower() not in _HINTS:
            command.fail(f'unrecognized --hint argument "{hint}", see --hint=help')
        for name, value in _HINTS[hint.lower()].items():
            options.store(name, value)
