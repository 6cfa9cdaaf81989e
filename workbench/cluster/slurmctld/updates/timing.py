"""The steps of a job update that change when the job may start and how long it may run."""

from workbench.cluster.model.job import YEAR_S, limit_seconds
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.priority import is_basic, next_priority
from workbench.cluster.slurmctld.scheduling import dependencies
from workbench.cluster.slurmctld.scheduling.eligibility import waiting_reason
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.states import JobReason, JobState


def reset_accrue_time(update: JobUpdate) -> None:
    if update.change.has_flag(JobFlag.RESET_ACCRUE_TIME):
        update.require_pending()
        update.job.accrue_time = update.job.accrue_time and update.controller.now


def change_time_limit(update: JobUpdate) -> None:
    """Anyone may lower a time limit. A user may raise that of a pending job up to the partition's maximum."""
    job, minutes = update.job, update.change.time_limit
    current = NO_VAL if job.time_limit is None else job.time_limit
    if minutes is not None and minutes != current:
        if update.by_operator or minutes < current:
            if minutes < (update.new_or_current("time_min") or 0):
                raise SlurmError("ESLURM_INVALID_TIME_MIN_LIMIT")
        elif not (update.pending and update.partition and minutes <= update.partition.conf.max_minutes):
            raise SlurmError("ESLURM_ACCESS_DENIED")
        now = update.controller.now
        later_by_s = limit_seconds(minutes) - limit_seconds(current)
        _set_limit(update, minutes, now + YEAR_S if minutes == INFINITE else job.end_time + later_by_s)
        current = minutes
    if update.change.time_min is not None and update.pending:
        if update.change.time_min > current:
            raise SlurmError("ESLURM_INVALID_TIME_MIN_LIMIT")
        update.store("time_min")


def _set_limit(update: JobUpdate, minutes: int, end_time: int) -> None:
    job = update.job
    job.time_limit = job.request.time_limit = minutes
    job.time_limit_set_by_operator = update.by_operator
    if job.allocation and job.active:
        job.end_time = job.allocation.planned_end_time = max(end_time, update.controller.now)


def change_end_time_and_deadline(update: JobUpdate) -> None:
    job, now = update.job, update.controller.now
    running = job.state == JobState.RUNNING
    if end_time := update.change.number("end_time"):
        if not running:
            raise SlurmError("ESLURM_JOB_NOT_RUNNING")
        if end_time < now:
            raise SlurmError("ESLURM_INVALID_TIME_VALUE")
        if end_time >= job.end_time:
            update.require_operator()
        extra_minutes = int((end_time - job.end_time + 30) / 60)
        _set_limit(update, ((job.time_limit or 0) + extra_minutes) % 2**32, end_time)
    if (deadline := update.change.number("deadline")) and not running:
        if deadline < now:
            raise SlurmError("ESLURM_INVALID_TIME_VALUE")
        update.require_operator()
        update.store("deadline")
        job.time_limit_set_by_operator = True


def change_priority(update: JobUpdate) -> None:
    job, priority = update.job, update.change.priority
    if priority is None:
        if job.reason == JobReason.BAD_CONSTRAINTS:  # The update may have corrected the constraints.
            _release(update)
    elif priority == 0:
        if job.priority or update.by_operator:
            _hold(update)
    elif job.priority == 0:
        if priority != INFINITE:
            raise SlurmError("ESLURM_JOB_HELD")
        if job.reason != JobReason.JOB_HELD_USER:
            update.require_operator()
        _release(update)
    elif priority != job.priority and (update.by_operator or priority != INFINITE):
        if priority > job.priority:
            update.require_operator()
        job.request.nice = None
        job.priority_is_fixed = priority != INFINITE and (update.by_operator or job.priority_is_fixed)
        if priority == INFINITE:
            priority = next_priority(update.controller, job.request)
        update.controller.queue.set_priority(job, priority)
        if not update.by_operator:
            raise SlurmError("ESLURM_PRIO_RESET_FAIL")


def _hold(update: JobUpdate) -> None:
    controller, job = update.controller, update.job
    by_admin = update.by_operator and not update.user_hold
    description = "" if job.priority else job.description
    if job.priority:
        job.priority_is_fixed = True
        job.forget_past_begin_time(controller.now)
    reason = JobReason.JOB_HELD_ADMIN if by_admin else JobReason.JOB_HELD_USER
    controller.hold(job, reason, controller.cause(f"{update.user.name} held the job"), description)


def _release(update: JobUpdate) -> None:
    controller, job = update.controller, update.job
    if job.reason == JobReason.JOB_HOLD_MAX_REQUEUE:
        job.launch_failures = 0
    job.priority_is_fixed, job.special_exit, job.exit_status = False, False, 0
    job.forget_past_begin_time(controller.now)
    controller.queue.set_priority(job, next_priority(controller, job.request))
    controller.set_reason(job, JobReason.NONE, controller.cause(f"{update.user.name} released the job"))


def change_nice(update: JobUpdate) -> None:
    job, nice = update.job, update.change.nice
    if nice is None or nice == (job.request.nice or 0) or (job.priority_is_fixed and job.priority):
        return
    if nice < 0:
        update.require_operator()
    if is_basic(update.controller):  # As in Slurm, this also ends a hold.
        update.controller.queue.set_priority(job, max(job.priority + (job.request.nice or 0) - nice, 2))
    update.store("nice")


def change_dependency(update: JobUpdate) -> None:
    if update.change.dependency is None:
        return
    update.require_pending()
    controller, job = update.controller, update.job
    job.dependency = dependencies.normalise_dependency(controller, update.change.dependency, job)
    update.store("dependency")
    if job.priority and job.reason != JobReason.DEPENDENCY_NEVER_SATISFIED:
        waiting_reason(controller, job)  # This removes the dependencies that are already met.


def change_begin_time(update: JobUpdate) -> None:
    if update.change.begin_time:
        update.require_pending()
        job = update.job
        job.begin_time = max(update.change.begin_time, update.controller.now)
        job.accrue_time = job.accrue_time or job.begin_time
