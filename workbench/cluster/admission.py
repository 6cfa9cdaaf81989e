"""A submission's way into the queue."""

from msgspec.structs import replace

from workbench.cluster import dependencies, lifecycle, scheduler
from workbench.cluster.arrays import read_array
from workbench.cluster.controller import Controller
from workbench.cluster.eligibility import waiting_reason
from workbench.cluster.job import MAX_JOBS, Job
from workbench.cluster.placement import why_impossible
from workbench.cluster.request import JobRequest, Refused
from workbench.cluster.request_checks import checked_licenses, checked_shape, open_partition
from workbench.project.settings import User
from workbench.slurm.states import JobReason, JobState


def submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool = False
) -> Job:
    """Raises Refused. Lines for the user are added to `messages` either way."""
    try:
        return _submit(controller, request, user, messages, test_only)
    except Refused as refusal:
        handler = "allocate_resources" if request.script is None else "submit_batch_job"
        controller.log.info(f"_slurm_rpc_{handler}: {refusal}")
        raise


def _submit(
    controller: Controller, request: JobRequest, user: User, messages: list[str], test_only: bool
) -> Job:
    if not controller.is_operator(user):
        _check_privileges(request, messages)
    with controller.read_locked():
        for plugin in controller.plugins:
            plugin.review_submission(request, user, messages)
    job = _create(controller, _with_defaults(controller, request, user), user, messages)
    for plugin in () if test_only else controller.plugins:
        plugin.admit(job, messages)
    impossible = why_impossible(controller, job)
    if impossible and impossible.told:
        messages.append(impossible.text)
    if not test_only:
        _enqueue(controller, job)
        if impossible:
            lifecycle.finish(
                controller,
                job,
                JobState.FAILED,
                controller.cause(impossible.text),
                JobReason.BAD_CONSTRAINTS,
                exit_status=1,
            )
        elif job.batch:
            controller.log.info(f"_slurm_rpc_submit_batch_job: {job.label} InitPrio={job.priority} usec=0")
            controller.queue.ask_for_pass()
        else:
            scheduler.grant_at_once(controller, job)
    if impossible:
        raise Refused("ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE")
    return job


def _check_privileges(request: JobRequest, messages: list[str]) -> None:
    """Before any plugin sees the request, so a script may set these for anybody."""
    request.priority = None if request.priority else request.priority
    if (request.nice or 0) < 0:
        raise Refused("ESLURM_INVALID_NICE")
    if request.other.get("reboot"):
        messages.append("rebooting of nodes is only allowed for admins")
    if request.other.get("reboot") or request.admin_comment is not None:
        raise Refused("ESLURM_ACCESS_DENIED")


def _with_defaults(controller: Controller, request: JobRequest, user: User) -> JobRequest:
    default = next(
        (partition.name for partition in reversed(controller.partitions.values()) if partition.conf.default),
        None,
    )
    if not request.partition and default is None:
        raise Refused("ESLURM_DEFAULT_PARTITION_NOT_SET")
    return replace(
        request,
        partition=request.partition or default,
        name=request.name or "(null)",
        account=request.account.lower() if request.account else next(iter(user.accounts), None),
        qos=request.qos or next(iter(user.qos), None),
        requeue=controller.conf.number("JobRequeue", 1) if request.requeue is None else request.requeue,
    )


def _create(controller: Controller, request: JobRequest, user: User, messages: list[str]) -> Job:
    if len(controller.jobs) >= MAX_JOBS:
        raise Refused("ESLURM_MAX_JOB_COUNT")
    array_tasks, array_limit = read_array(controller, request)
    partition = open_partition(controller, request, user, messages)
    needs = checked_shape(controller, request, partition)
    if request.reservation:
        if request.reservation not in controller.reservations:
            raise Refused("ESLURM_RESERVATION_INVALID")
        if not controller.reservations[request.reservation].admits(user.name, request.account):
            raise Refused("ESLURM_RESERVATION_ACCESS")
    licenses = checked_licenses(controller, request.licenses, None)
    dependency = dependencies.normalise(controller, request.dependency)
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
    controller.register(job)
    if job.priority == 0:
        job.reason = JobReason.JOB_HELD_USER
    else:
        job.reason = waiting_reason(controller, job) or JobReason.NONE
    controller.publish(job, controller.cause(f"{job.user.name} submitted it"))
