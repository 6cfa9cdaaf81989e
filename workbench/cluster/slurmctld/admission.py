"""Validates a job submission and adds the job to the queue."""

from msgspec.structs import replace

from workbench.cluster.model.job import MAX_JOBS, Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_arrays import parse_array
from workbench.cluster.slurmctld.request_checks import (
    checked_licenses,
    checked_requirements,
    first_usable_partition,
)
from workbench.cluster.slurmctld.scheduling import dependencies, scheduler
from workbench.cluster.slurmctld.scheduling.eligibility import waiting_reason
from workbench.cluster.slurmctld.scheduling.placement import why_unsatisfiable
from workbench.project.settings import User
from workbench.slurm.states import JobReason, JobState


def submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool = False
) -> Job:
    """Submit a job, or raise SlurmError. In both cases, lines for the user are added to `messages`."""
    try:
        return _submit(controller, request, user, messages, test_only)
    except SlurmError as error:
        handler = "allocate_resources" if request.script is None else "submit_batch_job"
        controller.log.info(f"_slurm_rpc_{handler}: {error}")
        raise


def _submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool
) -> Job:
    if not controller.is_operator(user):
        _check_privileges(request, messages)
    with controller.read_locked():
        for plugin in controller.plugins:
            plugin.review_submission(request, user, messages)
    job = _create_job(controller, _with_defaults(controller, request, user), user, messages)
    for plugin in () if test_only else controller.plugins:
        plugin.admit(job, messages)
    unsatisfiable = why_unsatisfiable(controller, job)
    if unsatisfiable and unsatisfiable.shown_to_user:
        messages.append(unsatisfiable.text)
    if not test_only:
        _enqueue(controller, job)
        if unsatisfiable:
            lifecycle.finish_job(
                controller,
                job,
                JobState.FAILED,
                controller.cause(unsatisfiable.text),
                JobReason.BAD_CONSTRAINTS,
                exit_status=1,
            )
        elif job.batch:
            controller.log.info(f"_slurm_rpc_submit_batch_job: {job.label} InitPrio={job.priority} usec=0")
            controller.queue.request_pass()
        else:
            scheduler.allocate_immediately(controller, job)
    if unsatisfiable:
        raise SlurmError("ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE")
    return job


def _check_privileges(request: JobRequest, messages: list[str]) -> None:
    """Reject operator-only options. Plugins run later, so a script may set them for any user."""
    request.priority = None if request.priority else request.priority
    if (request.nice or 0) < 0:
        raise SlurmError("ESLURM_INVALID_NICE")
    if request.other.get("reboot"):
        messages.append("rebooting of nodes is only allowed for admins")
    if request.other.get("reboot") or request.admin_comment is not None:
        raise SlurmError("ESLURM_ACCESS_DENIED")


def _with_defaults(controller: Controller, request: JobRequest, user: User) -> JobRequest:
    default = next(
        (partition.name for partition in reversed(controller.partitions.values()) if partition.conf.default),
        None,
    )
    if not request.partition and default is None:
        raise SlurmError("ESLURM_DEFAULT_PARTITION_NOT_SET")
    return replace(
        request,
        partition=request.partition or default,
        name=request.name or "(null)",
        account=request.account.lower() if request.account else next(iter(user.accounts), None),
        qos=request.qos or next(iter(user.qos), None),
        requeue=controller.conf.number("JobRequeue", 1) if request.requeue is None else request.requeue,
    )


def _create_job(controller: Controller, request: JobRequest, user: User, messages: list[str]) -> Job:
    if len(controller.jobs) >= MAX_JOBS:
        raise SlurmError("ESLURM_MAX_JOB_COUNT")
    array_tasks, array_limit = parse_array(controller, request)
    partition = first_usable_partition(controller, request, user, messages)
    needs = checked_requirements(controller, request, partition)
    if request.reservation:
        if request.reservation not in controller.reservations:
            raise SlurmError("ESLURM_RESERVATION_INVALID")
        if not controller.reservations[request.reservation].allows(user.name, request.account):
            raise SlurmError("ESLURM_RESERVATION_ACCESS")
    licenses = checked_licenses(controller, request.licenses, None)
    dependency = dependencies.normalise_dependency(controller, request.dependency)
    for plugin in controller.plugins:
        plugin.check_request(request, user, messages)
    sluid = controller.new_sluid()
    job = Job(controller.next_job_id, request, user, sluid, sluid, controller.now, needs, licenses)
    controller.next_job_id += 1
    job.dependency = dependency
    job.begin_time = request.begin_time or 0
    job.time_limit = request.time_limit or partition.conf.default_minutes
    job.priority = max(1, 1 - (request.nice or 0)) if request.priority is None else request.priority
    if array_tasks:
        job.array_job_id, job.array_tasks, job.array_limit = job.id, array_tasks, array_limit
    return job


def _enqueue(controller: Controller, job: Job) -> None:
    controller.register_job(job)
    if job.priority == 0:
        job.reason = JobReason.JOB_HELD_USER
    else:
        job.reason = waiting_reason(controller, job) or JobReason.NONE
    controller.record_job(job, controller.cause(f"{job.user.name} submitted the job"))
