"""Validates a job's request when it is submitted, updated, requeued or recovered after a restart."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.licenses import NO_LICENSES, InvalidLicenseRequest, LicenseRequest
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.requirements import requirements_of
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause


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
