"""`scontrol show`."""

from collections.abc import Callable
from functools import partial

from workbench.cluster.commands import reservations, show_cluster, show_jobs
from workbench.cluster.commands.flags import stands_for
from workbench.cluster.commands.invocation import Exit, Invocation
from workbench.cluster.commands.job_ids import read_id
from workbench.cluster.commands.submission import environment_of
from workbench.cluster.request import Refused
from workbench.project.hostlist import BadHostlist, compress, expand, sort_hosts
from workbench.project.settings import CONTROLLER_HOST

Flags = dict[str, str]
_LEFT_OUT = "aliases assoc_mgr cache daemons dwstat federation resources slurmd topoconf topology"


def show(call: Invocation, flags: Flags, words: list[str]) -> None:
    subject, sign, name = words[0].partition("=")
    rest = [name, *words[1:]] if sign else words[1:]
    keyword, printer = next(
        ((it, how) for it, n, how in SUBJECTS if stands_for(subject, it, n)), (subject, None)
    )
    if ask_plugins(call, keyword, rest):
        return
    if printer:
        if rest[1:]:
            call.abort("too many arguments for keyword:show")
        printer(call, flags, rest[0] if rest else None)
        return
    if any(stands_for(subject, keyword, 2) for keyword in _LEFT_OUT.split()):
        call.unavailable(f"show {subject}")
    call.abort(f"invalid entity:{subject} for keyword:show")


def ask_plugins(call: Invocation, keyword: str, words: list[str]) -> bool:
    """Whether a plugin has answered."""
    for plugin in call.controller.plugins:
        if answer := plugin.shows().get(keyword):
            call.relay(answer(call.process, words))
            return True
    return False


def _print_records(call: Invocation, flags: Flags, records: list[list[str]], indent: int = 3) -> None:
    for lines in records:
        if "oneliner" in flags:
            call.print(" ".join(line.lstrip() for line in lines))
        else:
            call.print(("\n" + " " * indent).join(lines), *[""] * (indent == 3))


def _jobs(call: Invocation, flags: Flags, name: str | None) -> None:
    controller = call.controller

    wanted = None if name is None else read_id(name)
    if name is not None and wanted is None:
        call.abort(f"scontrol_print_job error: {Refused('ESLURM_INVALID_JOB_ID')}")

    def look() -> list[list[str]]:
        jobs = wanted.find(controller) if wanted else controller.jobs.values()
        return [show_jobs.job_lines(controller, job, "details" in flags) for job in jobs]

    records = call.read(look, "slurm_load_jobs error")
    _print_records(call, flags, records)
    if not records:
        call.print("No jobs in the system")


def _steps(call: Invocation, flags: Flags, name: str | None) -> None:
    wanted = read_id(name) if name else None

    def look() -> list[list[str]]:
        if name and not wanted:
            raise Refused("ESLURM_INVALID_JOB_ID")
        jobs = wanted.find(call.controller) if wanted else call.controller.allocated.values()
        steps = [step for job in jobs if job.run for step in job.run.steps if not step.done]
        return [show_jobs.step_lines(it) for it in steps if not wanted or wanted.step in (None, it.id)]

    records = call.read(look, "slurm_get_job_steps error")
    _print_records(call, flags, records)
    if not records:
        _not_found(call, "Job step", name, "job steps")


def _not_found(call: Invocation, kind: str, name: str | None, plural: str) -> None:
    call.print(f"{kind} {name} not found" if name else f"No {plural} in the system")
    call.status = int(name is not None)


def _nodes(call: Invocation, flags: Flags, name: str | None) -> None:
    controller = call.controller
    names = _expand(call, name) if name else None

    def look() -> dict[str, list[str] | None]:
        nodes = controller.nodes.by_name
        return {
            it: show_cluster.node_lines(controller, nodes[it]) if it in nodes else None
            for it in names or nodes
        }

    for node, lines in call.read(look, "slurm_load_node error").items():
        if lines is None:
            _not_found(call, "Node", node, "nodes")
            return
        _print_records(call, flags, [lines])


