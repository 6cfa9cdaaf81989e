"""Validates a job's request when it is submitted, updated, requeued or recovered after a restart."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.licenses import NO_LICENSES, InvalidLicenseRequest, LicenseRequest
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, ResourceRequirements, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.requirements import requirements_of
from workbench.project.settings import User
from workbench.slurm.states import JobReason, PartitionState
from workbench.trace.events import Cause


def may_use_partition(partition: Partition, user: User, requester: User | None = None) -> bool:
    """Whether a job of `user` may run in the partition. `requester` is set if another user asks for that."""
    conf = partition.conf
    if user.uid == 0:
        return not conf.flag("DisableRootJobs")
    groups = conf.values.get("allowgroups", "ALL")
    allowed = groups.upper() == "ALL" or not {user.name, *user.groups}.isdisjoint(groups.split(","))
    return allowed and ((requester or user).uid == 0 or not conf.flag("RootOnly"))


def first_usable_partition(
    controller: Controller, request: JobRequest, user: User, messages: list[str]
) -> Partition:
    """Return the first requested partition that accepts the job, or raise SlurmError."""
    names = (request.partition or "").split(",")
    for name in names:
        if name not in controller.partitions:
            messages.append(f"invalid partition specified: {name}")
            raise SlurmError("ESLURM_INVALID_PARTITION_NAME")
    error = ""
    for partition in (controller.partitions[name] for name in names):
        if partition.state in (PartitionState.DRAIN, PartitionState.INACTIVE):
            error = "ESLURM_PARTITION_NOT_AVAIL"
        elif not may_use_partition(partition, user):
            by_group = user.uid != 0 and not partition.conf.flag("RootOnly")
            error = "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP" if by_group else "ESLURM_ACCESS_DENIED"
        else:
            return partition
    raise SlurmError(error)


def partition_limit_reason(
    controller: Controller, needs: ResourceRequirements, minutes: int | None, partition: Partition
) -> JobReason | None:
    conf = partition.conf
    if partition.state == PartitionState.DOWN:
        return JobReason.PARTITION_DOWN
    if partition.state == PartitionState.INACTIVE:
        return JobReason.PARTITION_INACTIVE
    if needs.min_nodes > min(conf.max_nodes, partition.mask.bit_count()) or needs.max_nodes < conf.min_nodes:
        return JobReason.PARTITION_NODE_LIMIT
    if minutes is not None and minutes > conf.max_minutes:
        return JobReason.PARTITION_TIME_LIMIT
    if needs.min_cpus > needs.min_nodes:
        cpus = 0
        for node in controller.nodes.members(partition.mask):
            if (cpus := cpus + node.conf.cpus) >= needs.min_cpus:
                return None
        return JobReason.PARTITION_CONFIG
    return None


def checked_requirements(
    controller: Controller, request: JobRequest, partition: Partition
) -> ResourceRequirements:
    needs = requirements_of(request, controller.conf, partition.conf, controller.nodes)
    if needs.required_nodes & ~partition.mask:
        raise SlurmError("ESLURM_REQUESTED_NODES_NOT_IN_PARTITION")
    if controller.conf.get("EnforcePartLimits", "no").lower() != "no":
        limit = partition_limit_reason(controller, needs, request.time_limit, partition)
        if limit == JobReason.PARTITION_NODE_LIMIT:
            raise SlurmError("ESLURM_INVALID_NODE_COUNT")
        if limit == JobReason.PARTITION_TIME_LIMIT:
            raise SlurmError("ESLURM_INVALID_TIME_LIMIT")
    return needs


def _validate_licenses(controller: Controller, text: str, job: Job | None) -> LicenseRequest | Cause:
    try:
        licenses = controller.resources.parse_request(text)
    except InvalidLicenseRequest as error:
        return controller.cause(str(error))
    rejections = (plugin.check_licenses(licenses.demands, job) for plugin in controller.plugins)
    with controller.resources.lock:
        return next(filter(None, rejections), licenses)


def checked_licenses(controller: Controller, text: str | None, job: Job | None) -> LicenseRequest:
    if not text:
        return NO_LICENSES
    licenses = _validate_licenses(controller, text, job)
    if isinstance(licenses, Cause):
        controller.log.info(f"Job's requested licenses are invalid: {text}")
        controller.log.note("debug", licenses.text)
        raise SlurmError("ESLURM_INVALID_LICENSES")
    return licenses


def recheck_licenses(controller: Controller, job: Job) -> None:
    """Hold the job if its license request has become invalid. Call this after a requeue or a restart."""
    if not job.licenses.demands:
        return
    text = job.request.licenses = str(job.licenses)
    licenses = _validate_licenses(controller, text, job)
    if isinstance(licenses, Cause) and job.priority:
        description = f"License request '{text}' is no longer valid, holding job"
        controller.log.info(f"{job.label} {description}")
        controller.hold(job, JobReason.JOB_HELD_ADMIN, licenses, description)


def update_requirements(controller: Controller, job: Job) -> Cause | None:
    """Recompute the job's requirements for the current nodes. Return the cause if that is not possible."""
    partition = next(filter(None, map(controller.partitions.get, job.partitions)), None)
    if partition is None:
        return Cause("the job's partition is no longer configured")
    try:
        job.requirements = requirements_of(job.request, controller.conf, partition.conf, controller.nodes)
    except SlurmError as error:
        return Cause(f"the job's request is not valid in the current configuration: {error}")
    return None
