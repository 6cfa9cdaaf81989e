"""`scontrol show`."""

from collections.abc import Callable
from functools import partial

from workbench.cluster.model.request import SlurmError
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.parsing.command_line import abbreviates, full_keyword
from workbench.commands.parsing.job_ids import parse_job_id
from workbench.commands.scontrol import reservations, show_cluster, show_jobs
from workbench.project.settings import CONTROLLER_HOST
from workbench.slurm.hostlist import BadHostlist, compress, expand, sort_hosts

Flags = dict[str, str]
_NOT_MODELLED = "aliases assoc_mgr cache daemons dwstat federation resources slurmd topoconf topology"


def show(command: CommandInvocation, flags: Flags, words: list[str]) -> None:
    subject, sign, name = words[0].partition("=")
    rest = [name, *words[1:]] if sign else words[1:]
    keyword, printer = next(
        ((keyword, how) for keyword, n, how in ENTITIES if abbreviates(subject, keyword, n)), (subject, None)
    )
    if ask_plugins(command, keyword, rest):
        return
    if printer:
        if rest[1:]:
            command.abort("too many arguments for keyword:show")
        printer(command, flags, rest[0] if rest else None)
        return
    if full_keyword(subject, _NOT_MODELLED.split(), 2):
        command.fail_not_modelled(f"show {subject}")
    command.abort(f"invalid entity:{subject} for keyword:show")


def ask_plugins(command: CommandInvocation, keyword: str, words: list[str]) -> bool:
    """Whether a plugin has answered."""
    for plugin in command.controller.plugins:
        if answer := plugin.show_handlers().get(keyword):
            command.forward_output(answer(command.process, words))
            return True
    return False


def _print_records(
    command: CommandInvocation, flags: Flags, records: list[list[str]], indent: int = 3
) -> None:
    for lines in records:
        if "oneliner" in flags:
            command.print(" ".join(line.lstrip() for line in lines))
        else:
            command.print(("\n" + " " * indent).join(lines), *[""] * (indent == 3))


def _jobs(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller

    wanted = None if name is None else parse_job_id(name)
    if name is not None and wanted is None:
        command.abort(f"scontrol_print_job error: {SlurmError('ESLURM_INVALID_JOB_ID')}")

    def look() -> list[list[str]]:
        jobs = wanted.find(controller) if wanted else controller.jobs.values()
        return [show_jobs.job_lines(controller, job, "details" in flags) for job in jobs]

    records = command.rpc(look, "slurm_load_jobs error")
    _print_records(command, flags, records)
    if not records:
        command.print("No jobs in the system")


def _steps(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    wanted = parse_job_id(name) if name else None

    def look() -> list[list[str]]:
        if name and not wanted:
            raise SlurmError("ESLURM_INVALID_JOB_ID")
        jobs = wanted.find(command.controller) if wanted else command.controller.allocated_jobs.values()
        steps = [step for job in jobs if job.allocation for step in job.allocation.steps if not step.done]
        return [show_jobs.step_lines(step) for step in steps if not wanted or wanted.step in (None, step.id)]

    records = command.rpc(look, "slurm_get_job_steps error")
    _print_records(command, flags, records)
    if not records:
        _not_found(command, "Job step", name, "job steps")


def _not_found(command: CommandInvocation, kind: str, name: str | None, plural: str) -> None:
    command.print(f"{kind} {name} not found" if name else f"No {plural} in the system")
    command.status = int(name is not None)


def _nodes(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller
    names = _expand(command, name) if name else None

    def look() -> dict[str, list[str] | None]:
        nodes = controller.nodes.by_name
        return {
            node: show_cluster.node_lines(controller, nodes[node]) if node in nodes else None
            for node in names or nodes
        }

    for node, lines in command.rpc(look, "slurm_load_node error").items():
        if lines is None:
            _not_found(command, "Node", node, "nodes")
            return
        _print_records(command, flags, [lines])


def _partitions(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller
    everything = "all" in flags or name is not None or command.by_operator

    def look() -> list[list[str]]:
        return [
            show_cluster.partition_lines(controller, partition)
            for partition in controller.partitions.values()
            if name in (None, partition.name) and (everything or not partition.conf.flag("Hidden"))
        ]

    records = command.rpc(look, "slurm_load_partitions error")
    _print_records(command, flags, records)
    if not records:
        _not_found(command, "Partition", name, "partitions")


def _licenses(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    def look() -> list[list[str]]:
        resources = sorted(command.controller.resources, key=lambda resource: resource.name)
        wanted = [resource for resource in resources if name in (None, resource.name)]
        return [
            show_cluster.license_lines(resource, layer) for resource in wanted for layer in resource.layers
        ]

    records = command.rpc(look, "slurm_load_licenses error", "none")
    _print_records(command, flags, records, indent=4)
    if not records and name:
        command.fail(f'query "{name}" matched zero licenses.')
    if not records:
        command.print("No licenses configured in Slurm.")


def _config(command: CommandInvocation, _flags: Flags, _name: str | None) -> None:
    command.print(
        *command.rpc(lambda: show_cluster.config_lines(command.controller), "slurm_load_ctl_conf error")
    )
    ping(command)


def ping(command: CommandInvocation) -> None:
    try:
        command.controller.rpc(lambda: None, "none")
        command.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is UP")
    except SlurmError as refusal:
        command.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is DOWN")
        command.print_error(str(refusal))


def _reservations(command: CommandInvocation, _flags: Flags, name: str | None) -> None:
    found = command.rpc(
        lambda: list(command.controller.reservations.values()), "slurm_load_reservations error"
    )
    shown = [reservation for reservation in found if name in (None, reservation.name)]
    for reservation in shown:
        command.print(*reservations.lines(reservation, command.controller.now), "")
    if not shown:
        _not_found(command, "Reservation", name, "reservations")


def _no_plugin(command: CommandInvocation, _flags: Flags, _name: str | None) -> None:
    command.rpc(lambda: None, "slurm_load_burst_buffer error")


def _expand(command: CommandInvocation, text: str, status: int = 1) -> list[str]:
    try:
        return expand(text)
    except BadHostlist as error:
        if error.log:
            command.log.error(error.log)
        command.print_error(f"Invalid hostlist: {text}")
        raise CommandExit(status) from None


def _hostnames(command: CommandInvocation, _flags: Flags, text: str | None) -> None:
    text = command.environment.get("SLURM_NODELIST") if text is None else text
    if text is None:
        command.fail("host list is empty")
    if "{" in text:  # A request for a topology's nodes.
        command.log.error("hostlist_create_client: controller failed to expand hostlist function")
    command.print(*_expand(command, text, status=0))


def _hostlist(
    order: Callable[[list[str]], list[str]], command: CommandInvocation, _flags: Flags, text: str | None
) -> None:
    if text is None:
        command.abort("invalid encode argument")
    if text.startswith("/"):
        data = command.stdin if text == "/dev/stdin" else command.read_file(text)
        text = command.abort(f"Can not open {text}") if data is None else data.decode(errors="replace")
    command.print(compress(order(_expand(command, text))))


# Each with the length of its shortest form. A plugin's subject of the same name comes first.
ENTITIES: tuple[tuple[str, int, Callable[[CommandInvocation, Flags, str | None], None]], ...] = (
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
