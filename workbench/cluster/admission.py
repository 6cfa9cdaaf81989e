"""A submission's way into the queue."""

import re

from msgspec.structs import replace

from workbench.cluster import dependencies, lifecycle, scheduler
from workbench.cluster.controller import Controller
from workbench.cluster.job import Job
from workbench.cluster.licenses import NO_LICENSES, BadRequest, LicenseRequest
from workbench.cluster.node import Partition
from workbench.cluster.placement import why_impossible
from workbench.cluster.request import JobRequest, Refused
from workbench.cluster.selection import Shape, shape_of
from workbench.project.settings import User
from workbench.trace.events import Cause, JobSubmitted

MAX_JOBS = 1_000_000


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
    if impossible:
        messages += [impossible] if impossible.endswith("satisfied") else []
    if not test_only:
        _enqueue(controller, job)
        if impossible:
            job.exit_status = 1
            lifecycle.finish(controller, job, "FAILED", controller.cause(impossible), "BadConstraints")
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
    default = next((it.name for it in reversed(controller.partitions.values()) if it.conf.default), None)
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
    array_tasks, array_limit = _array(controller, request)
    partition = open_partition(controller, request, user, messages)
    shape = checked_shape(controller, request, partition)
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
    job = Job(controller.next_job_id, request, user, sluid, sluid, controller.now, shape, licenses)
    controller.next_job_id += 1
    job.dependency = dependency
    job.begin_time = request.begin_time or 0
    job.time_limit = request.time_limit or partition.conf.default_minutes
    job.priority = max(1, 1 - (request.nice or 0)) if request.priority is None else request.priority
    if array_tasks:
        job.array_job_id, job.array_tasks, job.array_limit = job.id, array_tasks, array_limit
    return job


def may_use(partition: Partition, user: User) -> bool:
    conf = partition.conf
    if user.uid == 0:
        return not conf.flag("DisableRootJobs")
    groups = conf.values.get("allowgroups", "ALL")
    allowed = groups.upper() == "ALL" or not {user.name, *user.groups}.isdisjoint(groups.split(","))
    return allowed and not conf.flag("RootOnly")


def open_partition(controller: Controller, request: JobRequest, user: User, messages: list[str]) -> Partition:
    """The first of the request's partitions that takes the job."""
    names = (request.partition or "").split(",")
    for name in names:
        if name not in controller.partitions:
            messages.append(f"invalid partition specified: {name}")
            raise Refused("ESLURM_INVALID_PARTITION_NAME")
    refusal = ""
    for partition in (controller.partitions[name] for name in names):
        if partition.conf.state.upper() in ("DRAIN", "INACTIVE"):
            refusal = "ESLURM_PARTITION_NOT_AVAIL"
        elif not may_use(partition, user):
            by_group = user.uid != 0 and not partition.conf.flag("RootOnly")
            refusal = "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP" if by_group else "ESLURM_ACCESS_DENIED"
        else:
            return partition
    raise Refused(refusal)


def checked_shape(controller: Controller, request: JobRequest, partition: Partition) -> Shape:
    shape = shape_of(request, controller.conf, partition.conf, controller.nodes)
    if shape.required & ~partition.mask:
        raise Refused("ESLURM_REQUESTED_NODES_NOT_IN_PARTITION")
    if controller.conf.get("EnforcePartLimits", "no").lower() != "no":
        limit = scheduler.partition_limit(controller, shape, request.time_limit, partition)
        if limit in ("PartitionNodeLimit", "PartitionTimeLimit"):
            raise Refused("ESLURM_INVALID_NODE_COUNT" if "Node" in limit else "ESLURM_INVALID_TIME_LIMIT")
    return shape


def _array(controller: Controller, request: JobRequest) -> tuple[list[int], int]:
    if not request.array_inx:
        return [], 0
    ranges, _, limit = request.array_inx.strip("[]").partition("%")
    tasks: set[int] = set()
    for item in ranges.split(","):
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", item)
        if not match or not re.fullmatch(r"[0-9]{0,9}", limit):
            raise Refused("ESLURM_INVALID_ARRAY")
        first, last = int(match[1]), int(match[2] or match[1])
        if not first <= last < min(controller.conf.number("MaxArraySize", 1001), MAX_JOBS):
            raise Refused("ESLURM_INVALID_ARRAY")
        tasks.update(range(first, last + 1, int(match[3] or 1)))
    return sorted(tasks), int(limit or 0)


def _read_licenses(controller: Controller, text: str, job: Job | None) -> LicenseRequest | Cause:
    try:
        licenses = controller.resources.read_request(text)
    except BadRequest as fault:
        return controller.cause(str(fault))
    refusals = (plugin.refuses_request(licenses.wants, job) for plugin in controller.plugins)
    return next(filter(None, refusals), licenses)


def checked_licenses(controller: Controller, text: str | None, job: Job | None) -> LicenseRequest:
    if not text:
        return NO_LICENSES
    licenses = _read_licenses(controller, text, job)
    if isinstance(licenses, Cause):
        controller.log.info(f"Job's requested licenses are invalid: {text}")
        controller.log.write("debug", f"(workbench) {licenses.text}")
        raise Refused("ESLURM_INVALID_LICENSES")
    return licenses


def revalidate(controller: Controller, job: Job) -> None:
    """After a requeue or a restart, a pending job's request meets the configuration as it is now."""
    partition = next(filter(None, map(controller.partitions.get, job.partitions)), None)
    try:
        if partition is None:
            raise Refused("ESLURM_INVALID_PARTITION_NAME")
        job.shape = shape_of(job.request, controller.conf, partition.conf, controller.nodes)
    except Refused as refusal:
        lifecycle.finish(
            controller, job, "FAILED", Cause(f"the new configuration refuses it: {refusal}"), "BadConstraints"
        )
        return
    if not job.licenses.wants:
        return
    text = job.request.licenses = str(job.licenses)
    licenses = _read_licenses(controller, text, job)
    if isinstance(licenses, Cause) and job.priority:
        description = f"License request '{text}' is no longer valid, holding job"
        controller.log.info(f"{job.label} {description}")
        controller.hold(job, "JobHeldAdmin", licenses, description)


def _enqueue(controller: Controller, job: Job) -> None:
    register(controller, job)
    if job.priority == 0:
        job.reason = "JobHeldUser"
    else:
        job.reason = scheduler.waiting_reason(controller, job) or "None"
    controller.publish(job, controller.cause(f"{job.user.name} submitted it"))


def register(controller: Controller, job: Job) -> None:
    request = job.request
    controller.jobs[job.id] = job
    controller.queue.add(job)
    controller.sim.record(
        JobSubmitted(
            job.id,
            request.name or "",
            job.user.name,
            request.partition or "",
            request.licenses or "",
            controller.sim.current.command,
        )
    )


def split_array(controller: Controller, job: Job, task_id: int | None = None) -> Job:
    """Give one task of a pending array a record of its own. The last one keeps the array's id."""
    task_id = job.array_tasks[0] if task_id is None else task_id
    job.array_tasks.remove(task_id)
    if not job.array_tasks:
        job.array_task_id = task_id
        return job
    sluid = controller.new_sluid()
    task = replace(
        job,
        id=controller.next_job_id,
        request=replace(job.request),
        sluid=sluid,
        first_sluid=sluid,
        array_task_id=task_id,
        array_tasks=[],
        details=dict(job.details),
        published=(),
    )
    controller.next_job_id += 1
    register(controller, task)
    controller.publish(task, controller.cause(f"it is task {task_id} of array {job.array_job_id}"))
    return task
