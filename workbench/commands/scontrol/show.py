"""The `scontrol show` subcommand."""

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
    entity, equals, name = words[0].partition("=")
    rest = [name, *words[1:]] if equals else words[1:]
    keyword, printer = next(
        (
            (keyword, printer)
            for keyword, min_length, printer in ENTITIES
            if abbreviates(entity, keyword, min_length)
        ),
        (entity, None),
    )
    if ask_plugins(command, keyword, rest):
        return
    if printer:
        if rest[1:]:
            command.abort("too many arguments for keyword:show")
        printer(command, flags, rest[0] if rest else None)
        return
    if full_keyword(entity, _NOT_MODELLED.split(), 2):
        command.fail_not_modelled(f"show {entity}")
    command.abort(f"invalid entity:{entity} for keyword:show")


def ask_plugins(command: CommandInvocation, keyword: str, words: list[str]) -> bool:
    """Let a plugin handle the keyword, and return whether one did."""
    for plugin in command.controller.plugins:
        if handler := plugin.show_handlers().get(keyword):
            command.forward_output(handler(command.process, words))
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


def _show_jobs(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller

    selector = None if name is None else parse_job_id(name)
    if name is not None and selector is None:
        command.abort(f"scontrol_print_job error: {SlurmError('ESLURM_INVALID_JOB_ID')}")

    def load() -> list[list[str]]:
        jobs = selector.find(controller) if selector else controller.jobs.values()
        return [show_jobs.job_lines(controller, job, detailed="details" in flags) for job in jobs]

    records = command.rpc(load, "slurm_load_jobs error")
    _print_records(command, flags, records)
    if not records:
        command.print("No jobs in the system")


def _show_steps(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    selector = parse_job_id(name) if name else None

    def load() -> list[list[str]]:
        if name and not selector:
            raise SlurmError("ESLURM_INVALID_JOB_ID")
        jobs = selector.find(command.controller) if selector else command.controller.allocated_jobs.values()
        steps = [step for job in jobs if job.allocation for step in job.allocation.steps if not step.done]
        return [
            show_jobs.step_lines(step) for step in steps if not selector or selector.step in (None, step.id)
        ]

    records = command.rpc(load, "slurm_get_job_steps error")
    _print_records(command, flags, records)
    if not records:
        _print_not_found(command, "Job step", name, "job steps")


def _print_not_found(command: CommandInvocation, kind: str, name: str | None, plural: str) -> None:
    command.print(f"{kind} {name} not found" if name else f"No {plural} in the system")
    command.status = int(name is not None)


def _show_nodes(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller
    names = _expand_or_exit(command, name) if name else None

    def load() -> dict[str, list[str] | None]:
        nodes = controller.nodes.by_name
        return {
            node: show_cluster.node_lines(controller, nodes[node], "details" in flags)
            if node in nodes
            else None
            for node in names or nodes
        }

    for node, lines in command.rpc(load, "slurm_load_node error").items():
        if lines is None:
            _print_not_found(command, "Node", node, "nodes")
            return
        _print_records(command, flags, [lines])


def _show_partitions(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    controller = command.controller
    include_hidden = "all" in flags or name is not None or command.by_operator

    def load() -> list[list[str]]:
        return [
            show_cluster.partition_lines(controller, partition)
            for partition in controller.partitions.values()
            if name in (None, partition.name) and (include_hidden or not partition.conf.flag("Hidden"))
        ]

    records = command.rpc(load, "slurm_load_partitions error")
    _print_records(command, flags, records)
    if not records:
        _print_not_found(command, "Partition", name, "partitions")


def _show_licenses(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    def load() -> list[list[str]]:
        resources = sorted(command.controller.resources, key=lambda resource: resource.name)
        shown = [resource for resource in resources if name in (None, resource.name)]
        with command.controller.resources.lock:
            return [
                show_cluster.license_lines(resource, layer) for resource in shown for layer in resource.layers
            ]

    records = command.rpc(load, "slurm_load_licenses error", lock="none")
    _print_records(command, flags, records, indent=4)
    if not records and name:
        command.fail(f'query "{name}" matched zero licenses.')
    if not records:
        command.print("No licenses configured in Slurm.")


def _show_config(command: CommandInvocation, _flags: Flags, _name: str | None) -> None:
    command.print(
        *command.rpc(lambda: show_cluster.config_lines(command.controller), "slurm_load_ctl_conf error")
    )
    ping(command)


def ping(command: CommandInvocation) -> None:
    try:
        command.controller.rpc(lambda: None, lock="none")
        command.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is UP")
    except SlurmError as error:
        command.print(f"Slurmctld(primary) at {CONTROLLER_HOST} is DOWN")
        command.print_error(str(error))


def _show_reservations(command: CommandInvocation, flags: Flags, name: str | None) -> None:
    found = command.rpc(
        lambda: list(command.controller.reservations.values()), "slurm_load_reservations error"
    )
    shown = [reservation for reservation in found if name in (None, reservation.name)]
    _print_records(
        command, flags, [reservations.reservation_lines(command.controller, each) for each in shown]
    )
    if not shown:
        _print_not_found(command, "Reservation", name, "reservations")


def _show_no_burst_buffer(command: CommandInvocation, _flags: Flags, _name: str | None) -> None:
    command.rpc(lambda: None, "slurm_load_burst_buffer error")


def _expand_or_exit(command: CommandInvocation, text: str, status: int = 1) -> list[str]:
    try:
        return expand(text)
    except BadHostlist as error:
        if error.log:
            command.log.error(error.log)
        command.print_error(f"Invalid hostlist: {text}")
        raise CommandExit(status) from None


def _show_hostnames(command: CommandInvocation, _flags: Flags, text: str | None) -> None:
    text = command.environment.get("SLURM_NODELIST") if text is None else text
    if text is None:
        command.fail("host list is empty")
    if "{" in text:  # Braces ask slurmctld for the nodes of a part of the topology.
        command.log.error("hostlist_create_client: controller failed to expand hostlist function")
    command.print(*_expand_or_exit(command, text, status=0))


def _show_hostlist(
    order: Callable[[list[str]], list[str]], command: CommandInvocation, _flags: Flags, text: str | None
) -> None:
    if text is None:
        command.abort("invalid encode argument")
    if text.startswith("/"):
        data = command.stdin if text == "/dev/stdin" else command.read_file(text)
        text = command.abort(f"Can not open {text}") if data is None else data.decode(errors="replace")
    command.print(compress(order(_expand_or_exit(command, text))))


# For each entity: the length of its shortest abbreviation, and the function that prints it.
# A plugin that handles the same keyword takes precedence.
ENTITIES: tuple[tuple[str, int, Callable[[CommandInvocation, Flags, str | None], None]], ...] = (
    ("config", 1, _show_config),
    ("hostnames", 5, _show_hostnames),
    ("hostlist", 5, partial(_show_hostlist, list)),
    ("hostlistsorted", 9, partial(_show_hostlist, sort_hosts)),
    ("jobs", 1, _show_jobs),
    ("jobid", 1, _show_jobs),
    ("licenses", 2, _show_licenses),
    ("nodes", 1, _show_nodes),
    ("partitions", 2, _show_partitions),
    ("partitionname", 2, _show_partitions),
    ("reservations", 1, _show_reservations),
    ("steps", 2, _show_steps),
    ("bbstat", 2, _show_no_burst_buffer),
    ("burstbuffer", 2, _show_no_burst_buffer),
)
