"""The `scontrol update` subcommand for nodes, partitions and hierarchical resources."""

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
    "AllowGroups", "Hidden", "RootOnly", "DisableRootJobs", "QOS", "AllowAccounts", "DenyAccounts",
    "AllowQos", "DenyQos",
)  # fmt: skip
_NODE_STATES = ("DRAIN", "DOWN", "FAIL", "IDLE", "RESUME", "UNDRAIN")
_OTHER_NODE_STATES = ("NORESP", "CANCEL_REBOOT", "FUTURE", "POWER_DOWN_ASAP", "POWER_DOWN_FORCE", "POWER_UP")


def update(command: CommandInvocation, words: list[str]) -> None:
    pairs = _split_settings(words)

    def has_key(keyword: str, min_length: int) -> bool:
        return any(abbreviates(key, keyword, min_length) for key, _ in pairs)

    is_hres = has_key("HRESName", 4) or has_key("LayerName", 5)
    if not is_hres and (has_key("JobId", 3) or has_key("JobName", 3)):
        update_job.update(command, words)
    elif incomplete := [word for word in words if "=" not in word]:
        _abort_request(command, f"Invalid input: {incomplete[0]}")
    elif is_hres:
        _update_hres(command, pairs)
    elif has_key("StepId", 4) or has_key("ReservationName", 5):
        command.fail_not_modelled(f"update {pairs[0][0]}")
    elif has_key("NodeName", 3):
        _update_nodes(command, _parse_settings(command, pairs, NODE_KEYS))
    elif has_key("PartitionName", 3):
        _update_partition(command, _parse_settings(command, pairs, PARTITION_KEYS))
    else:
        command.abort(
            "No valid entity in update command",
            'Input line must include "NodeName", "PartitionName", "Reservation", "JobId", '
            'or "SlurmctldDebug"',
        )


def _split_settings(words: list[str]) -> Pairs:
    """Split `KEY=VALUE` words. A word without `=` is a key, and the next word is its value."""
    rest = iter(words)
    parts = (word.partition("=") for word in rest)
    return [(key, value if equals else next(rest, "")) for key, equals, value in parts]


def _abort_request(command: CommandInvocation, text: str) -> NoReturn:
    command.abort(text, "Request aborted")


def _parse_settings(command: CommandInvocation, pairs: Pairs, keys: Sequence[str]) -> dict[str, str]:
    found = {}
    for key, value in pairs:
        sign = key[len(key.rstrip("+-")) :]
        full_key = full_keyword(key.rstrip("+-"), keys, 1)
        if full_key is None and keys is HRES_KEYS:
            _abort_request(command, f"Invalid input: {key}={value}")
        found[full_key or command.fail_not_modelled(f"update {keys[0]} {key}")] = sign + value
    return found


def node_names(text: str) -> list[str]:
    """Expand a host list. Raises slurmctld's error if it is invalid."""
    try:
        return expand(text)
    except BadHostlist:
        raise SlurmError("ESLURM_INVALID_NODE_NAME") from None


def _update_nodes(command: CommandInvocation, settings: dict[str, str]) -> None:
    state, reason = settings.get("State"), settings.get("Reason", "").strip('"') or None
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
    controller, text = command.controller, settings["NodeName"]

    def change() -> None:
        names = list(controller.nodes.by_name) if text.upper() == "ALL" else node_names(text)
        node_admin.update_nodes(controller, names, state, reason, command.user)

    command.rpc(change, "slurm_update error", lock="write")


def _parse_partition_state(text: str) -> PartitionState | None:
    return full_keyword(text, PartitionState, 1)


def _parse_yes_no(text: str) -> bool | None:
    return True if abbreviates(text, "YES", 1) else False if abbreviates(text, "NO", 1) else None


_PARTITION_FIELDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "State": ("state", _parse_partition_state),
    "Default": ("default", _parse_yes_no),
    "DefaultTime": ("default_minutes", parse_time_limit),
    "MaxTime": ("max_minutes", parse_time_limit),
    "MinNodes": ("min_nodes", parse_count),
    "MaxNodes": ("max_nodes", parse_count),
}


def _update_partition(command: CommandInvocation, settings: dict[str, str]) -> None:
    controller, name = command.controller, settings.pop("PartitionName")
    if not settings:
        command.fail("No changes specified")
    changes = {}
    for key, (field, parse) in _PARTITION_FIELDS.items():
        if key in settings:
            changes[field] = parse(settings[key])
            if changes[field] is None:
                _abort_request(command, f"Invalid input: {key}={settings[key]}")

    def change() -> None:
        if name not in controller.partitions:
            raise SlurmError("ESLURM_INVALID_PARTITION_NAME")
        old = controller.partitions[name].conf
        values = old.values | {key.lower(): value for key, value in settings.items()}
        all_nodes = list(controller.nodes.by_name)
        nodes = _new_nodes(old, settings["Nodes"], all_nodes) if "Nodes" in settings else old.nodes
        node_admin.update_partition(
            controller, replace(old, values=values, nodes=nodes, **changes), command.user
        )
        for other in controller.partitions.values() if changes.get("default") else ():
            other.conf = replace(other.conf, default=other.name == name)

    command.rpc(change, "slurm_update error", lock="write")


def _new_nodes(old: PartitionConf, text: str, all_nodes: list[str]) -> tuple[str, ...]:
    named = set(all_nodes if text.upper() == "ALL" else node_names(text.lstrip("+-")))
    nodes = {"+": named.union(old.nodes), "-": set(old.nodes) - named}.get(text[:1], named)
    return tuple(sorted(nodes, key=node_sort_key))


def _update_hres(command: CommandInvocation, pairs: Pairs) -> None:
    settings = _parse_settings(command, pairs, HRES_KEYS)
    if not settings.get("HRESName"):
        _abort_request(command, "HRESName is required")
    if not settings.keys() - {"HRESName", "LayerName"}:
        _abort_request(command, "No updates specified")
    count, base = settings.get("Count"), settings.get("Base")
    if count is not None and not (
        count == "-1" or (re.fullmatch("[0-9]{1,10}", count) and int(count) < INFINITE)
    ):
        _abort_request(command, f'Invalid Count "{count}"')
    if base and not re.fullmatch(r"([^:,]+:[0-9]{1,10}(,|$))+", base):
        _abort_request(command, f'Invalid Base "{base}"')
    amounts = (item.partition(":") for item in split_commas(base))
    request = ResourceUpdate(
        name=settings["HRESName"],
        layer=settings.get("LayerName"),
        count=None if count is None else int(count) & INFINITE,
        nodes=settings.get("Nodes"),
        base=None if base is None else tuple((name, int(amount)) for name, _, amount in amounts),
        disable_layer=settings.get("DisableLayer"),
        disable_hres=settings.get("DisableHRES"),
    )
    try:
        command.controller.rpc(lambda: update_resource(command.controller, request, command.user))
    except SlurmError as error:
        _abort_request(command, f"Failed to update HRES: {error}")
