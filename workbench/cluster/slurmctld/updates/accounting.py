"""The steps of a job update that change the job's account and QOS, and check the accounting limits."""

from workbench.cluster.model.request import JobRequest
from workbench.cluster.slurmctld import partition_checks
from workbench.cluster.slurmctld.accounting import associations, submit_limits
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.slurm.releases import Behaviour

_TRES_BY_FIELD = {"min_cpus": "cpu", "min_nodes": "node", "min_mem_per_node": "mem", "min_mem_per_cpu": "mem"}


def check_account_and_qos(update: JobUpdate) -> None:
    """Validate the new account, partition and QOS together. A later step stores the account and the QOS."""
    controller, job, change = update.controller, update.job, update.change
    if not (update.given("account") or update.given("qos") or update.new_partitions):
        return
    request = update.new_accounting = job.request.copy()
    if update.new_partitions:
        request.partition = ",".join(partition.name for partition in update.new_partitions)
    if update.given("account") or update.new_partitions:
        update.require_pending()
        request.account = change.account if update.given("account") else request.account
        request.account = associations.updated_account(controller, job, request)
        if associations.is_missing(controller, request, job.user):
            _report_possible_failure(update)
    if update.given("qos"):
        request.qos, request.reservation = change.qos or None, change.reservation or request.reservation
        request.qos = associations.updated_qos(controller, job, request, update.by_operator)
        if associations.qos_name(controller, request, job.user) != job.qos:
            update.require_pending()


def _report_possible_failure(update: JobUpdate) -> None:
    """If Slurm finds no association, it returns whatever error an earlier system call left in `errno`."""
    if update.controller.release.has(Behaviour.UPDATE_WITHOUT_ASSOCIATION_FAILS_AT_RANDOM):
        when = "at random, usually with `Resource temporarily unavailable`"
    elif update.script_used_files:
        when = "if a file operation in `slurm_job_modify` has failed, with the error of that operation"
    else:
        return
    update.controller.report_not_modelled(
        f"If a job has no association, Slurm may reject an update of its account or partition {when}. "
        "That failure is not simulated.",
        "If your site uses accounting, copy the output of `sacctmgr dump` to accounting.cfg.",
    )


def change_account_and_qos(update: JobUpdate) -> None:
    controller, job, request = update.controller, update.job, update.new_accounting
    if request is None or not update.pending or _placement(request) == _placement(job.request):
        update.new_accounting = None
        return
    if not update.by_operator and controller.accounting.enforces(controller.conf, "limits"):
        submit_limits.check_update(controller, job, request, update.change.time_limit)
        partitions = [controller.partitions[name] for name in (request.partition or "").split(",")]
        request.time_limit = update.change.time_limit or job.time_limit
        partition_checks.check_partitions(controller, request.copy(), job.user, partitions)
    job.request.account, job.request.qos = request.account, request.qos
    job.qos = associations.qos_name(controller, request, job.user)


def _placement(request: JobRequest) -> tuple[str | None, ...]:
    return request.account, request.qos and request.qos.lower(), request.partition


def apply_new_limits(update: JobUpdate) -> None:
    """Apply the limits of a new account, QOS or partition. The sizes that an operator sets are exempt."""
    job = update.job
    if update.new_accounting:
        submit_limits.refresh_time_limit(update.controller, job)
    changed = {tres for field, tres in _TRES_BY_FIELD.items() if update.given(field)}
    job.tres_set_by_operator = (job.tres_set_by_operator - changed) | (
        changed if update.by_operator else set()
    )
