"""The output fields of sinfo."""

from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.node import Node, Partition
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output.columns import OutputField
from workbench.commands.output.record_values import base_state, full_state, gres_of, or_null
from workbench.project.settings import PartitionConf
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import compress
from workbench.slurm.times import format_short_duration, format_timestamp

# Nodes that differ only in these fields share a line. With --exact, the ranged fields must be equal too.
SUMMED_FIELDS = ("NodeList", "Nodes", "NodeAI", "NodeAIOT", "CPUsState", "AllocMem")
RANGED_FIELDS = ("CPUs", "Memory", "Weight", "Sockets", "Cores", "Threads", "SocketCoreThread")
_STATE_ABBREVIATIONS = {
    "allocated": "alloc", "completing": "comp", "drained": "drain", "draining": "drng", "future": "futr",
    "mixed": "mix",
}  # fmt: skip
_STATE_NUMBERS = {
    "DOWN": 1, "IDLE": 2, "ALLOCATED": 3, "MIXED": 5, "FUTURE": 6, "DRAIN": 0x200, "COMPLETING": 0x400,
    "NOT_RESPONDING": 0x800,
}  # fmt: skip


class SinfoRow(Struct, frozen=True):
    """One line of sinfo's output: the nodes of a partition that are shown together."""

    controller: Controller
    partition: Partition
    rank: int  # The partition's position in slurm.conf.
    nodes: dict[Node, None]


def _plain_state(node: Node) -> str:
    base = base_state(node)
    if node.drained:
        return "draining" if node.allocations and not node.down else "drained"
    return "completing" if node.completing and base == "IDLE" else base.lower()


def long_state(node: Node) -> str:
    return _plain_state(node) + "*" * (not node.responds)


def short_state(node: Node) -> str:
    state = _plain_state(node)
    return _STATE_ABBREVIATIONS.get(state, state) + "*" * (not node.responds)


def _state_number(row: SinfoRow) -> int:
    return next((sum(map(_STATE_NUMBERS.__getitem__, full_state(node).split("+"))) for node in row.nodes), 0)


def _node_counts(row: SinfoRow) -> list[int]:
    allocated = sum(bool(node.allocations) and not node.down for node in row.nodes)
    idle = sum(not (node.allocations or node.down or node.drained) for node in row.nodes)
    return [allocated, idle, len(row.nodes) - allocated - idle, len(row.nodes)]


def _cpu_counts(row: SinfoRow) -> list[int]:
    total, allocated = sum(node.conf.cpus for node in row.nodes), sum(node.cpus_used for node in row.nodes)
    idle = sum(node.conf.cpus - node.cpus_used for node in row.nodes if not (node.down or node.drained))
    return [allocated, idle, total - allocated - idle, total]


def _join_counts(numbers: list[int]) -> str:
    return "/".join(map(str, numbers))


def _minimum(row: SinfoRow, field: str) -> int:
    return min((int(getattr(node.conf, field)) for node in row.nodes), default=0)


def _format_minimum(row: SinfoRow, field: str) -> str:
    """Format the smallest value among the row's nodes, followed by + if any node has a larger one."""
    minimum = _minimum(row, field)
    return f"{minimum}{'+' * any(getattr(node.conf, field) != minimum for node in row.nodes)}"


def _format_limit(minutes: int | None) -> str:
    if minutes is None:
        return "n/a"
    return "infinite" if minutes == INFINITE else format_short_duration(minutes * 60)


def _job_size(conf: PartitionConf) -> str:
    minimum, maximum = max(conf.min_nodes, 1), "infinite" if conf.max_nodes == INFINITE else conf.max_nodes
    return str(minimum) if minimum == maximum else f"{minimum}-{maximum}"


def _numeric_field(letter: str, name: str, header: str, field: str) -> OutputField[SinfoRow]:
    return OutputField(
        letter, name, header, lambda row: _format_minimum(row, field), lambda row: _minimum(row, field)
    )


def _node_field(
    letter: str, name: str, header: str, value: Callable[[Node], object]
) -> OutputField[SinfoRow]:
    return OutputField(
        letter, name, header, lambda row: next((str(value(node)) for node in row.nodes), "n/a")
    )


def _state_field(letter: str, name: str, header: str, value: Callable[[Node], str]) -> OutputField[SinfoRow]:
    return OutputField(letter, name, header, _node_field(letter, name, header, value).text, _state_number)


def _partition_field(
    letter: str, name: str, header: str, value: Callable[[PartitionConf], object]
) -> OutputField[SinfoRow]:
    return OutputField(letter, name, header, lambda row: value(row.partition.conf))


