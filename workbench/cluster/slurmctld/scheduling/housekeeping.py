"""The checks that slurmctld makes periodically: it purges old jobs, and ends pending jobs that cannot run."""

from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.scheduling import dependencies, eligibility
from workbench.slurm.states import JobReason

_DEFAULT_MIN_JOB_AGE_S = 300
_LONGEST_INTERVAL_S, _SHORTEST_INTERVAL_S = 60, 10


def _min_job_age_s(controller: Controller) -> int:
    return controller.conf.number("MinJobAge", _DEFAULT_MIN_JOB_AGE_S)


def interval_s(controller: Controller) -> int:
    return max(
        _SHORTEST_INTERVAL_S, min(_min_job_age_s(controller) or _LONGEST_INTERVAL_S, _LONGEST_INTERVAL_S)
    )


def run(controller: Controller) -> None:
    """Test the pending jobs first, so that none of them still depends on a job that is purged."""
    for job in list(controller.queue.jobs):
        if not job.dependency and not job.request.number("deadline"):
            continue
        if eligibility.end_if_past_deadline(controller, job):
            continue
        if job.reason != JobReason.DEPENDENCY_NEVER_SATISFIED and job.dependency:
            reason = dependencies.pending_reason(controller, job)
            if reason == JobReason.DEPENDENCY_NEVER_SATISFIED:
                eligibility.set_waiting_reason(controller, job, reason)
    if _min_job_age_s(controller):
        _purge_old_jobs(controller)


def _purge_old_jobs(controller: Controller) -> None:
    ended_by = controller.now - _min_job_age_s(controller)
    old = {
        job
        for job in controller.jobs.values()
        if job.finished
        and job.end_time <= ended_by
        and not (job.completing or any(plugin.has_buffer(job) for plugin in controller.plugins))
    }
    # The record with an array's id is kept until its other tasks are gone.
    live_arrays = {job.array_job_id for job in controller.jobs.values() if job not in old} if old else set()
    for job in old:
        if job.id not in live_arrays and old.issuperset(job.components):
            del controller.jobs[job.id]
