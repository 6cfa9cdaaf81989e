"""Validates a job submission and adds the job to the queue."""

from typing import NamedTuple

from msgspec.structs import replace

from workbench.cluster.model.job import MAX_JOBS, Job
from workbench.cluster.model.licenses import LicenseRequest
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, ResourceRequirements, SlurmError
from workbench.cluster.slurmctld import field_checks, lifecycle, partition_checks
from workbench.cluster.slurmctld.accounting import associations, submit_limits
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.features import check_batch_features
from workbench.cluster.slurmctld.job_arrays import parse_array
from workbench.cluster.slurmctld.memory_limits import memory_is_given, requested_memory
from workbench.cluster.slurmctld.priority import next_priority
from workbench.cluster.slurmctld.request_checks import checked_licenses
from workbench.cluster.slurmctld.requirements import (
    base_requirements,
    listed_nodes,
    named_nodes,
    requirements_of,
)
from workbench.cluster.slurmctld.scheduling import dependencies, scheduler
from workbench.cluster.slurmctld.scheduling.eligibility import waiting_reason
from workbench.cluster.slurmctld.scheduling.feasibility import (
    Obstacle,
    find_obstacle,
    requirements_for_estimate,
)
from workbench.project.settings import User
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import Release
from workbench.slurm.states import JobReason, JobState
from workbench.slurm.tres import InvalidTres, tres_items
from workbench.util.text import split_commas

_NOT_INDEPENDENT = (
    JobReason.BEGIN_TIME,
    JobReason.DEPENDENCY,
    JobReason.DEPENDENCY_NEVER_SATISFIED,
    JobReason.JOB_HELD_USER,
)


class Submitted(NamedTuple):
    """An accepted job, and the reason why it has to wait if Slurm reports one to srun and salloc."""

    job: Job
    obstacle: Obstacle | None = None


def submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool = False
) -> Submitted:
    """Submit a job, or raise SlurmError. In both cases, lines for the user are added to `messages`."""
    try:
        return _submit(controller, request, user, messages, test_only)
    except SlurmError as error:
        handler = "allocate_resources" if request.script is None else "submit_batch_job"
        controller.log.info(f"_slurm_rpc_{handler}: {error}")
        raise


def _submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool
) -> Submitted:
    array = validate_request(controller, request, user, messages)
    try:
        job = create_job(controller, request, user, messages, array)
        if test_only:
            job.requirements = requirements_for_estimate(controller, job)
            return Submitted(job)
        for plugin in controller.plugins:
            plugin.admit(job, messages)
        obstacle = queue_job(controller, job, messages)
        _start_scheduling(controller, job)
        return Submitted(job, obstacle)
    except SlurmError:
        if request.script is not None and request.immediate and not test_only:
            raise SlurmError("ESLURM_CAN_NOT_START_IMMEDIATELY") from None
        raise


def validate_request(
    controller: Controller, request: JobRequest, user: User, messages: list[str]
) -> tuple[list[int], int]:
    """Run job_submit and the checks that need no partition. Return the result of `parse_array`."""
    if not controller.is_operator(user):
        _check_privileges(request, messages)
    with controller.read_locked():
        for plugin in controller.plugins:
            plugin.review_submission(request, user, messages)
    field_checks.check_text_fields(controller, request, messages)
    array = parse_array(controller, request)
    if request.array_inx:
        request.immediate = None
    field_checks.check_site_options(controller.conf, request)
    field_checks.derive_counts(controller, request)
    return array


def queue_job(controller: Controller, job: Job, messages: list[str]) -> Obstacle | None:
    """Add the job to the queue. If it can never run, it fails at once and SlurmError is raised."""
    obstacle = find_obstacle(controller, job)
    _enqueue(controller, job)
    if job.request.immediate and job.reason in _NOT_INDEPENDENT:
        obstacle = Obstacle("ESLURM_DEPENDENCY", rejects=True, cause="the job could not start immediately")
    if obstacle and (obstacle.rejects or job.request.immediate):
        messages += filter(None, [obstacle.message])
        cause = controller.cause(obstacle.message or obstacle.cause)
        lifecycle.finish_job(
            controller, job, JobState.FAILED, cause, JobReason.BAD_CONSTRAINTS, exit_status=1
        )
        raise SlurmError(obstacle.error)
    return obstacle


def _start_scheduling(controller: Controller, job: Job) -> None:
    if job.batch:
        controller.log.info(f"_slurm_rpc_submit_batch_job: {job.label} InitPrio={job.priority} usec=0")
        controller.queue.request_pass()
    else:
        scheduler.allocate_immediately(controller, job)


def _check_privileges(request: JobRequest, messages: list[str]) -> None:
    """Reject operator-only options. Plugins run later, so a script may set them for any user."""
    request.priority = None if request.priority else request.priority
    if (request.nice or 0) < 0:
        raise SlurmError("ESLURM_INVALID_NICE")
    if request.number("reboot"):
        messages.append("rebooting of nodes is only allowed for admins")
    if request.number("reboot") or request.admin_comment is not None:
        raise SlurmError("ESLURM_ACCESS_DENIED")


