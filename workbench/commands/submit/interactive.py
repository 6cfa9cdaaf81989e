"""The parts that srun and salloc share: requesting a job and waiting for its nodes."""

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import job_admin, step_manager
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.submit import submission
from workbench.commands.submit.job_size import JobSize
from workbench.commands.submit.parsed_options import ParsedOptions
from workbench.commands.submit.request_builder import build_request
from workbench.sim import NEVER, SECOND
from workbench.slurm.states import JobState


def allocation_request(
    command: CommandInvocation, options: ParsedOptions, size: JobSize, name: str
) -> JobRequest:
    request = build_request(command, options, size, name)
    if "bbf" in options.values:
        request.burst_buffer = submission.read_bbf(command, options.values["bbf"])
    return request


def wait_for_allocation(command: CommandInvocation, options: ParsedOptions, job: Job) -> Allocation:
    controller, queued = command.controller, job.state == JobState.PENDING
    if queued:
        command.log.info(f"job {job.id} queued and waiting for resources")
    timeout_s = options.values.get("immediate")
    allocation = step_manager.wait_for_nodes(
        controller, job, timeout_s * SECOND if queued and timeout_s else NEVER
    )
    if allocation is None and not job.finished:
        controller.post(lambda: None if job.finished else job_admin.cancel(controller, job, command.user))
        command.fail(f"Unable to allocate resources: {SlurmError('ESLURM_NODES_BUSY')}")
    if allocation is None:
        command.log.info(f"Job allocation {job.id} has been revoked")
        raise CommandExit(1)
    if queued:
        command.log.info(f"job {job.id} has been allocated resources")
    return allocation


def wait_for_prologs(command: CommandInvocation, allocation: Allocation) -> None:
    command.controller.changed.wait_until(lambda: allocation.ending or not allocation.awaits_prologs)
    if allocation.awaits_prologs:
        command.fail(f"Job allocation {allocation.job.id} has been revoked")
