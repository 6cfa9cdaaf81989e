"""Derives a job's node, task and CPU counts from its options, as sbatch, srun and salloc do."""

import math
import re
from typing import Any

from msgspec import Struct

from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.submit.parsed_options import BAD_OPTION_STATUS, NODE_LAYOUT_OPTIONS, ParsedOptions
from workbench.slurm.hostlist import BadHostlist, compress, expand, node_sort_key
from workbench.slurm.releases import Behaviour


class JobSize(Struct):
    """The fields of job_desc that give a job's size. None means "not set"."""

    min_cpus: int
    min_nodes: int | None
    max_nodes: int | None
    req_nodes: str | None
    num_tasks: int | None
    cpus_per_task: int | None
    pn_min_cpus: int | None
    ntasks_per_tres: int | None


def _listed_nodes(command: CommandInvocation, values: dict[str, Any]) -> list[str]:
    text = values.get("nodelist", "")
    if path := values.get("nodefile") or (text if "/" in text else ""):
        if (data := command.read_file(path)) is None:
            command.log.error(
                f"slurm_allocate_resources error opening file {path}, No such file or directory"
            )
            if "nodefile" in values:
                command.fail("Invalid --nodefile node file", status=BAD_OPTION_STATUS)
            raise CommandExit(1)
        text = re.sub("#.*|\r", "", data.decode(errors="replace"))
    try:
        return list(expand(text))
    except BadHostlist:
        command.fatal("Invalid node list specified")


def requested_nodes(command: CommandInvocation, values: dict[str, Any]) -> list[str]:
    """Return the sorted node names from --nodelist or --nodefile."""
    return sorted(set(_listed_nodes(command, values)), key=node_sort_key)


def is_arbitrary(values: dict[str, Any]) -> bool:
    return bool(values.get("distribution", "").startswith("arbitrary"))


