"""Creates, deletes and shows reservations. Scripts can read them, but they do not reserve any node."""

from workbench.cluster.model.job import limit_seconds
from workbench.cluster.model.request import Reservation, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import or_null
from workbench.commands.parsing.command_line import abbreviates
from workbench.commands.scontrol.update import node_names
from workbench.slurm import times
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import compress, node_sort_key
from workbench.util.text import split_commas

# For each key: the length of its shortest abbreviation.
_KEYS = {
    "ReservationName": 1, "StartTime": 1, "EndTime": 1, "Duration": 1, "NodeCnt": 5, "NodeCount": 5,
    "Nodes": 5, "Users": 1, "Accounts": 1, "PartitionName": 1, "Flags": 2, "Features": 2, "Licenses": 1,
}  # fmt: skip
# Slurm prints the flags in this order.
_FLAG_BITS = {
    "MAINT": 0, "FLEX": 25, "OVERLAP": 14, "IGNORE_JOBS": 6, "DAILY": 2, "WEEKLY": 4, "SPEC_NODES": 15,
    "ALL_NODES": 19, "ANY_NODES": 8, "STATIC_ALLOC": 10, "MAGNETIC": 32,
}  # fmt: skip


def create(command: CommandInvocation, words: list[str]) -> None:
    settings = _parse_settings(command, "create", words)
    now = command.controller.now
    start = times.parse_timestamp(settings.get("StartTime", ""), now)
    duration = times.parse_time_limit(settings["Duration"]) if "Duration" in settings else None
    end = times.parse_timestamp(settings.get("EndTime", ""), now)
    if not start:
        command.fail("A start time must be given.  No reservation created.")
    if not (duration or end):
        command.fail("An end time or duration must be given.  No reservation created.")
    if not (settings.get("Users") or settings.get("Accounts")):
        command.fail("Either Users/Groups and/or Accounts must be specified.  No reservation created.")
    flags = _flag_bits(command, settings)

    def add() -> str:
        controller = _require_operator(command)
        owner = split_commas(settings.get("Accounts") or settings["Users"])[:1]
        name = settings.get("ReservationName") or f"{''.join(owner)}_{len(controller.reservations) + 1}"
        if name in controller.reservations:
            raise SlurmError("ESLURM_RESERVATION_NAME_DUP")
        controller.reservations[name] = Reservation(
            name=name,
            start_time=start,
            end_time=end or start + limit_seconds(duration),
            nodes=_select_nodes(controller, settings),
            duration=duration,
            flags=flags,
            users=settings.get("Users"),
            accounts=settings.get("Accounts"),
            partition=settings.get("PartitionName"),
            features=settings.get("Features"),
            licenses=settings.get("Licenses"),
        )
        return name

    name = command.rpc(add, "Error creating the reservation", lock="write")
    command.print(f"Reservation created: {name}")
    command.not_modelled(
        "create reservation", "Scripts can read the reservation, but it reserves no nodes and never ends."
    )


def delete(command: CommandInvocation, words: list[str]) -> None:
    if len(words) == 2 and "=" not in words[0]:
        words = ["=".join(words)]
    name = _parse_settings(command, "delete", words).get("ReservationName", "")

    def remove() -> None:
        controller = _require_operator(command)
        if name not in controller.reservations:
            raise SlurmError("ESLURM_RESERVATION_INVALID")
        if any(job.request.reservation == name and not job.finished for job in controller.jobs.values()):
            raise SlurmError("ESLURM_RESERVATION_BUSY")
        del controller.reservations[name]

    command.rpc(remove, f"delete_reservation {name}", lock="write")


def _parse_settings(command: CommandInvocation, verb: str, words: list[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not any(abbreviates(key, "ReservationName", 3) for key, _, _ in pairs):
        command.fail_not_modelled(f"{verb} {pairs[0][0]}")
    settings = {}
    for key, _, value in pairs:
        full_key = next(
            (keyword for keyword, min_length in _KEYS.items() if abbreviates(key, keyword, min_length)), None
        )
        settings[full_key or command.fail_not_modelled(f"{verb} reservation {key}")] = value
    return settings


def _flag_bits(command: CommandInvocation, settings: dict[str, str]) -> int:
    names = set(split_commas(settings.get("Flags", "").upper()))
    if unknown := names - _FLAG_BITS.keys():
        command.fail_not_modelled(f"create reservation Flags={min(unknown)}")
    if nodes := settings.get("Nodes"):
        names |= {"SPEC_NODES", "ALL_NODES"} if nodes.upper() == "ALL" else {"SPEC_NODES"}
    return sum(1 << _FLAG_BITS[name] for name in names)


def _require_operator(command: CommandInvocation) -> Controller:
    if not command.by_operator:
        raise SlurmError("ESLURM_USER_ID_MISSING")
    return command.controller


def _select_nodes(controller: Controller, settings: dict[str, str]) -> tuple[str, ...]:
    candidates = list(controller.nodes.by_name)
    if name := settings.get("PartitionName"):
        if name not in controller.partitions:
            raise SlurmError("ESLURM_INVALID_PARTITION_NAME")
        candidates = list(controller.partitions[name].conf.nodes)
    text, count = settings.get("Nodes", ""), settings.get("NodeCnt") or settings.get("NodeCount", "")
    if not text or text.upper() == "ALL":
        return tuple(candidates[: int(count[:9])] if count.isdecimal() else candidates)
    nodes = set(node_names(text))
    if nodes - controller.nodes.by_name.keys():
        raise SlurmError("ESLURM_INVALID_NODE_NAME")
    return tuple(sorted(nodes, key=node_sort_key))


def reservation_lines(controller: Controller, reservation: Reservation) -> list[str]:
    start, end, nodes = reservation.start_time, reservation.end_time, reservation.nodes
    minutes = INFINITE if reservation.duration == INFINITE else (end - start) // 60
    flags = ",".join(name for name, bit in _FLAG_BITS.items() if reservation.flags >> bit & 1)
    confs = [controller.nodes.by_name[name].conf for name in nodes if name in controller.nodes.by_name]
    cores = sum(conf.cpus // conf.threads_per_core for conf in confs)
    return [
        f"ReservationName={reservation.name} StartTime={times.format_timestamp(start)} "
        f"EndTime={times.format_timestamp(end)} Duration={times.format_minutes(minutes)}",
        f"Nodes={or_null(compress(nodes))} NodeCnt={len(nodes)} CoreCnt={cores} "
        f"Features={or_null(reservation.features)} PartitionName={or_null(reservation.partition)} "
        f"Flags={flags.replace('STATIC_ALLOC', 'STATIC')}",
        f"TRES=cpu={sum(conf.cpus for conf in confs)}",
        "AllowedPartitions=(null) QOS=(null)",
        f"Users={or_null(reservation.users)} Groups=(null) Accounts={or_null(reservation.accounts)} "
        f"Licenses={or_null(reservation.licenses)} "
        f"State={'ACTIVE' if start <= controller.now <= end else 'INACTIVE'} BurstBuffer=(null)",
        "MaxStartDelay=(null)",
    ]
