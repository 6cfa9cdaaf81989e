"""Reads the NodeName, NodeSet, DownNodes and PartitionName lines of slurm.conf."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from workbench.project.conf.syntax import PLACEHOLDER_MARK, ConfFile, ConfPair
from workbench.project.settings import NodeConf, PartitionConf
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import BadHostlist, compress, expand_in_file, node_sort_key
from workbench.slurm.states import PartitionState
from workbench.slurm.times import parse_time_limit
from workbench.util.input_limits import MAX_MEMBERSHIPS, MAX_NODES, SMALLER_CLUSTER_FIX, InputTooLarge

LINE_KEYS = ("nodename", "nodeset", "downnodes", "partitionname")
DEFAULT_NODES = ("n1", "n2", "n3", "n4")
DEFAULT_NODE = NodeConf("", cpus=4, memory_mb=16_000, sockets=4)
DEFAULT_PARTITION = "main"

_ALIASES = {"procs": "cpus", "feature": "features", "priority": "prioritytier"}
_PARTITION_NUMBERS = (
    "defmempercpu", "defmempernode", "maxmempercpu", "maxmempernode", "priorityjobfactor", "prioritytier",
)  # fmt: skip
ConfLine = dict[str, ConfPair]


def parse_count(text: str) -> int | None:
    """Parse a whole number with an optional suffix K, M, G, T or P (powers of 1024). None if invalid."""
    if text.lower() in ("unlimited", "infinite"):
        return INFINITE
    found = re.fullmatch(r"([0-9]{1,18})([kmgtp]?)", text.lower())
    return int(found[1]) * 1024 ** ("kmgtp".index(found[2]) + 1 if found[2] else 0) if found else None


def read_number(
    conf: ConfFile, pair: ConfPair | None, parse: Callable[[str], int | None] = parse_count
) -> int | None:
    if pair is None or not pair.value:
        return None
    number = parse(pair.value)
    if number is None:
        expected = "a whole number" if parse is parse_count else "a time, such as 30, 2:00:00 or 1-0"
        error = f'{pair.spelling} value "{pair.value}" is not a valid number'
        conf.reject(pair, f"`{pair}` has an invalid value.", f"Use {expected}.", error)
    return number


class NodeConfReader:
    """Builds the cluster's `nodes` and `partitions` from the lines of slurm.conf."""

    def __init__(self, conf: ConfFile, referenced_nodes: Callable[[], Iterable[str]]) -> None:
        """If slurm.conf has no nodes or is incomplete, the `referenced_nodes` of other files are created."""
        self._conf = conf
        self._nodes: dict[str, NodeConf] = {}
        self._sets: dict[str, list[str]] = {}
        self._memberships = 0
        file_start = ConfPair(spelling="", value="", file=conf.name, line=1)
        for line in self._lines("nodename"):
            self._add_nodes(line)
        self._generates_nodes = not self._nodes or conf.incomplete
        if self._generates_nodes:
            self._generate_nodes(referenced_nodes(), file_start)
        declared = bool(self._nodes) and any(self._lines("nodename"))
        for line in self._lines("nodeset"):
            self._add_set(line)
        definitions = [(line, self._members(line.get("nodes"))) for line in self._lines("partitionname")]
        if not declared and not any(members for _, members in definitions):
            self._generate_nodes(DEFAULT_NODES, file_start)
        for line in self._lines("downnodes"):
            state, reason = _text(line, "state", "DOWN").upper(), _text(line, "reason")
            for name in self._members(line["downnodes"]) or ():
                self._nodes[name] = replace(self._nodes[name], state=state, reason=reason)
        self._rank = {name: rank for rank, name in enumerate(sorted(self._nodes, key=node_sort_key))}
        self.nodes = tuple(self._nodes[name] for name in self._rank)
        self.partitions = self._partitions(definitions)

    def _lines(self, kind: str) -> Iterable[ConfLine]:
        """Yield the lines of one type, each merged with the values of the DEFAULT lines before it."""
        defaults: ConfLine = {}
        for pairs in self._conf.lines:
            if pairs[0].key == kind and PLACEHOLDER_MARK not in pairs[0].value:
                line = {
                    _ALIASES.get(pair.key, pair.key): pair
                    for pair in pairs
                    if PLACEHOLDER_MARK not in pair.value or pair.key == "nodes"
                }
                if pairs[0].value.lower() == "default":
                    defaults |= line
                else:
                    yield defaults | line

    def _expand_hosts(self, pair: ConfPair) -> list[str]:
        try:
            return expand_in_file(pair.value, pair.file, pair.line)
        except BadHostlist as error:
            message = f"`{pair}` is not a valid host list: {error}."
            self._conf.reject(pair, message, "Use the form `n[1-4,7]`.", error.log or f"Invalid {pair}")
            return []

    def _add_nodes(self, line: ConfLine) -> None:
        def number(key: str) -> int:
            return read_number(self._conf, line.get(key)) or 0

        cores, threads = number("corespersocket") or 1, number("threadspercore") or 1
        sockets = number("socketsperboard") * (number("boards") or 1) or number("sockets") or number("boards")
        cpus = number("cpus") or (sockets or 1) * cores * threads
        node = NodeConf(
            name="",
            cpus=cpus,
            memory_mb=number("realmemory") or 1,
            sockets=sockets or max(cpus // (cores * threads), 1),
            cores_per_socket=cores,
            threads_per_core=threads,
            features=tuple(filter(None, _text(line, "features").split(","))),
            gres=tuple(map(_parse_gres, filter(None, _text(line, "gres").split(",")))),
            weight=number("weight") if "weight" in line else 1,
            state=_text(line, "state", "UNKNOWN").upper(),
            reason=_text(line, "reason"),
            tmp_disk_mb=number("tmpdisk"),
        )
        source = line["nodename"]
        for name in self._expand_hosts(source):
            if name in self._nodes:
                error = f"Duplicated NodeName {name} in the config file"
                message = f"The node `{name}` is defined twice."
                self._conf.reject(source, message, "Remove one definition.", error)
                return
            self._add_node(replace(node, name=name), source)

    def _add_node(self, node: NodeConf, source: ConfPair) -> None:
        if len(self._nodes) >= MAX_NODES:
            message = f"The cluster has more than {MAX_NODES:,} nodes."
            raise InputTooLarge(message, source.file, source.line, SMALLER_CLUSTER_FIX)
        self._nodes[node.name] = node

    def _generate_nodes(self, names: Iterable[str], source: ConfPair) -> None:
        for name in names:
            if name not in self._nodes:
                self._add_node(replace(DEFAULT_NODE, name=name), source)

    def _add_set(self, line: ConfLine) -> None:
        source, feature = line["nodeset"], _text(line, "features")
        members = self._members(line.get("nodes"))
        featured = [name for name, node in self._nodes.items() if feature in node.features] if feature else []
        self._count_memberships(len(self._nodes) if feature else 0, source)
        self._sets[source.value] = [*(self._nodes if members is None else members), *featured]

    def _members(self, pair: ConfPair | None) -> list[str] | None:
        """Return the node names in a node list, or None if the list means all nodes."""
        if pair is None:
            return []
        if pair.value.upper() == "ALL" or PLACEHOLDER_MARK in pair.value:
            self._count_memberships(len(self._nodes), pair)
            return None
        names = []
        for word in self._expand_hosts(pair):
            members = self._sets.get(word, [word])
            self._count_memberships(len(members), pair)
            names += members
        if self._generates_nodes:
            self._generate_nodes(names, pair)
        elif unknown := compress(name for name in names if name not in self._nodes):
            message = f"No NodeName line defines `{unknown[:80]}`."
            fix = "Add a NodeName line, or remove the nodes from this line."
            self._conf.reject(pair, message, fix, f"Invalid node names in {pair}")
        return names

    def _count_memberships(self, members: int, source: ConfPair) -> None:
        self._memberships += members
        if self._memberships > MAX_MEMBERSHIPS:
            message = f"The partitions and node sets list more than {MAX_MEMBERSHIPS:,} nodes in total."
            raise InputTooLarge(message, source.file, source.line, SMALLER_CLUSTER_FIX)

    def _partitions(self, definitions: list[tuple[ConfLine, list[str] | None]]) -> tuple[PartitionConf, ...]:
        partitions: dict[str, PartitionConf] = {}
        for line, members in definitions:
            partition = self._partition(line, self._rank if members is None else members)
            if partition.name in partitions:
                message = f"The partition `{partition.name}` is defined twice."
                error = f"_build_single_partitionline_info: duplicate entry for partition {partition.name}"
                self._conf.reject(line["partitionname"], message, "Remove one definition.", error)
            partitions.setdefault(partition.name, partition)
        if not partitions:
            return (PartitionConf(DEFAULT_PARTITION, tuple(self._rank), default=True),)
        fallback = next(iter(partitions)) if self._conf.incomplete else None
        default = next((name for name in reversed(partitions) if partitions[name].flag("default")), fallback)
        return tuple(replace(partition, default=name == default) for name, partition in partitions.items())

    def _partition(self, line: ConfLine, members: Iterable[str]) -> PartitionConf:
        conf = self._conf
        values = {key: pair.value for key, pair in line.items() if PLACEHOLDER_MARK not in pair.value}
        for key in _PARTITION_NUMBERS:
            number = read_number(conf, line.get(key))
            if number in (None, INFINITE):
                values.pop(key, None)
            else:
                values[key] = str(number)
        state = _text(line, "state", PartitionState.UP).upper()
        if state not in tuple(PartitionState):
            fix = f"Use one of: {', '.join(PartitionState)}."
            message = f"`{state}` is not a valid partition state."
            conf.reject(line["state"], message, fix, f'Bad value "{state}" for State')
            state = PartitionState.UP
        max_nodes = read_number(conf, line.get("maxnodes"))
        return PartitionConf(
            name=values["partitionname"],
            nodes=tuple(sorted(set(members), key=self._rank.__getitem__)),
            state=PartitionState(state),
            max_minutes=read_number(conf, line.get("maxtime"), parse_time_limit) or INFINITE,
            default_minutes=read_number(conf, line.get("defaulttime"), _parse_default_time) or None,
            min_nodes=read_number(conf, line.get("minnodes")) or 0,
            max_nodes=INFINITE if max_nodes is None else max_nodes,
            values=values,
        )


def _text(line: ConfLine, key: str, default: str = "") -> str:
    return line[key].value if key in line else default


def _parse_default_time(text: str) -> int | None:
    return 0 if text.upper() == "NONE" else parse_time_limit(text)


def _parse_gres(text: str) -> tuple[str, str, int]:
    name, *rest = [part for part in re.sub(r"\(.*", "", text).split(":") if part != "no_consume"] or [""]
    count = parse_count(rest[-1]) if rest else None
    kinds = rest if count is None else rest[:-1]
    return name, kinds[0] if kinds else "", 1 if count is None else count
