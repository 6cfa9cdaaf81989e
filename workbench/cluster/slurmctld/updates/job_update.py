"""Handles `scontrol update job`, hold and release.

As in Slurm, the first step that fails ends the update, and the changes of the earlier steps remain.
"""

from collections.abc import Callable

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import job_counts, priority
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.field_checks import check_lengths
from workbench.cluster.slurmctld.requirements import min_cpus_per_node
from workbench.cluster.slurmctld.updates import (
    accounting,
    job_size,
    other_fields,
    placement,
    running_job,
    timing,
)
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.project.settings import User
from workbench.slurm.releases import Behaviour

_STEPS: tuple[Callable[[JobUpdate], None], ...] = (
    other_fields.change_mcs_label,
    job_size.derive_task_count,
    placement.check_partition,
    accounting.check_account_and_qos,
    timing.reset_accrue_time,
    placement.change_excluded_nodes,
    placement.change_required_nodes,
    placement.check_reservation,
    job_size.check_gres,
    job_size.derive_cpus_and_memory,
    running_job.check_licenses,
    running_job.reject_growth,
    placement.change_switches,
    other_fields.change_comments,
    accounting.change_account_and_qos,
    placement.change_partition_and_reservation,
    accounting.apply_new_limits,
    job_size.change_cpus,
    job_size.change_nodes,
    job_size.change_segments,
    job_size.change_tasks,
    timing.change_time_limit,
    timing.change_end_time_and_deadline,
    other_fields.change_requeue_and_delay_boot,
    timing.change_priority,
    timing.change_nice,
    job_size.change_memory,
    placement.change_node_properties,
    placement.change_features,
    other_fields.reject_federation_fields,
    job_size.change_gres,
    other_fields.change_name_and_paths,
    running_job.change_node_count,
    job_size.change_tasks_per_node,
    timing.change_dependency,
    timing.change_begin_time,
    running_job.change_licenses,
    placement.check_partition_limits,
    other_fields.change_reboot_and_network,
    job_size.change_tres_fields,
    other_fields.change_mail,
)


def update_job(
    controller: Controller,
    job: Job,
    change: JobRequest,
    user: User,
    messages: list[str],
    user_hold: bool = False,
) -> None:
    """Update a job. Priority 0 holds it (as a user hold if `user_hold` is set), and INFINITE releases it."""
    for field in ("account", "wckey"):
        if text := change.text(field):
            change.set(field, text.lower())
    amounts = job_counts.requested_amounts(controller, job)
    update = JobUpdate(controller, job, change, user, user_hold, amounts)
    if not _check_before_script(update):
        return
    change.user_id = job.user.uid
    users_site_factor = change.number("site_factor")
    change.set("site_factor", None)  # job_submit does not see the value that the user gave.
    operations = controller.sim.host_operations
    earlier = len(operations)
    for plugin in controller.plugins:
        plugin.review_update(change, job, user, messages)
    update.script_used_files = any(operation.kind == "file" for operation in operations[earlier:])
    check_lengths(controller.conf, change)
    if not controller.release.has(Behaviour.UPDATE_CHECKS_OWNER_FIRST):
        _check_owner(update)
    job.request = job.request.copy()  # The tasks of an array share parts of their requests.
    if job.updated_amounts is None:  # These values are derived only at submission.
        job.updated_amounts, job.request.pn_min_cpus = amounts, min_cpus_per_node(job.request)
    try:
        for step in _STEPS:
            step(update)
        if users_site_factor is not None:  # A script may set the factor for anyone, but a user may not.
            update.require_operator()
            job.request.set("site_factor", users_site_factor)
        else:
            update.store("site_factor")
        if update.deferred_error:
            raise SlurmError(update.deferred_error)
        if update.amounts != amounts:
            job.updated_amounts, job.estimated_nodes = update.amounts, 0
    finally:
        _finish(update)


def _check_owner(update: JobUpdate) -> None:
    if update.user.uid != update.job.user.uid and not update.by_operator:
        update.controller.log.error(f"Security violation, JOB_UPDATE RPC from uid {update.user.uid}")
        raise SlurmError("ESLURM_USER_ID_MISSING")


def _check_before_script(update: JobUpdate) -> bool:
    """Make the checks and changes that precede job_submit. Return whether the update continues."""
    job, change = update.job, update.change
    if update.controller.release.has(Behaviour.UPDATE_CHECKS_OWNER_FIRST):
        _check_owner(update)
    if change.burst_buffer is not None:
        if change.burst_buffer or not (job.finished and not job.completing and update.by_operator):
            raise SlurmError("ESLURM_NOT_SUPPORTED")
        job.request.burst_buffer = None
    if change.array_inx is not None and job.array_job_id:
        job.array_limit = int(change.array_inx) if change.array_inx.isdecimal() else 0
        if job.finished:
            return False
    if job.finished:
        raise SlurmError("ESLURM_JOB_FINISHED")
    if change.admin_comment is not None:
        update.require_operator()
    return True


def _finish(update: JobUpdate) -> None:
    """Recompute what depends on the job's fields, whether or not the update succeeded."""
    controller, job = update.controller, update.job
    if update.pending:
        job.requirements = job_size.new_requirements(update)
    if job.priority and not job.priority_is_fixed and not priority.is_basic(controller):
        controller.queue.set_priority(job, job.request.computed_priority)
    controller.record_job(job, controller.cause(f"{update.user.name} updated the job"))
    controller.queue.request_pass()
