"""The steps of a job update that change the partitions and the nodes on which the job may run."""

import re

from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import partition_checks
from workbench.cluster.slurmctld.accounting.partition_access import with_qos_exemptions
from workbench.cluster.slurmctld.features import check_features
from workbench.cluster.slurmctld.field_checks import max_switch_wait
from workbench.cluster.slurmctld.requirements import is_arbitrary, named_nodes
from workbench.cluster.slurmctld.updates import job_size, running_job
from workbench.cluster.slurmctld.updates.context import JobUpdate
from workbench.slurm.states import JobReason

_HOLD_REASONS = (JobReason.JOB_HELD_ADMIN, JobReason.JOB_HELD_USER)


def check_partition(update: JobUpdate) -> None:
    if not update.differs("partition"):
        return
    update.require_pending()
    update.new_partitions = partition_checks.resolve_partitions(update.controller, update.change.copy(), [])


def change_excluded_nodes(update: JobUpdate) -> None:
    if update.differs("exc_nodes"):
        update.require_pending()
        named_nodes(update.change.exc_nodes, update.controller.nodes)
        update.store("exc_nodes")


def change_required_nodes(update: JobUpdate) -> None:
    """Set the required nodes of a pending job, or shrink a running job to the given nodes."""
    if not update.differs("req_nodes"):
        return
    if is_arbitrary(update.job.request):
        raise SlurmError("ESLURM_NOT_SUPPORTED")
    mask = named_nodes(update.change.req_nodes, update.controller.nodes)
    if update.job.active:
        running_job.shrink_to(update, update.controller.nodes.names(mask))
    else:
        update.store("req_nodes")


def check_reservation(update: JobUpdate) -> None:
    job, name = update.job, update.change.reservation
    if name is None or name == (job.request.reservation or ""):
        return
    if not update.pending and not update.running:
        raise SlurmError("ESLURM_JOB_NOT_PENDING_NOR_RUNNING")
    if name and name not in update.controller.reservations:
        raise SlurmError("ESLURM_RESERVATION_INVALID")
    if name and not update.controller.reservations[name].allows(job.user.name, job.request.account):
        raise SlurmError("ESLURM_RESERVATION_ACCESS")


def change_partition_and_reservation(update: JobUpdate) -> None:
    if update.new_partitions:
        update.job.request.partition = ",".join(partition.name for partition in update.new_partitions)
    update.store("reservation")


def change_switches(update: JobUpdate) -> None:
    update.store("req_switch")
    if (wait_s := update.change.number("wait4switch")) is not None:
        update.job.request.set("wait4switch", min(wait_s, max_switch_wait(update.controller.conf)))


def change_node_properties(update: JobUpdate) -> None:
    request, change = update.job.request, update.change
    update.store_if_pending("pn_min_tmp_disk", "sockets_per_node", "cores_per_socket", "threads_per_core")
    if change.shared is not None:
        update.require_pending()
        update.require_operator()
        # OverSubscribe=NO only withdraws OverSubscribe=YES. It does not make the job exclusive.
        request.shared = 1 if change.shared else None if request.shared == 1 else request.shared
    if update.given("contiguous"):
        update.require_pending()
        if (change.number("contiguous") or 0) >= (request.number("contiguous") or 0):
            update.require_operator()
        update.store("contiguous")
    if update.given("core_spec") or update.given("thread_spec"):
        update.require_pending()
        update.require_operator()
        if update.controller.conf.get("AllowSpecResourcesUsage", "no").lower() not in ("yes", "1"):
            raise SlurmError("ESLURM_ACCESS_DENIED")
        removed = change.get("thread_spec") == 0x7FFF
        for field in ("core_spec", "thread_spec"):
            request.set(field, None if removed else change.number(field))


def change_features(update: JobUpdate) -> None:
    for field in ("features", "prefer"):
        if update.differs(field):
            update.require_pending()
            alone = JobRequest(0, 0)
            alone.set(field, update.change.text(field))
            check_features(alone, update.controller.conf, update.controller.nodes)
            update.store(field)


def check_partition_limits(update: JobUpdate) -> None:
    """Fail if the job can never run in its partition. A job that only exceeds a limit stays pending."""
    job = update.job
    reason = _limit_reason(update)
    if reason in (JobReason.PARTITION_CONFIG, JobReason.PARTITION_INACTIVE, JobReason.MAX_MEM_PER_LIMIT):
        if job.reason not in _HOLD_REASONS:
            job.reason, job.description = reason, ""
        raise SlurmError("ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE")
    request = job.request
    if reason is None and request.cpus_per_task and request.tres_per_task:
        request.tres_per_task = re.sub(r"\bcpu[=:]\d+", f"cpu={request.cpus_per_task}", request.tres_per_task)
    if reason is None and job.reason not in (
        *_HOLD_REASONS,
        JobReason.PROLOG,
        JobReason.JOB_HOLD_MAX_REQUEUE,
    ):
        job.reason, job.description = JobReason.NONE, ""


def _limit_reason(update: JobUpdate) -> JobReason | None:
    controller, job, partition = update.controller, update.job, update.partition
    if partition is None:
        return JobReason.PARTITION_CONFIG
    access_only = JobRequest(
        job.user.uid,
        job.user.gid,
        reservation=job.request.reservation,
        account=job.request.account,
        qos=job.request.qos,
    )
    error = partition_checks.partition_error(controller, partition, access_only, job.user)
    enforced = partition_checks.enforcement(controller.conf) != "no"
    if error and (enforced or error in ("ESLURM_ACCESS_DENIED", "ESLURM_USER_ID_MISSING")):
        return JobReason.PARTITION_CONFIG
    needs = job_size.new_requirements(update)
    partition = with_qos_exemptions(controller, partition, job.request)
    reason = partition_checks.partition_limit_reason(controller, needs, job.time_limit, partition)
    return None if reason == JobReason.PARTITION_TIME_LIMIT and job.time_limit_set_by_operator else reason
