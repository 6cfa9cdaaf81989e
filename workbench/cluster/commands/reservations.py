"""`scontrol create reservation` and `delete`: records for `slurm.reservations`, which keep no node free."""

from workbench.cluster.commands.flags import listed, stands_for
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.controller import Controller
from workbench.cluster.job import limit_seconds
from workbench.cluster.request import INFINITE, Refused, Reservation
from workbench.project import times
from workbench.project.hostlist import BadHostlist, compress, expand, sort_key

# Each with the length of its shortest form.
_KEYS = {
    "ReservationName": 1, "StartTime": 1, "EndTime": 1, "Duration": 1, "NodeCnt": 5, "NodeCount": 5,
    "Nodes": 5, "Users": 1, "Accounts": 1, "PartitionName": 1, "Flags": 2, "Features": 2, "Licenses": 1,
}  # fmt: skip
_FLAG_BITS = {
    "MAINT": 0, "DAILY": 2, "WEEKLY": 4, "IGNORE_JOBS": 6, "ANY_NODES": 8, "STATIC_ALLOC": 10,
    "OVERLAP": 14, "SPEC_NODES": 15, "ALL_NODES": 19, "FLEX": 25, "MAGNETIC": 32,
}  # fmt: skip


def create(call: Invocation, words: list[str]) -> None:
    given = _read(call, "create", words)
    now = call.controller.now
    start = times.parse_moment(given.get("StartTime", ""), now)
    duration = times.parse_limit(given["Duration"]) if "Duration" in given else None
    end = times.parse_moment(given.get("EndTime", ""), now)
    if not start:
        call.fail("A start time must be given.  No reservation created.")
    if not (duration or end):
        call.fail("An end time or duration must be given.  No reservation created.")
    if not (given.get("Users") or given.get("Accounts")):
        call.fail("Either Users/Groups and/or Accounts must be specified.  No reservation created.")
    flags = _flags(call, given)

    def make() -> str:
        controller = _as_operator(call)
        owner = listed(given.get("Accounts") or given["Users"])[:1]
        name = given.get("ReservationName") or f"{''.join(owner)}_{len(controller.reservations) + 1}"
        if name in controller.reservations:
            raise Refused("ESLURM_RESERVATION_NAME_DUP")
        controller.reservations[name] = Reservation(
            name, start, end or start + limit_seconds(duration), _nodes(controller, given), duration, flags,
            *map(given.get, ("Users", "Accounts", "PartitionName", "Features", "Licenses")),
        )  # fmt: skip
        return name

    try:
        call.print(f"Reservation created: {call.controller.rpc(make)}")
    except Refused as refusal:
        call.abort(f"Error creating the reservation: {refusal}")
    call.not_modelled("create reservation", "scripts see it, but it keeps no node free and never ends")


def delete(call: Invocation, words: list[str]) -> None:
    if len(words) == 2 and "=" not in words[0]:
        words = ["=".join(words)]
    name = _read(call, "delete", words).get("ReservationName", "")

    def remove() -> None:
        controller = _as_operator(call)
        if name not in controller.reservations:
            raise Refused("ESLURM_RESERVATION_INVALID")
        if any(job.request.reservation == name and not job.finished for job in controller.jobs.values()):
            raise Refused("ESLURM_RESERVATION_BUSY")
        del controller.reservations[name]

    try:
        call.controller.rpc(remove)
    except Refused as refusal:
        call.abort(f"delete_reservation {name}: {refusal}")


def _read(call: Invocation, verb: str, words: list[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not any(stands_for(key, "ReservationName", 3) for key, _, _ in pairs):
        call.unavailable(f"{verb} {pairs[0][0]}")
    given = {}
    for key, _, value in pairs:
        full = next((it for it, shortest in _KEYS.items() if stands_for(key, it, shortest)), None)
        given[full or call.unavailable(f"{verb} reservation {key}")] = value
    return given


def _flags(call: Invocation, given: dict[str, str]) -> int:
    names = set(listed(given.get("Flags", "").upper()))
    if unknown := names - _FLAG_BITS.keys():
        call.unavailable(f"create reservation Flags={min(unknown)}")
    if nodes := given.get("Nodes"):
        names |= {"SPEC_NODES", "ALL_NODES"} if nodes.upper() == "ALL" else {"SPEC_NODES"}
    return sum(1 << _FLAG_BITS[name] for name in names)


def _as_operator(call: Invocation) -> Controller:
    if not call.controller.is_operator(call.user):
        raise Refused("ESLURM_USER_ID_MISSING")
    return call.controller


def _nodes(controller: Controller, given: dict[str, str]) -> tuple[str, ...]:
    everything = list(controller.nodes.by_name)
    if name := given.get("PartitionName"):
        if name not in controller.partitions:
            raise Refused("ESLURM_INVALID_PARTITION_NAME")
        everything = list(controller.partitions[name].conf.nodes)
    text, count = given.get("Nodes", ""), given.get("NodeCnt") or given.get("NodeCount", "")
    if not text or text.upper() == "ALL":
        return tuple(everything[: int(count[:9])] if count.isdecimal() else everything)
    try:
        nodes = set(expand(text))
    except BadHostlist:
        raise Refused("ESLURM_INVALID_NODE_NAME") from None
    if nodes - controller.nodes.by_name.keys():
        raise Refused("ESLURM_INVALID_NODE_NAME")
    return tuple(sorted(nodes, key=sort_key))


def lines(it: Reservation, now: int) -> list[str]:
    minutes = INFINITE if it.duration == INFINITE else (it.end_time - it.start_time) // 60
    flags = ",".join(name for name, bit in _FLAG_BITS.items() if it.flags >> bit & 1)
    state = "ACTIVE" if it.start_time <= now < it.end_time else "INACTIVE"
    return [
        f"ReservationName={it.name} StartTime={times.format_moment(it.start_time)} "
        f"EndTime={times.format_moment(it.end_time)} Duration={times.format_minutes(minutes)}",
        f"   Nodes={compress(list(it.nodes))} NodeCnt={len(it.nodes)} Features={it.features or '(null)'} "
        f"PartitionName={it.partition or '(null)'} Flags={flags}",
        f"   Users={it.users or '(null)'} Groups=(null) Accounts={it.accounts or '(null)'} "
        f"Licenses={it.licenses or '(null)'} State={state}",
    ]
