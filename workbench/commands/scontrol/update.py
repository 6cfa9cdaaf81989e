"""`scontrol update` of nodes, partitions and hierarchical resources."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from msgspec.structs import replace

from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import node_admin
from workbench.cluster.slurmctld.resource_admin import ResourceUpdate, update_resource
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import abbreviates, full_keyword
from workbench.commands.scontrol import update_job
from workbench.project.conf.nodes_and_partitions import parse_count
from workbench.project.settings import PartitionConf
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import BadHostlist, expand, node_sort_key
from workbench.slurm.states import PartitionState
from workbench.slurm.times import parse_time_limit
from workbench.util.text import split_commas

Pairs = list[tuple[str, str]]
HRES_KEYS = ("HRESName", "LayerName", "Count", "Nodes", "Base", "DisableLayer", "DisableHRES")
NODE_KEYS = ("NodeName", "State", "Reason")
PARTITION_KEYS = (
    "PartitionName", "State", "Default", "DefaultTime", "MaxTime", "MinNodes", "MaxNodes", "Nodes",
    "AllowGroups", "Hidden", "RootOnly", "DisableRootJobs",
)  # fmt: skip
_NODE_STATES = ("DRAIN", "DOWN", "FAIL", "IDLE", "RESUME", "UNDRAIN")
_OTHER_NODE_STATES = ("NORESP", "CANCEL_REBOOT", "FUTURE", "POWER_DOWN_ASAP", "POWER_DOWN_FORCE", "POWER_UP")


def update(command: CommandInvocation, words: list[str]) -> None:
    for word in words:
        if "=" not in word:
            _refuse(command, f"Invalid input: {word}")
    pairs = [(key, value) for key, _, value in (word.partition("=") for word in words)]

    def names(keyword: str, shortest: int) -> bool:
        return any(abbreviates(key, keyword, shortest) for key, _ in pairs)

    if names("HRESName", 4) or names("LayerName", 5):
        _resource(command, pairs)
    elif names("JobId", 3) or names("JobName", 4):
        update_job.update(command, pairs)
    elif names("StepId", 4) or names("ReservationName", 5):
        command.fail_not_modelled(f"update {pairs[0][0]}")
    elif names("NodeName", 3):
        _nodes(command, _by_key(command, pairs, NODE_KEYS))
    elif names("PartitionName", 3):
        _partition(command, _by_key(command, pairs, PARTITION_KEYS))
    else:
        command.abort(
            "No valid entity in update command",
            'Input line must include "NodeName", "PartitionName", "Reservation", "JobId", '
            'or "SlurmctldDebug"',
        )


def _refuse(command: CommandInvocation, text: str) -> NoReturn:
    command.abort(text, "Request aborted")


def _by_key(command: CommandInvocation, pairs: Pairs, keys: Sequence[str]) -> dict[str, str]:
    found = {}
    for key, value in pairs:
        sign = key[len(key.rstrip("+-")) :]
        full = full_keyword(key.rstrip("+-"), keys, 1)
        if full is None and keys is HRES_KEYS:
            _refuse(command, f"Invalid input: {key}={value}")
        found[full or command.fail_not_modelled(f"update {keys[0]} {key}")] = sign + value
    return found


def node_names(text: str) -> list[str]:
    """Expand a host list, or refuse it as slurmctld does."""
    try:
        return expand(text)
    except BadHostlist:
        raise SlurmError("ESLURM_INVALID_NODE_NAME") from None


def _nodes(command: CommandInvocation, given: dict[str, str]) -> None:
    state, reason = given.get("State"), given.get("Reason", "").strip('"') or None
    if state is not None:
        if full_keyword(state, _OTHER_NODE_STATES, 3):
            command.fail_not_modelled(f"update State={state}")
        state = full_keyword(state, _NODE_STATES, 3) or command.abort(
            f"Invalid input: State={state}", "Request aborted", f"Valid states are: {' '.join(_NODE_STATES)}"
        )
    if state in ("DRAIN", "DOWN", "FAIL") and not reason:
        command.abort("You must specify a reason when DOWNING or DRAINING a node. Request denied")
    if not state and not reason:
        command.abort("No changes specified")
    controller, text = command.controller, given["NodeName"]

    def change() -> None:
        names = list(controller.nodes.by_name) if text.upper() == "ALL" else node_names(text)
        node_admin.update_nodes(controller, names, state, reason, command.user)

    command.rpc(change, "slurm_update error", lock="write")


def _partition_state(text: str) -> PartitionState | None:
    return full_keyword(text, PartitionState, 1)


def _yes(text: str) -> bool | None:
    return True if abbreviates(text, "YES", 1) else False if abbreviates(text, "NO", 1) else None


_PARTITION_FIELDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "State": ("state", _partition_state),
    "Default": ("default", _yes),
    "DefaultTime": ("default_minutes", parse_time_limit),
    "MaxTime": ("max_minutes", parse_time_limit),
    "MinNodes": ("min_nodes", parse_count),
    "MaxNodes": ("max_nodes", parse_count),
}


def _partition(command: CommandInvocation, given: dict[str, str]) -> None:
    controller, name = command.controller, given.pop("PartitionName")
    if not given:
        command.fail("No changes specified")
    changes = {}
    for key, (field, parse) in _PARTITION_FIELDS.items():
        if key in given:
            changes[field] = parse(given[key])
            if changes[field] is None:
                _refuse(command, f"Invalid input: {key}={given[key]}")

    def change() -> None:
        if name not in controller.partitions:
            raise SlurmError("ESLURM_INVALID_PARTITION_NAME")
        old = controller.partitions[name].conf
        values = old.values | {key.lower(): value for key, value in given.items()}
        nodes = (
            _new_nodes(old, given["Nodes"], list(controller.nodes.by_name)) if "Nodes" in given else old.nodes
        )
        node_admin.update_partition(
            controller, replace(old, values=values, nodes=nodes, **changes), command.user
        )
        for other in controller.partitions.values() if changes.get("default") else ():
            other.conf = replace(other.conf, default=other.name == name)

    command.rpc(change, "slurm_update error", lock="write")


def _new_nodes(old: PartitionConf, text: str, everything: list[str]) -> tuple[str, ...]:
    named = set(everything if text.upper() == "ALL" else node_names(text.lstrip("+-")))
    nodes = {"+": named.union(old.nodes), "-": set(old.nodes) - named}.get(text[:1], named)
    return tuple(sorted(nodes, key=node_sort_key))


def _resource(command: CommandInvocation, pairs: Pairs) -> None:
    given = _by_key(command, pairs, HRES_KEYS)
    if not given.get("HRESName"):
        _refuse(command, "HRESName is required")
    if not given.keys() - {"HRESName", "LayerName"}:
        _refuse(command, "No updates specified")
    count, base = given.get("Count"), given.get("Base")
    if count is not None and not (
        count == "-1" or (re.fullmatch("[0-9]{1,10}", count) and int(count) < INFINITE)
    ):
        _refuse(command, f'Invalid Count "{count}"')
    if base and not re.fullmatch(r"([^:,]+:[0-9]{1,10}(,|$))+", base):
        _refuse(command, f'Invalid Base "{base}"')
    amounts = (item.partition(":") for item in split_commas(base))
    wanted = ResourceUpdate(
        name=given["HRESName"],
        layer=given.get("LayerName"),
        count=None if count is None else int(count) & INFINITE,
        nodes=given.get("Nodes"),
        base=None if base is None else tuple((name, int(amount)) for name, _, amount in amounts),
        disable_layer=given.get("DisableLayer"),
        disable_hres=given.get("DisableHRES"),
    )
    try:
        command.controller.rpc(lambda: update_resource(command.controller, wanted, command.user))
    except SlurmError as refusal:
        _refuse(command, f"Failed to update HRES: {refusal}")