def _reason_user(row: SinfoRow) -> str:
    user = next(
        (row.controller.machines.find_user(node.reason_user) for node in row.nodes if node.reason), None
    )
    return f"{user.name}({user.uid})" if user else "Unknown"


def _node_list(row: SinfoRow) -> str:
    return compress(node.name for node in sorted(row.nodes, key=lambda node: node.bit))


_CPU_LAYOUT = ("sockets", "cores_per_socket", "threads_per_core")
FIELDS: tuple[OutputField[SinfoRow], ...] = (
    OutputField(
        "N", "NodeList", "NODELIST", _node_list, lambda row: min((node.bit for node in row.nodes), default=0)
    ),
    OutputField("D", "Nodes", "NODES", lambda row: len(row.nodes)),
    OutputField("A", "NodeAI", "NODES(A/I)", lambda row: _join_counts(_node_counts(row)[:2])),
    OutputField("F", "NodeAIOT", "NODES(A/I/O/T)", lambda row: _join_counts(_node_counts(row))),
    OutputField("C", "CPUsState", "CPUS(A/I/O/T)", lambda row: _join_counts(_cpu_counts(row))),
    OutputField(
        "z",
        "SocketCoreThread",
        "S:C:T",
        lambda row: ":".join(_format_minimum(row, field) for field in _CPU_LAYOUT),
    ),
    OutputField("U", "UserLong", "USER", _reason_user),
    OutputField("V", "Cluster", "CLUSTER", lambda row: row.controller.conf.get("ClusterName")),
    OutputField("", "AllocMem", "ALLOCMEM", lambda row: sum(node.memory_used for node in row.nodes)),
    OutputField("#P", "", "", lambda row: row.rank),
    _numeric_field("c", "CPUs", "CPUS", "cpus"),
    _numeric_field("m", "Memory", "MEMORY", "memory_mb"),
    _numeric_field("w", "Weight", "WEIGHT", "weight"),
    _numeric_field("X", "Sockets", "SOCKETS", "sockets"),
    _numeric_field("Y", "Cores", "CORES", "cores_per_socket"),
    _numeric_field("Z", "Threads", "THREADS", "threads_per_core"),
    _state_field("t", "StateCompact", "STATE", short_state),
    _state_field("T", "StateLong", "STATE", long_state),
    _state_field("", "StateComplete", "STATECOMPLETE", lambda node: full_state(node).lower()),
    _node_field("b", "features_act", "ACTIVE_FEATURES", lambda node: or_null(",".join(node.conf.features))),
    _node_field("d", "Disk", "TMP_DISK", lambda node: node.conf.tmp_disk_mb),
    _node_field("E", "Reason", "REASON", lambda node: node.reason or "none"),
    _node_field("f", "Features", "AVAIL_FEATURES", lambda node: or_null(",".join(node.conf.features))),
    _node_field("G", "Gres", "GRES", gres_of),
    _node_field(
        "H", "TimeStamp", "TIMESTAMP", lambda node: format_timestamp(node.reason_time if node.reason else 0)
    ),
    _node_field("i", "Reservation", "RESERVATION", lambda _node: ""),
    _node_field("n", "NodeHost", "HOSTNAMES", lambda node: node.name),
    _node_field("o", "NodeAddr", "NODE_ADDR", lambda node: node.name),
    _node_field("u", "User", "USER", lambda node: node.reason_user if node.reason else "Unknown"),
    _partition_field("a", "Available", "AVAIL", lambda conf: conf.state.lower()),
    _partition_field("g", "Groups", "GROUPS", lambda conf: conf.values.get("allowgroups", "all")),
    _partition_field(
        "h", "OverSubscribe", "OVERSUBSCRIBE", lambda conf: conf.values.get("oversubscribe", "no").upper()
    ),
    _partition_field(
        "I", "PriorityJobFactor", "PRIO_JOB_FACTOR", lambda conf: conf.values.get("priorityjobfactor", "1")
    ),
    _partition_field("l", "Time", "TIMELIMIT", lambda conf: _format_limit(conf.max_minutes)),
    _partition_field("L", "DefaultTime", "DEFAULTTIME", lambda conf: _format_limit(conf.default_minutes)),
    _partition_field("p", "PriorityTier", "PRIO_TIER", lambda conf: conf.values.get("prioritytier", "1")),
    _partition_field("P", "Partition", "PARTITION", lambda conf: conf.name + "*" * conf.default),
    _partition_field("R", "PartitionName", "PARTITION", lambda conf: conf.name),
    _partition_field("r", "Root", "ROOT", lambda conf: "yes" if conf.flag("RootOnly") else "no"),
    _partition_field("s", "Size", "JOB_SIZE", _job_size),
)
