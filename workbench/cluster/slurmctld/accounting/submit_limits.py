"""The limits that reject a submission or an update, and the time limit that they give a job without one."""

from collections import Counter

from workbench.cluster.model.job import Job
from workbench.cluster.model.licenses import LicenseRequest
from workbench.cluster.model.request import JobRequest, ResourceRequirements, SlurmError
from workbench.cluster.slurmctld.accounting import notes
from workbench.cluster.slurmctld.accounting.associations import find_association
from workbench.cluster.slurmctld.accounting.job_limits import JobLimits, Limit, running_jobs
from workbench.cluster.slurmctld.accounting.tres import requested_tres
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.settings import User
from workbench.util.text import split_commas

# These lists are in the order of Slurm's checks, which decides the reason that the user sees.
_QOS_LIMITS = """MaxTRESPerAccount MaxTRESPerUser GrpTRES GrpSubmitJobs MaxTRESMinsPerJob GrpTRESMins
    GrpTRESRunMins MaxTRESRunMinsPerAccount MaxTRESRunMinsPerUser MaxWallDurationPerJob GrpWall MaxTRESPerJob
    MaxTRESPerNode MaxSubmitJobsPerAccount MaxSubmitJobsPerUser MinTRESPerJob"""
_ASSOCIATION_LIMITS = """GrpTRES GrpSubmitJobs GrpTRESMins GrpTRESRunMins GrpWall MaxTRESPerJob MaxTRESPerNode
    MaxSubmitJobs MaxTRESMinsPerJob MaxWallDurationPerJob"""
# Slurm does not check an association's limits on time when a job is updated.
_ASSOCIATION_LIMITS_IN_UPDATE = "GrpTRES GrpSubmitJobs MaxTRESPerJob MaxTRESPerNode MaxSubmitJobs"


class _LimitCheck:
    """Checks one request. If it has no time limit, `minutes` becomes the longest that the limits allow."""

    def __init__(self, controller: Controller, minutes: int | None, job_count: int, is_update: bool) -> None:
        self._controller, self._job_count, self._is_update = controller, job_count, is_update
        self._minutes_requested = minutes is not None
        self.minutes = minutes

    def first_exceeded(
        self, request: JobRequest, user: User, needs: ResourceRequirements, licenses: LicenseRequest
    ) -> Limit | None:
        controller = self._controller
        association = find_association(controller, request, user)
        if association is None:
            return None
        qos = next(iter(controller.accounting.find_qos(request.qos)), None)
        partitions = list(filter(None, map(controller.partitions.get, split_commas(request.partition))))
        tres = requested_tres(controller, request, needs, licenses.demands, next(iter(partitions), None))
        names = _ASSOCIATION_LIMITS_IN_UPDATE if self._is_update else _ASSOCIATION_LIMITS
        for partition in partitions:
            limits = JobLimits(controller, association, qos, partition)
            notes.report_unchecked_limits(controller, partition, limits.qos_list, limits.all)
            strict = not limits.qos_list or any("DenyOnLimit" in other.flags for other in limits.qos_list)
            for limit in limits.in_order(_QOS_LIMITS, names):
                if self._exceeds(limits, limit, tres, strict):
                    return limit
        return None

    def _exceeds(self, limits: JobLimits, limit: Limit, tres: Counter[str], strict: bool) -> bool:
        """Without `strict`, only a limit on the number of submitted jobs rejects the request."""
        if "Submit" in limit.name:
            jobs = [*self._controller.queue.jobs, *running_jobs(self._controller)]
            submitted = sum(len(job.array_tasks) or 1 for job in limits.jobs_sharing(limit, jobs))
            return submitted + self._job_count > limit.value
        if "Wall" not in limit.name and "Mins" not in limit.name:
            return strict and exceeds_size(limit, tres)
        count = tres[limit.tres] if limit.tres else 1
        if not count or (limit.tres and not strict):
            return False
        allowed = limit.value // count
        if self._minutes_requested:
            return strict and (self.minutes or 0) > allowed
        if not self._is_update and allowed:
            self.minutes = min(self.minutes or allowed, allowed)
        return False


def exceeds_size(limit: Limit, tres: Counter[str]) -> bool:
    """Whether a job with these TRES breaks a limit on TRES even if no other job is running."""
    count = tres[limit.tres]
    if limit.name == "MinTRESPerJob":
        return count < limit.value
    return (count // max(tres["node"], 1) if limit.name == "MaxTRESPerNode" else count) > limit.value


def check_submission(
    controller: Controller,
    request: JobRequest,
    user: User,
    needs: ResourceRequirements,
    licenses: LicenseRequest,
    job_count: int,
    messages: list[str],
) -> int | None:
    """Return the job's time limit, or raise SlurmError. `job_count` counts each task of an array."""
    if not controller.accounting.enforces(controller.conf, "limits"):
        return request.time_limit
    check = _LimitCheck(controller, request.time_limit, job_count, is_update=False)
    if limit := check.first_exceeded(request, user, needs, licenses):
        messages.append(limit.reason)
        controller.log.info(
            f"_job_create: exceeded association/QOS limit for user {user.uid}: {limit.reason}"
        )
        controller.log.note("debug", f"The job exceeds {limit}.")
        raise SlurmError("ESLURM_ACCOUNTING_POLICY")
    return check.minutes


def check_update(controller: Controller, job: Job, request: JobRequest, minutes: int | None) -> None:
    """Raise SlurmError if a job is within its limits now, but not with a new account, QOS or partition.

    `request` has those new values, and `minutes` is the time limit that the same update sets, if any.
    """
    check = _LimitCheck(controller, minutes, 1, is_update=True)
    limit = check.first_exceeded(request, job.user, job.requirements, job.licenses)
    if limit and not check.first_exceeded(job.request, job.user, job.requirements, job.licenses):
        uid = job.user.uid
        controller.log.info(f"_update_job: exceeded association/QOS limit for user {uid}: {limit.reason}")
        raise SlurmError("ESLURM_ACCOUNTING_POLICY")


def refresh_time_limit(controller: Controller, job: Job) -> None:
    """Give a pending job that requested no time limit the one that its limits allow now."""
    if job.request.time_limit is None and controller.accounting.enforces(controller.conf, "limits"):
        check = _LimitCheck(controller, None, 1, is_update=False)
        if not check.first_exceeded(job.request, job.user, job.requirements, job.licenses):
            job.time_limit = check.minutes
