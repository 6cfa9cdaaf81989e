"""Checks that a job's GRES counts agree with each other, and derives the job's size from them.

sbatch, srun and salloc do this before they send the request, so job_submit sees the derived values and is
not called for an invalid request. slurmctld does it again after job_submit.
"""

from collections.abc import Callable

from msgspec import Struct

from workbench.cluster.model.request import GresCounts, JobRequest, SlurmError
from workbench.slurm.constants import NO_VAL
from workbench.slurm.releases import Behaviour, Release
from workbench.slurm.tres import InvalidTres, tres_items

_INVALID_SPEC = "Failed to validate job spec"


class InvalidGresRequest(SlurmError):
    """The GRES request is invalid. The command prints `detail`, if any, before the text of the error code."""

    def __init__(self, detail: str = "", code: str = "ESLURM_INVALID_GRES") -> None:
        super().__init__(code)
        self.detail = detail


class _JobSize(Struct):
    """The fields of job_desc that GRES counts depend on, or that are derived from them."""

    min_cpus: int | None
    min_nodes: int | None
    max_nodes: int | None
    num_tasks: int | None
    cpus_per_task: int | None
    ntasks_per_node: int | None
    ntasks_per_socket: int | None
    ntasks_per_tres: int | None
    sockets_per_node: int | None


_COUNT_BY_FIELD = {
    "cpus_per_tres": "cpus",
    "tres_per_job": "per_job",
    "tres_per_node": "per_node",
    "tres_per_socket": "per_socket",
    "tres_per_task": "per_task",
    "mem_per_tres": "memory",
}
TRES_FIELDS = tuple(_COUNT_BY_FIELD)


def apply_gres(
    request: JobRequest, is_known: Callable[[str], bool], release: Release, in_controller: bool = False
) -> list[GresCounts]:
    """Return the request's GRES and store the counts that they imply, or raise InvalidGresRequest."""
    size = _JobSize(*map(request.number, _JobSize.__struct_fields__))
    if size.num_tasks is None and size.min_nodes is not None and size.min_nodes == size.max_nodes:
        if size.ntasks_per_tres is not None:
            size.num_tasks = size.min_nodes * size.ntasks_per_tres
        elif request.tres_per_task and (size.ntasks_per_node or not size.cpus_per_task):
            size.num_tasks = size.min_nodes * (size.ntasks_per_node or 1)
    requests = _collect_counts(request, size, is_known, release)
    if size.ntasks_per_tres:
        _apply_tasks_per_gpu(requests, size, is_known)
    if requests:
        _check_has_gpus(request, "mem_per_tres", list(requests.values()))
        if release.has(Behaviour.CPUS_PER_GPU_NEEDS_GPUS):
            _check_has_gpus(request, "cpus_per_tres", list(requests.values()))
        _check_counts(list(requests.values()), size, in_controller)
        if release.has(Behaviour.CPUS_PER_GPU_COUNTS_IN_MIN_CPUS):
            _raise_min_cpus(list(requests.values()), size)
        _merge_untyped(requests)
    for name in _JobSize.__struct_fields__:
        request.set(name, getattr(size, name))
    return list(requests.values())


def _check_has_gpus(request: JobRequest, field: str, requests: list[GresCounts]) -> None:
    if request.text(field) and not any(gres.total for gres in requests if gres.name == "gpu"):
        raise InvalidGresRequest(f"Requested {field}={request.text(field)} but did not request any GPU.")


def _check_counts(requests: list[GresCounts], size: _JobSize, in_controller: bool) -> None:
    for gres in requests:
        _check_order(gres, size)
        if gres.cpus and size.cpus_per_task and not in_controller:
            raise InvalidGresRequest(f"--cpus-per-{gres.name} is mutually exclusive with --cpus-per-task")
        _derive_nodes_and_sockets(gres, size)
        _derive_tasks(gres, size, in_controller)
        _limit_nodes(gres, size)