def create_job(
    controller: Controller, request: JobRequest, user: User, messages: list[str], array: tuple[list[int], int]
) -> Job:
    """Make the remaining checks in Slurm's order, and return a job that is not in the queue yet."""
    if len(controller.jobs) >= MAX_JOBS:
        raise SlurmError("ESLURM_MAX_JOB_COUNT")
    needs, licenses = _check_request(controller, request, user, messages)
    minutes = submit_limits.check_submission(
        controller, request, user, needs, licenses, len(array[0]) or 1, messages
    )
    sluid = controller.new_sluid()
    job = Job(controller.next_job_id, request, user, sluid, sluid, controller.now, needs, licenses)
    controller.next_job_id += 1  # A job that fails one of the later checks uses up its id.
    job.dependency = dependencies.normalise_dependency(controller, request.dependency)
    check_batch_features(request)
    _check_reservation(controller, request, user)
    job.begin_time = request.begin_time or 0
    job.priority = _initial_priority(controller, request)
    job.time_limit, job.qos = minutes, associations.qos_name(controller, request, user)
    job.priority_is_fixed = bool(request.priority)
    if array[0]:
        job.array_job_id, (job.array_tasks, job.array_limit) = job.id, array
    return job


def _check_request(
    controller: Controller, request: JobRequest, user: User, messages: list[str]
) -> tuple[ResourceRequirements, LicenseRequest]:
    conf, nodes = controller.conf, controller.nodes
    required_nodes, _ = listed_nodes(request, nodes)
    if request.max_nodes == 0 and not partition_checks.may_have_no_nodes(request):
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    is_list = len(split_commas(request.partition)) > 1
    partitions = partition_checks.resolve_partitions(controller, request, messages)
    associations.assign_account_and_qos(controller, request, user)
    partition_checks.check_partitions(controller, request, user, partitions, is_list)
    field_checks.check_job_description(conf, request)
    _check_memory_limit(controller, request, partitions)
    if any(requested_memory(request, conf, partitions[0].conf)):
        field_checks.check_sampling_interval(conf, request)
    request.licenses = _with_licenses_of_tasks(request, controller.release)
    licenses = checked_licenses(controller, request.licenses, None)
    field_checks.check_tres(conf, request)
    for plugin in controller.plugins:
        plugin.check_request(request, user, messages)
    if named_nodes(request.exc_nodes, nodes) & required_nodes:
        raise SlurmError("ESLURM_INVALID_NODE_NAME")
    field_checks.check_node_counts(request)
    field_checks.normalise_fields(controller, request)
    needs = base_requirements(request, conf, partitions[0].conf, nodes)
    field_checks.store_cpus_per_task(request, needs.cpus_per_task)
    return needs, licenses


def _check_memory_limit(controller: Controller, request: JobRequest, partitions: list[Partition]) -> None:
    enforced = partition_checks.enforcement(controller.conf)
    if enforced == "no" or not memory_is_given(request) or request.min_mem_per_cpu == 0:
        return
    # The GRES and the excluded nodes are checked later, and do not affect the memory limit.
    plain = replace(
        request,
        exc_nodes=None,
        tres_per_job=None,
        tres_per_node=None,
        tres_per_socket=None,
        tres_per_task=None,
        other={},
    )
    exceeded = [
        requirements_of(plain, controller.conf, partition.conf, controller.nodes).exceeds_memory_limit
        for partition in partitions
    ]
    if any(exceeded) if enforced == "all" else all(exceeded):
        raise SlurmError("ESLURM_INVALID_TASK_MEMORY")


def _with_licenses_of_tasks(request: JobRequest, release: Release) -> str | None:
    """Return the job's licenses, including those of --tres-per-task."""
    try:
        items = list(tres_items(request.tres_per_task, "license", release))
    except InvalidTres:  # The check of the TRES fields reports it.
        items = []
    of_tasks = (f"{item.name}:{item.count * (request.num_tasks or 1)}" for item in items)
    return ",".join(filter(None, (request.licenses, *of_tasks))) or None


def _check_reservation(controller: Controller, request: JobRequest, user: User) -> None:
    for name in split_commas(request.reservation):
        if name not in controller.reservations:
            raise SlurmError("ESLURM_RESERVATION_INVALID")
        if not controller.reservations[name].allows(user.name, request.account):
            raise SlurmError("ESLURM_RESERVATION_ACCESS")


def _initial_priority(controller: Controller, request: JobRequest) -> int:
    if request.priority == INFINITE:
        request.priority = None
    return next_priority(controller, request) if request.priority is None else request.priority


def _enqueue(controller: Controller, job: Job) -> None:
    controller.register_job(job)
    if job.priority == 0:
        job.reason = JobReason.JOB_HELD_USER
    else:
        job.reason = waiting_reason(controller, job) or JobReason.NONE
    controller.record_job(job, controller.cause(f"{job.user.name} submitted the job"))