def derive_size(command: CommandInvocation, options: ParsedOptions) -> JobSize:
    """Return the job's size. If the other options imply --ntasks, it is added to `options.values`."""
    values = options.values
    nodes = requested_nodes(command, values)
    has_node_count = "nodes" in values or "nodelist" in values or bool(nodes)
    is_exact = is_arbitrary(values) and command.name == "srun"
    min_nodes, max_nodes = values.get("nodes", (len(nodes) if has_node_count else 1, len(nodes) * is_exact))
    _apply_distribution(command, options, min_nodes)
    tasks, per_node = values.get("ntasks", 1), values.get("ntasks-per-node")
    has_task_count = "ntasks" in values
    if not has_task_count:
        tasks = _estimate_tasks(command, values, min_nodes, max_nodes, has_node_count)
    elif has_node_count and tasks < min_nodes:
        _warn_of_fewer_nodes(command, tasks, min_nodes)
        min_nodes = max_nodes = tasks
        if command.name == "srun" and "nodes" not in values:
            nodes = nodes[:tasks]
    else:
        max_nodes = min(max_nodes, tasks)
    is_older_srun = command.name == "srun" and not command.release.has(Behaviour.SRUN_KEEPS_TASKS_PER_NODE)
    if is_older_srun and has_task_count and has_node_count:
        _drop_mismatched_tasks_per_node(command, options, min_nodes)
    cpus_per_task = values.get("cpus-per-task")
    cpus_for_tasks = tasks * (cpus_per_task or min(min_nodes, 1))  # With `--nodes=0`, the default is no CPUs.
    min_cpus = max(min_nodes, 1) if "overcommit" in values else cpus_for_tasks
    if not has_node_count:
        is_derived = "ntasks" in values and command.release.has(Behaviour.TASK_COUNTS_SET_MIN_NODES)
        min_nodes = -(-tasks // per_node) if per_node and is_derived else None
    return JobSize(
        min_cpus=min_cpus,
        min_nodes=min_nodes,
        max_nodes=max_nodes or None,
        req_nodes=compress(_listed_nodes(command, values) if is_arbitrary(values) else nodes) or None,
        num_tasks=values.get("ntasks"),
        cpus_per_task=cpus_per_task,
        pn_min_cpus=max(values.get("mincpus", 0), cpus_per_task or 0) or None,
        ntasks_per_tres=values.get("ntasks-per-tres") or values.get("ntasks-per-gpu"),
    )


def _apply_distribution(command: CommandInvocation, options: ParsedOptions, min_nodes: int) -> None:
    values = options.values
    method, _, plane_size = values.get("distribution", "").partition("=")
    if method.startswith("arbitrary"):
        if options.is_explicit("nodes"):
            command.fail("--nodes is incompatible with --distribution=arbitrary")
        if not (listed := _listed_nodes(command, values)):
            command.fail(
                "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option"
            )
        values.setdefault("ntasks", len(listed))
    elif (
        plane_size and command.name != "srun" and (min_nodes - 1) * int(plane_size) >= values.get("ntasks", 1)
    ):
        command.fail("Too few processes for the requested {plane,node} distribution")


def _estimate_tasks(
    command: CommandInvocation, values: dict[str, Any], min_nodes: int, max_nodes: int, has_node_count: bool
) -> int:
    """Return the task count of a job without --ntasks, and set that option if Slurm treats it as given."""
    is_srun, is_range = command.name == "srun", max_nodes not in (0, min_nodes)
    if per_node := values.get("ntasks-per-node"):
        tasks = 1 if is_range and not is_srun else min_nodes * per_node
        stays_unset = is_range or command.release.has(Behaviour.TASKS_PER_NODE_LEAVES_NUM_TASKS_UNSET)
        implied = is_srun or not stays_unset
    elif is_range or not (has_node_count or "extra-node-info" in values):
        tasks, implied = 1, False
    else:
        layout = [values[name] for name in NODE_LAYOUT_OPTIONS if name in values]
        implied = len(layout) == len(NODE_LAYOUT_OPTIONS) if is_srun else bool(layout)
        tasks = max(min_nodes, command.name == "sbatch") * (math.prod(layout) if implied else 1)
    if implied:
        values["ntasks"] = tasks
    return tasks


def resolve_step_size(command: CommandInvocation, options: ParsedOptions) -> None:
    """Settle conflicts between a step's node and task counts, most of which come from the job's variables."""
    values = options.values
    if "nodes" not in values or "ntasks" not in values:
        return
    tasks, per_node = values["ntasks"], values.get("ntasks-per-node")
    if tasks < values["nodes"][0]:
        _warn_of_fewer_nodes(command, tasks, values["nodes"][0])
        options.from_environment.discard("nodes")
    values["nodes"] = min_nodes, max_nodes = min(values["nodes"][0], tasks), min(values["nodes"][1], tasks)
    if per_node and options.is_explicit("nodes") and not options.is_explicit("ntasks"):
        values["ntasks"] = min_nodes * per_node
    elif not command.release.has(Behaviour.SRUN_KEEPS_TASKS_PER_NODE):
        _drop_mismatched_tasks_per_node(command, options, min_nodes)
    elif per_node and 0 < max_nodes * per_node < tasks:
        _drop_tasks_per_node(command, options, f"maximum number of requested nodes {max_nodes}")


def _drop_mismatched_tasks_per_node(command: CommandInvocation, options: ParsedOptions, nodes: int) -> None:
    """Apply the rule of older releases that --ntasks-per-node must be the task count divided by the nodes."""
    per_node = options.values.get("ntasks-per-node")
    if per_node and nodes and per_node != options.values["ntasks"] // nodes:
        _drop_tasks_per_node(command, options, f"number of requested nodes {nodes}")


def _drop_tasks_per_node(command: CommandInvocation, options: ParsedOptions, node_count: str) -> None:
    tasks, per_node = options.values["ntasks"], options.values["ntasks-per-node"]
    if tasks > per_node:
        command.log.info(
            f"warning: can't honor --ntasks-per-node set to {per_node} which doesn't match the requested "
            f"tasks {tasks} with the {node_count}. Ignoring --ntasks-per-node."
        )
    options.unset("ntasks-per-node")


def _warn_of_fewer_nodes(command: CommandInvocation, tasks: int, nodes: int) -> None:
    command.log.info(f"warning: can't run {tasks} processes on {nodes} nodes, setting nnodes to {tasks}")