def _partitions(call: Invocation, flags: Flags, name: str | None) -> None:
    controller = call.controller
    everything = "all" in flags or name is not None or controller.is_operator(call.user)

    def look() -> list[list[str]]:
        return [
            show_cluster.partition_lines(controller, partition)
            for partition in controller.partitions.values()
            if name in (None, partition.name) and (everything or not partition.conf.flag("Hidden"))
        ]

    records = call.read(look, "slurm_load_partitions error")
    _print_records(call, flags, records)
    if not records:
        _not_found(call, "Partition", name, "partitions")


def _licenses(call: Invocation, flags: Flags, name: str | None) -> None:
    def look() -> list[list[str]]:
        resources = sorted(call.controller.resources, key=lambda resource: resource.name)
        wanted = [resource for resource in resources if name in (None, resource.name)]
        return [
            show_cluster.license_lines(resource, layer) for resource in wanted for layer in resource.layers
        ]

    records = call.read(look, "slurm_load_licenses error", "none")
    _print_records(call, flags, records, indent=4)
    if not records and name:
        call.fail(f'query "{name}" matched zero licenses.')
    if not records:
        call.print("No licenses configured in Slurm.")


def _config(call: Invocation, _flags: Flags, _name: str | None) -> None:
    call.print(*call.read(lambda: show_cluster.config_lines(call.controller), "slurm_load_ctl_conf error"))
    ping(call)


def ping(call: Invocation) -> None:
    try:
        call.controller.rpc(lambda: None, "none")
        call.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is UP")
    except Refused as refusal:
        call.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is DOWN")
        call.complain(str(refusal))


def _reservations(call: Invocation, _flags: Flags, name: str | None) -> None:
    found = call.read(lambda: list(call.controller.reservations.values()), "slurm_load_reservations error")
    shown = [it for it in found if name in (None, it.name)]
    for reservation in shown:
        call.print(*reservations.lines(reservation, call.controller.now), "")
    if not shown:
        _not_found(call, "Reservation", name, "reservations")


def _no_plugin(call: Invocation, _flags: Flags, _name: str | None) -> None:
    call.read(lambda: None, "slurm_load_burst_buffer error")


def _expand(call: Invocation, text: str, status: int = 1) -> list[str]:
    try:
        return expand(text)
    except BadHostlist as error:
        if error.log:
            call.log.error(error.log)
        call.complain(f"Invalid hostlist: {text}")
        raise Exit(status) from None


def _hostnames(call: Invocation, _flags: Flags, text: str | None) -> None:
    text = environment_of(call).get("SLURM_NODELIST") if text is None else text
    if text is None:
        call.fail("host list is empty")
    if "{" in text:  # A request for a topology's nodes.
        call.log.error("hostlist_create_client: controller failed to expand hostlist function")
    call.print(*_expand(call, text, status=0))


def _hostlist(
    order: Callable[[list[str]], list[str]], call: Invocation, _flags: Flags, text: str | None
) -> None:
    if text is None:
        call.abort("invalid encode argument")
    if text.startswith("/"):
        data = call.stdin if text == "/dev/stdin" else call.read_file(text)
        text = call.abort(f"Can not open {text}") if data is None else data.decode(errors="replace")
    call.print(compress(order(_expand(call, text))))


# Each with the length of its shortest form. A plugin's subject of the same name comes first.
SUBJECTS: tuple[tuple[str, int, Callable[[Invocation, Flags, str | None], None]], ...] = (
    ("config", 1, _config),
    ("hostnames", 5, _hostnames),
    ("hostlist", 5, partial(_hostlist, list)),
    ("hostlistsorted", 9, partial(_hostlist, sort_hosts)),
    ("jobs", 1, _jobs),
    ("jobid", 1, _jobs),
    ("licenses", 2, _licenses),
    ("nodes", 1, _nodes),
    ("partitions", 2, _partitions),
    ("partitionname", 2, _partitions),
    ("reservations", 1, _reservations),
    ("steps", 2, _steps),
    ("bbstat", 2, _no_plugin),
    ("burstbuffer", 2, _no_plugin),
)
