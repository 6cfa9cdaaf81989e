"""Sends a job request to the controller, for sbatch, srun and salloc."""

from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import admission
from workbench.cluster.slurmctld.scheduling.node_selection import within_partition
from workbench.cluster.slurmctld.scheduling.placement import Placement, place_job, place_on_empty_cluster
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.sim import SECOND
from workbench.slurm.codes import code_name
from workbench.slurm.hostlist import compress
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.slurm.times import format_timestamp

_RETRIES = 15
_BUSY = "Job creation temporarily disabled, retrying"
_RETRY_NOTICES = {
    "ESLURM_MAX_JOB_COUNT": ("error", "Slurm job queue full, sleeping and retrying"),
    "ESLURM_NODES_BUSY": ("info", _BUSY),
    "ESLURM_PORTS_BUSY": ("info", _BUSY),
    "EAGAIN": ("error", "Slurm temporarily unable to accept job, sleeping and retrying"),
}


def read_bbf(command: CommandInvocation, path: str) -> str:
    """Read the file of burst buffer directives that --bbf names."""
    if (directives := command.read_file(path)) is None:
        command.fail("Invalid --bbf specification")
    return directives.decode(errors="replace")


def submit(command: CommandInvocation, request: JobRequest, error_prefix: str) -> Job:
    """Submit the request, and retry after a temporary error as Slurm's commands do."""
    retries = 0
    while True:
        try:
            return _send_request(command, request, test_only=False)
        except SlurmError as error:
            # These are the default release's names. Other releases retry after the same numbers.
            notice = _RETRY_NOTICES.get(
                "EAGAIN" if error.code == ERROR_NUMBERS["EAGAIN"] else code_name(error.code) or ""
            )
            if not notice or request.immediate or retries == _RETRIES:
                command.fail(f"{error_prefix}: {error}")
            if not retries:
                command.log.write(*notice)
        retries += 1
        command.cluster.sim.sleep(retries * SECOND, "the next submission attempt")


def test_only_exit(command: CommandInvocation, request: JobRequest) -> CommandExit:
    """Handle --test-only: print when and where the job would start, and return the exit to raise."""
    try:
        job = _send_request(command, request, test_only=True)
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
    names, cpus = [share.node.name for share in shares], sum(share.cpus for share in shares)
    command.log.info(  # Slurm's message has the stray "a" too.
        f"Job {job.id} to start at {format_timestamp(start)} a using {cpus} processors "
        f"on nodes {compress(names)} in partition {partition.name}"
    )
    return CommandExit(0)


def _send_request(command: CommandInvocation, request: JobRequest, test_only: bool) -> Job:
    controller = command.controller
    sent = replace(request, other=dict(request.other), environment=dict(request.environment))
    messages: list[str] = []
    try:
        job, obstacle = controller.rpc(
            lambda: admission.submit(controller, sent, command.user, messages, test_only)
        )
    except SlurmError:
        command.log_plugin_messages(messages, "error")
        raise
    if obstacle and not job.batch:
        command.log.info(str(SlurmError(obstacle.error)))
    command.log_plugin_messages(messages, "info")
    return job
