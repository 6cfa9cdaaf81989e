"""Sends a job request to the controller, for sbatch, srun and salloc."""

from typing import NamedTuple

from msgspec.structs import replace

from workbench.cluster.model.job import Job, NodeAllocation
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import admission, heterogeneous_admission
from workbench.cluster.slurmctld.scheduling.node_selection import within_partition
from workbench.cluster.slurmctld.scheduling.placement import Placement, place_job, place_on_empty_cluster
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.sim import SECOND
from workbench.slurm.codes import code_name
from workbench.slurm.hostlist import compress, node_sort_key
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.slurm.releases import Behaviour
from workbench.slurm.times import format_timestamp

_RETRIES = 15
_BUSY = "Job creation temporarily disabled, retrying"
_RETRY_NOTICES = {
    "ESLURM_MAX_JOB_COUNT": ("error", "Slurm job queue full, sleeping and retrying"),
    "ESLURM_NODES_BUSY": ("info", _BUSY),
    "ESLURM_PORTS_BUSY": ("info", _BUSY),
    "EAGAIN": ("error", "Slurm temporarily unable to accept job, sleeping and retrying"),
}


class _Estimate(NamedTuple):
    """When and where a job would start."""

    job: Job
    start: int
    shares: list[NodeAllocation]
    partition: str


def read_bbf(command: CommandInvocation, path: str) -> str:
    """Read the file of burst buffer directives that --bbf names."""
    if (directives := command.read_file(path)) is None:
        command.fail("Invalid --bbf specification")
    return directives.decode(errors="replace")


def submit(command: CommandInvocation, requests: list[JobRequest], error_prefix: str) -> Job:
    """Submit a job with one request for each component. Retry after a temporary error, as Slurm does."""
    command.before_submission(requests)
    retries = 0
    while True:
        try:
            return _send_requests(command, requests)
        except SlurmError as error:
            # These are the default release's names. Other releases retry after the same numbers.
            notice = _RETRY_NOTICES.get(
                "EAGAIN" if error.code == ERROR_NUMBERS["EAGAIN"] else code_name(error.code) or ""
            )
            if not notice or requests[0].immediate or retries == _RETRIES:
                command.fail(f"{error_prefix}: {error}")
            if not retries:
                command.log.write(*notice)
        retries += 1
        command.cluster.sim.sleep(retries * SECOND, "the next submission attempt")


def test_only_exit(command: CommandInvocation, requests: list[JobRequest]) -> CommandExit:
    """Handle --test-only: print when and where the job would start, and return the exit to raise.

    Each component of a heterogeneous job is tested as if it were a job of its own.
    """
    is_heterogeneous = len(requests) > 1
    estimates = [
        _estimate(command, request, f"{offset}: " * is_heterogeneous)
        for offset, request in enumerate(requests)
    ]
    shares = [share for estimate in estimates for share in estimate.shares]
    nodes = compress(sorted({share.node.name for share in shares}, key=node_sort_key))
    start = format_timestamp(max(estimate.start for estimate in estimates))
    head, cpus = f"Job {estimates[0].job.id} to start at {start}", sum(share.cpus for share in shares)
    if is_heterogeneous:
        command.log.info(f"{head} using {cpus} processors on {nodes}")
    else:
        head += " a" * command.release.has(Behaviour.TEST_ONLY_MESSAGE_HAS_EXTRA_WORD)
        command.log.info(
            f"{head} using {cpus} processors on nodes {nodes} in partition {estimates[0].partition}"
        )
    return CommandExit(0)


def _estimate(command: CommandInvocation, request: JobRequest, message_prefix: str) -> _Estimate:
    try:
        job = _send_requests(command, [request], test_only=True, message_prefix=message_prefix)
    except SlurmError as error:
        command.abort(f"allocation failure: {error}")
    controller = command.controller
    start = max(controller.now, job.begin_time)
    for partition in (controller.partitions[name] for name in job.partitions):
        # Slurm's estimate uses as many nodes as the job may have, even if that is only its task count.
        needs = within_partition(job.requirements, partition)
        job.requirements = needs = replace(needs, prefers_max_nodes=bool(job.requirements.max_nodes))
        if shares := place_on_empty_cluster(
            controller, job, needs, partition.mask & controller.nodes.in_service
        ):
            break
    else:
        command.abort(f"allocation failure: {SlurmError('ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE')}")
    placement = place_job(controller, job, partition, controller.nodes.in_service)
    if isinstance(placement, Placement):
        shares = placement.shares
    else:
        command.not_modelled("--test-only", "The job must wait, so its start time and nodes are estimates.")
        start = max(
            [start, *(allocation.end_time for share in shares for allocation in share.node.allocations)]
        )
    return _Estimate(job, start, shares, partition.name)


def _send_requests(
    command: CommandInvocation, requests: list[JobRequest], test_only: bool = False, message_prefix: str = ""
) -> Job:
    controller = command.controller
    sent = [replace(request.copy(), environment=dict(request.environment)) for request in requests]
    messages: list[str] = []

    def handle() -> admission.Submitted:
        if len(sent) > 1:
            return admission.Submitted(
                heterogeneous_admission.submit(controller, sent, command.user, messages)
            )
        return admission.submit(controller, sent[0], command.user, messages, test_only)

    try:
        job, obstacle = controller.rpc(handle)
    except SlurmError:
        command.log_plugin_messages(messages, "error")
        raise
    if obstacle and not job.batch:
        command.log.info(str(SlurmError(obstacle.error)))
    lines = filter(None, "\n".join(messages).split("\n"))
    command.log_plugin_messages([message_prefix + line for line in lines], "info")
    return job
