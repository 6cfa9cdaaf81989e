"""Builds the items of `part_list` and of `slurm.reservations`."""

from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import Reservation
from workbench.cluster.slurmctld.controller import Controller
from workbench.plugins.common.job_record import as_lua_float
from workbench.project.settings import PartitionConf
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.hostlist import compress
from workbench.slurm.states import PartitionState

_FLAG_BITS = {
    "Hidden": 1, "DisableRootJobs": 2, "RootOnly": 3, "ReqResv": 4, "LLN": 5, "ExclusiveUser": 6,
    "PowerDownOnIdle": 7, "ExclusiveTopo": 16,
}  # fmt: skip
# The index of each state is Slurm's number for it.
_STATES = (PartitionState.INACTIVE, PartitionState.DOWN, PartitionState.DRAIN, PartitionState.UP)
_TEXT_KEYS = {
    "alternate": "alternate",
    "billing_weights_str": "tresbillingweights",
    "deny_accounts": "denyaccounts",
    "deny_qos": "denyqos",
    "qos": "qos",
}
_ALLOW_LIST_KEYS = {
    "allow_accounts": "allowaccounts",
    "allow_alloc_nodes": "allocnodes",
    "allow_groups": "allowgroups",
    "allow_qos": "allowqos",
}
_SHARED_FORCE = 0x8000


def partition_values(controller: Controller, partition: Partition) -> dict[str, object]:
    conf = partition.conf

    def number(key: str, default: int) -> int:
        text = conf.values.get(key, "")
        return int(text) if text.isdecimal() else default

    values: dict[str, object] = {
        "default_time": NO_VAL if conf.default_minutes is None else conf.default_minutes,
        "flag_default": int(conf.default),
        "flags": conf.default + sum(conf.flag(key) << bit for key, bit in _FLAG_BITS.items()),
        "max_cpus_per_node": number("maxcpuspernode", INFINITE),
        "max_cpus_per_socket": number("maxcpuspersocket", INFINITE),
        **dict.fromkeys(("max_nodes", "max_nodes_orig"), conf.max_nodes),
        **dict.fromkeys(("max_oversubscribe", "max_share"), _max_share(conf)),
        "max_time": conf.max_minutes,
        **dict.fromkeys(("min_nodes", "min_nodes_orig"), conf.min_nodes),
        "name": conf.name,
        "nodes": compress(list(conf.nodes)) or None,
        "priority_job_factor": number("priorityjobfactor", number("priority", 1)),
        "priority_tier": number("prioritytier", number("priority", 1)),
        "state_up": _STATES.index(partition.state),
        "total_cpus": sum(node.conf.cpus for node in controller.nodes.members(partition.mask)),
        "total_nodes": len(conf.nodes),
    }
    for kind in ("def", "max"):
        per_cpu = number(f"{kind}mempercpu", -1)
        values[f"{kind}_mem_per_cpu"] = per_cpu if per_cpu >= 0 else None
        values[f"{kind}_mem_per_node"] = None if per_cpu >= 0 else number(f"{kind}mempernode", 0)
    values |= {name: conf.values.get(key) for name, key in _TEXT_KEYS.items()}
    for name, key in _ALLOW_LIST_KEYS.items():
        values[name] = None if conf.values.get(key, "ALL").upper() == "ALL" else conf.values[key]
    return {name: as_lua_float(value) for name, value in sorted(values.items())}


def _max_share(conf: PartitionConf) -> int:
    mode, _, count = conf.values.get("oversubscribe", conf.values.get("shared", "")).upper().partition(":")
    jobs = int(count) if count.isdecimal() else 4
    return {"EXCLUSIVE": 0, "YES": jobs, "FORCE": jobs | _SHARED_FORCE}.get(mode, 1)


def reservation_values(reservation: Reservation, now: int) -> dict[str, object]:
    values = {
        "accounts": reservation.accounts,
        "duration": NO_VAL if reservation.duration is None else reservation.duration,
        "end_time": reservation.end_time,
        "features": reservation.features,
        "flags": reservation.flags,
        "flags_set_node": reservation.start_time <= now < reservation.end_time,
        "full_nodes": True,
        "licenses": reservation.licenses,
        "node_cnt": len(reservation.nodes),
        "node_list": compress(list(reservation.nodes)) or None,
        "partition": reservation.partition,
        "start_time": reservation.start_time,
        "users": reservation.users,
    }
    return {name: as_lua_float(value) for name, value in values.items()}