def _raise_min_cpus(requests: list[GresCounts], size: _JobSize) -> None:
    gpu_cpus = max(gres.cpus for gres in requests) * sum(
        gres.total for gres in requests if gres.name == "gpu"
    )
    if size.min_cpus is not None:
        size.min_cpus = max(size.min_cpus, gpu_cpus, (size.cpus_per_task or 0) * (size.num_tasks or 0))


def _merge_untyped(requests: dict[tuple[str, str], GresCounts]) -> None:
    """Apply --cpus-per-gpu and --mem-per-gpu, which name no type, to each requested type."""
    for name in {name for name, gres_type in requests if gres_type}:
        if untyped := requests.pop((name, ""), None):
            if untyped.total:
                raise InvalidGresRequest(code="ESLURM_INVALID_GRES_TYPE")
            for gres in (gres for gres in requests.values() if gres.name == name):
                gres.cpus, gres.memory = gres.cpus or untyped.cpus, gres.memory or untyped.memory


def _collect_counts(
    request: JobRequest, size: _JobSize, is_known: Callable[[str], bool], release: Release
) -> dict[tuple[str, str], GresCounts]:
    nodes = size.min_nodes or 1
    sockets = nodes * (size.sockets_per_node or 1)
    if size.num_tasks and size.ntasks_per_socket and not (size.min_nodes and size.sockets_per_node):
        sockets = -(-size.num_tasks // size.ntasks_per_socket)
    factors = {"per_job": 1, "per_node": nodes, "per_socket": sockets, "per_task": size.num_tasks or 1}
    requests: dict[tuple[str, str], GresCounts] = {}
    for field, attribute in _COUNT_BY_FIELD.items():
        try:
            items = list(tres_items(request.text(field), "gres", release))
        except InvalidTres:
            raise InvalidGresRequest(code="ESLURM_INVALID_TRES") from None
        for item in items:
            if not item.name:  # Slurm stops reading the list here.
                break
            if not is_known(item.name):
                raise InvalidGresRequest
            gres = requests.setdefault((item.name, item.type), GresCounts(item.name, item.type))
            setattr(gres, attribute, item.count)
            gres.total = max(gres.total, item.count * factors.get(attribute, 0))
    return requests


def _apply_tasks_per_gpu(
    requests: dict[tuple[str, str], GresCounts], size: _JobSize, is_known: Callable[[str], bool]
) -> None:
    """Derive the task count from the GPU count, or the reverse."""
    tasks_per_gpu = size.ntasks_per_tres or 1
    if gpus := sum(gres.total for gres in requests.values() if gres.name == "gpu"):
        size.num_tasks = gpus * tasks_per_gpu
    elif not size.num_tasks:
        raise InvalidGresRequest(
            "gres_job_state_validate: --ntasks-per-tres needs either a GRES GPU specification or a "
            "node/ntask specification"
        )
    elif gpus := size.num_tasks // tasks_per_gpu:
        if not is_known("gpu"):
            raise InvalidGresRequest
        gres = requests.setdefault(("gpu", ""), GresCounts("gpu"))
        gres.per_job = gres.total = gpus


def _per_node_options(name: str) -> str:
    return f"--gres={name}/--{name}s-per-node"


def _check_order(gres: GresCounts, size: _JobSize) -> None:
    """Check that no count for a part of the job exceeds the count for the whole."""
    name = gres.name
    if 0 < gres.per_job < max(gres.per_node, gres.per_socket, gres.per_task):
        raise InvalidGresRequest(
            f"Failed to ensure --{name}s >= {_per_node_options(name)} >= --{name}s-per-socket"
        )
    if 0 < gres.per_node < max(gres.per_socket, gres.per_task):
        raise InvalidGresRequest(f"Failed to ensure --{name}s >= --{name}s-per-task")
    if gres.per_socket and size.sockets_per_node is None:
        raise InvalidGresRequest(f"--{name}s-per-socket option requires --sockets-per-node specification")


def _divide(whole: int, part: int, remainder_error: str) -> int:
    if whole % part:
        raise InvalidGresRequest(f"{_INVALID_SPEC}, {remainder_error}")
    return whole // part


def _agreed(given: int | None, derived: int, reason: str) -> int:
    """Return the derived value, after checking that the user did not ask for another one."""
    if given and given != derived:
        raise InvalidGresRequest(f"{_INVALID_SPEC}. Based on {reason}.")
    return derived


def _derive_nodes_and_sockets(gres: GresCounts, size: _JobSize) -> None:
    name, per_node = gres.name, _per_node_options(gres.name)
    if gres.per_job and gres.per_node:
        nodes = _divide(gres.per_job, gres.per_node, f"--{name}s is not multiple of {per_node}")
        if not (size.min_nodes or 0) <= nodes <= (size.max_nodes or NO_VAL):
            raise InvalidGresRequest(
                f"{_INVALID_SPEC}. Based on --{name} and {per_node} required nodes ({nodes}) doesn't fall "
                f"between min_nodes ({size.min_nodes or NO_VAL}) and max_nodes ({size.max_nodes or NO_VAL}) "
                "boundaries."
            )
        size.min_nodes = size.max_nodes = nodes
    if gres.per_node and gres.per_socket:
        _agreed(
            size.sockets_per_node,
            _divide(gres.per_node, gres.per_socket, f"{per_node} not multiple of --{name}s-per-socket."),
            f"{per_node} and --{name}s-per-socket required number of sockets differ from --sockets-per-node",
        )


def _derive_tasks(gres: GresCounts, size: _JobSize, in_controller: bool) -> None:
    name, per_node = gres.name, _per_node_options(gres.name)
    per_socket, per_task = f"--{name}s-per-socket", f"--{name}s-per-task"
    if size.ntasks_per_tres and size.num_tasks:
        error = f"-n/--ntasks has to be a multiple of --ntasks-per-{name}."
        _divide(size.num_tasks, size.ntasks_per_tres, error)
    if not gres.per_task:
        return
    if gres.per_job:
        tasks = _divide(gres.per_job, gres.per_task, f"--{name}s not multiple of {per_task}")
        if in_controller and size.num_tasks is not None:
            gres.total = gres.per_job = size.num_tasks * gres.per_task
        else:
            reason = f"--{name}s and {per_task} number of requested tasks differ from -n/--ntasks"
            size.num_tasks = _agreed(size.num_tasks, tasks, reason)
    elif size.num_tasks is not None:
        gres.per_job = size.num_tasks * gres.per_task
    elif name == "gpu":
        raise InvalidGresRequest(
            f"{_INVALID_SPEC}. {per_task} or --tres-per-task used without either --gpus or -n/--ntasks is "
            "not allowed."
        )
    else:
        raise InvalidGresRequest(f"{_INVALID_SPEC}. --tres-per-task used without -n/--ntasks is not allowed.")
    if gres.per_node:
        size.ntasks_per_node = _agreed(
            size.ntasks_per_node,
            _divide(gres.per_node, gres.per_task, f"{per_node} not multiple of {per_task}."),
            f"{per_node} and {per_task} requested number of tasks per node differ from --ntasks-per-node",
        )
    if gres.per_socket:
        size.ntasks_per_socket = _agreed(
            size.ntasks_per_socket,
            _divide(gres.per_socket, gres.per_task, f"{per_socket} not multiple of {per_task}."),
            f"{per_socket} and {per_task} requested number of tasks per sockets differ from "
            "--ntasks-per-socket",
        )
    if gres.cpus:
        size.cpus_per_task = _agreed(
            size.cpus_per_task,
            gres.cpus * gres.per_task,
            f"--cpus-per-{name} and {per_task} requested number of cpus differ from -c/--cpus-per-task",
        )


def _limit_nodes(gres: GresCounts, size: _JobSize) -> None:
    """Apply the rule that each node of the job needs at least one of the job's GRES."""
    if not gres.per_job:
        return
    if gres.per_job < (size.min_nodes or 0):
        raise InvalidGresRequest(f"{_INVALID_SPEC}, --{gres.name}s < -N")
    if size.max_nodes:
        size.max_nodes = min(size.max_nodes, gres.per_job)
