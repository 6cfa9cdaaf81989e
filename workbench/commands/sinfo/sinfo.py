"""The sinfo command."""

import time
from collections.abc import Callable

from workbench.cluster.model.node import Node, Partition
from workbench.cluster.slurmctld.partition_checks import may_use_partition
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.columns import OutputTable
from workbench.commands.output.record_values import full_state, or_null
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.sinfo.fields import (
    FIELDS,
    RANGED_FIELDS,
    SUMMED_FIELDS,
    SinfoRow,
    long_state,
    short_state,
)
from workbench.slurm.hostlist import BadHostlist, compress, expand
from workbench.slurm.times import format_seconds, format_timestamp
from workbench.util.text import split_commas

FLAGS = FlagSet(
    (
        Flag("all", "a", help="Include hidden partitions."),
        Flag("dead", "d", help="Show only nodes that do not respond."),
        Flag("exact", "e", help="Do not group nodes of different sizes."),
        Flag("Format", "O", "FIELDS", "Select columns by name, such as nodelist,statelong:12."),
        Flag("format", "o", "FORMAT", 'Select columns by letter, such as "%N %T %E".'),
        Flag("list-reasons", "R", help="Show why nodes are down or drained."),
        Flag("long", "l", help="Show more columns."),
        Flag("Node", "N", help="Print one line for each node."),
        Flag("nodes", "n", "HOSTS", "Show only these nodes."),
        Flag("noheader", "h", help="Do not print a header."),
        Flag("partition", "p", "NAMES", "Show only these partitions."),
        Flag("reservation", "T", help="Show reservations instead of nodes."),
        Flag("responding", "r", help="Show only nodes that respond."),
        Flag("sort", "S", "LETTERS", "Sort by these columns, such as P,-t."),
        Flag("states", "t", "STATES", "Show only nodes in these states."),
        Flag("summarize", "s", help="Print one line for each partition."),
        *COMMON_FLAGS,
        *parse_flag_specs(
            "clusters/M=X federation future/F hide iterate/i=X json=[X] local noconvert verbose/v yaml=[X]"
        ),
    ),
    "[OPTIONS...]",
)
# For each option that selects a view: the normal format, and the format with --long.
_FORMATS = {
    "summarize": ("%#P %.5a %.10l %.16F %N",) * 2,
    "Node": ("%#N %.6D %.#P %6t", "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"),
    "list-reasons": ("%20E %9u %19H %N", "%20E %12U %19H %6t %N"),
    "": ("%#P %.5a %.10l %.6D %.6t %N", "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N"),
}
_STATES = (
    "alloc allocated cloud comp completing down drain drained draining drng fail futr future idle maint mix "
    "mixed no_respond planned power_down powered_down powering_down powering_up reserved resv unk unknown"
)


def main(command: CommandInvocation) -> None:
    flags, _ = FLAGS.parse(command)
    if "reservation" in flags:
        _print_reservations(command, header="noheader" not in flags)
        return
    view = next(name for name in _FORMATS if name in flags or not name)
    table = OutputTable(command, FIELDS, flags, _FORMATS[view]["long" in flags])
    is_selected = _node_predicate(command, flags)
    if "long" in flags and "noheader" not in flags:
        command.print(time.asctime(time.gmtime(command.controller.now)))

    def load() -> list[str]:
        rows = _group_into_rows(command, flags, table, is_selected)
        table.sort(rows, flags.get("sort", "N" if "Node" in flags else "#P,-t"))
        return table.lines(rows, header="noheader" not in flags)

    command.print(*command.rpc(load, "slurm_load_partitions"))


def _print_reservations(command: CommandInvocation, header: bool) -> None:
    controller = command.controller
    reservations = command.rpc(lambda: list(controller.reservations.values()), "slurm_load_reservations")
    if not reservations:
        command.print("No reservations in the system")
        return
    rows = [("RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST")] if header else []
    for reservation in reservations:
        start, end = reservation.start_time, reservation.end_time
        state = "ACTIVE" if start <= controller.now <= end else "INACTIVE"
        times = format_timestamp(start), format_timestamp(end), format_seconds(end - start)
        rows.append((reservation.name, state, *times, or_null(compress(reservation.nodes))))
    # Slurm widens the first column for long names only if it prints the header.
    width = max(len(row[0]) for row in rows) if header else len("RESV_NAME")
    for name, *columns in rows:
        command.print(name.ljust(width) + "  {:>8}  {:>19}  {:>19}  {:>11}  {}".format(*columns))


def _node_predicate(command: CommandInvocation, flags: dict[str, str]) -> Callable[[Node], bool]:
    try:
        names = set(expand(flags.get("nodes", "")))
    except BadHostlist:
        command.fail(f"'{flags['nodes']}' invalid entry for --nodes")
    states = set(
        split_commas(flags.get("states", "down,drain" if "list-reasons" in flags else "").lower())
    ) - {"all"}
    for state in sorted(states - set(_STATES.split())):
        command.fail(f'Bad state string: "{state}"', f"valid states: {_STATES.replace(' ', ',')}")

    def is_selected(node: Node) -> bool:
        if (names and node.name not in names) or ("responding" if not node.responds else "dead") in flags:
            return False
        node_states = {
            *full_state(node).lower().split("+"),
            long_state(node).rstrip("*"),
            short_state(node).rstrip("*"),
        }
        node_states |= {"alloc", "allocated"} if "mixed" in node_states else set()
        node_states |= set() if node.responds else {"no_respond"}
        return bool(states & node_states) if states else "future" not in node_states

    return is_selected


def _visible_partitions(command: CommandInvocation, flags: dict[str, str]) -> list[Partition]:
    partitions = list(command.controller.partitions.values())
    if "partition" in flags:
        return [partition for partition in partitions if partition.name in split_commas(flags["partition"])]
    if "all" in flags or command.by_operator:
        return partitions
    return [
        partition
        for partition in partitions
        if not partition.conf.flag("Hidden")
        and (may_use_partition(partition, command.user) or partition.conf.flag("RootOnly"))
    ]


def _group_into_rows(
    command: CommandInvocation,
    flags: dict[str, str],
    table: OutputTable[SinfoRow],
    is_selected: Callable[[Node], bool],
) -> list[SinfoRow]:
    """Put nodes on the same line unless they differ in a column that is shown."""
    merged = SUMMED_FIELDS if "exact" in flags else SUMMED_FIELDS + RANGED_FIELDS
    grouping_fields = [column.field for column in table.columns if column.field.name not in merged]
    rows: dict[tuple[object, ...], SinfoRow] = {}
    for rank, partition in enumerate(_visible_partitions(command, flags)):
        nodes = list(filter(is_selected, command.controller.nodes.members(partition.mask)))
        for node in nodes:
            row = SinfoRow(command.controller, partition, rank, {node: None})
            key = (
                (node.name, rank) if "Node" in flags else tuple(field.text(row) for field in grouping_fields)
            )
            rows.setdefault(key, row).nodes[node] = None
        if not nodes and "Node" not in flags and any(field.letter in ("P", "R") for field in grouping_fields):
            rows[partition.name,] = SinfoRow(command.controller, partition, rank, {})
    return list(rows.values())
