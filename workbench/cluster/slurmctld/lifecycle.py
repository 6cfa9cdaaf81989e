"""The lifecycle of a job in the controller, from its allocation to the release of its resources."""

from workbench.cluster.model.job import Allocation, Job, NodeAllocation, limit_seconds
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.node import Partition
from workbench.cluster.model.step import OUT_OF_MEMORY_STATUS
from workbench.cluster.plugin_api.controller_plugin import Veto
from workbench.cluster.plugin_api.node_plugin import NodeHookFailure
from workbench.cluster.plugin_api.step_plugin import StepAborted
from workbench.cluster.slurmctld.accounting.partition_access import with_qos_exemptions
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.node_usage import adjust_node_usage, adjust_suspended_cpus
from workbench.cluster.slurmctld.request_checks import recheck_licenses, update_requirements
from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.hostlist import compress
from workbench.slurm.linux import SIGNAL_NAMES, signal_text
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import Cause, JobRequeued


def start_job(
    controller: Controller,
    job: Job,
    partition: Partition,
    chosen: list[NodeAllocation],
    demands: tuple[LicenseDemand, ...],
    *,
    backfill: bool,
) -> Veto | None:
    """Give the job the chosen nodes and licenses, unless a plugin vetoes that."""
    shares = {share.node.name: share for share in chosen}
    mask = controller.nodes.mask(shares)
    minutes = partition.conf.max_minutes
    longest = with_qos_exemptions(controller, partition, job.request).conf.max_minutes
    if job.time_limit is not None and (job.time_limit <= longest or job.time_limit_set_by_operator):
        minutes = job.time_limit
    charges = [controller.resources.plan_charge(demand, mask) for demand in demands]
    now = controller.now
    alloc = Allocation(
        job=job,
        sluid=job.sluid,
        partition=partition.name,
        by_node=shares,
        nodes=compress(list(shares)),
        charges=charges,
        start_time=now,
        planned_end_time=now + limit_seconds(minutes),
    )
    for index, plugin in enumerate(controller.plugins):
        if veto := plugin.prepare(alloc):
            for earlier in reversed(controller.plugins[:index]):
                earlier.revoke(alloc)
            return veto

    controller.queue.discard(job)
    controller.allocated_jobs[job.id] = job
    job.allocation, job.state, job.time_limit, job.backfilled = alloc, JobState.RUNNING, minutes, backfill
    job.start_time, job.end_time, job.exit_status, job.suspended_s = now, alloc.end_time, 0, 0
    job.reason, job.description = JobReason.NONE, ""
    for share in shares.values():
        adjust_node_usage(controller, alloc, share, 1)
    controller.resources.book_charges(job.id, charges, controller.cause(f"job {job.id} started"))
    if backfill:
        controller.log.info(
            f"sched/backfill: _start_job: Started {job.label} in {alloc.partition} on {alloc.nodes}"
        )
    else:
        controller.log.info(
            f"sched: Allocate {job.label} NodeList={alloc.nodes} #CPUs={alloc.cpus} "
            f"Partition={alloc.partition}"
        )
    job.configuring = True
    for plugin in controller.plugins:
        plugin.allocated(alloc)
    advance(
        controller,
        job,
        controller.cause(
            f"the {'backfill ' if backfill else ''}scheduler allocated {alloc.nodes} to the job"
        ),
    )
    return None


def begin_preparation(job: Job) -> None:
    """Register plugin work that must end before the job is launched or scheduled again."""
    job.pending_preparations += 1


def cancel_preparation(job: Job) -> None:
    """Stop waiting for one preparation of a job that is being deallocated."""
    job.pending_preparations -= 1


def end_preparation(controller: Controller, job: Job, cause: Cause) -> None:
    """Finish a preparation that `begin_preparation` registered, and let the job continue."""
    job.pending_preparations -= 1
    if job.state == JobState.PENDING:
        controller.queue.request_pass()
    advance(controller, job, cause)


def advance(controller: Controller, job: Job, cause: Cause) -> None:
    """Launch the job or release its allocation, if it is not waiting for anything else."""
    alloc = job.allocation
    if alloc is None:
        return
    if job.configuring and not job.pending_preparations:
        job.configuring, alloc.launched = False, True
        controller.slurmds.launch(alloc)
        if alloc.awaits_prologs:
            job.reason = JobReason.PROLOG
    if job.completing and not alloc.held_by and all(share.epilog_done for share in alloc.by_node.values()):
        _release(controller, alloc)
    controller.record_job(job, cause)


def prolog_done(
    controller: Controller, alloc: Allocation, share: NodeAllocation, failure: NodeHookFailure | None
) -> None:
    job = alloc.job
    if failure and not failure.skip_drain:
        controller.log.error(
            f"validate_node_specs: Prolog or job env setup failure on node {share.node.name}, "
            "draining the node"
        )
        controller.drain(share.node, "Prolog error", failure.cause)
    if alloc.ending:
        return
    if failure:
        hold = "nohold_on_prolog_fail" not in controller.conf.options("SchedulerParameters")
        launch_failed(controller, job, failure.cause, hold)
    elif alloc.awaits_prologs and all(other.prolog == "done" for other in alloc.by_node.values()):
        alloc.awaits_prologs = False
        if job.reason == JobReason.PROLOG:
            controller.set_reason(job, JobReason.NONE, Cause("the job's prologs have finished on all nodes"))
        controller.slurmds.start_batch_script(alloc)


def launch_failed(controller: Controller, job: Job, cause: Cause, hold: bool) -> None:
    """Requeue or cancel a job that a node could not launch, with the other components if it has any."""
    for component in [other for other in job.components if other.active] or [job]:
        _count_launch_failure(controller, component, cause, hold)


def _count_launch_failure(controller: Controller, job: Job, cause: Cause, hold: bool) -> None:
    job.launch_failures += 1
    forced = job.batch and "forcerequeueonfail" in controller.conf.options("PrologFlags")
    if not (job.requeueable or forced):
        requeue_or_cancel(controller, job, cause)
    elif job.launch_failures >= controller.conf.number("MaxBatchRequeue", 5):
        requeue(
            controller,
            job,
            cause,
            hold=(JobReason.JOB_HOLD_MAX_REQUEUE, "launch failure limit exceeded requeued held"),
        )
    else:
        requeue(
            controller, job, cause, (JobReason.JOB_HELD_USER, "launch failed requeued held") if hold else None
        )


def batch_aborted(
    controller: Controller, alloc: Allocation, share: NodeAllocation, abort: StepAborted
) -> None:
    """Handle a batch step that slurmstepd aborted before the script started."""
    job = alloc.job
    controller.log.error(
        f"slurmd error running {job.label} on node(s)={share.node.name}: {code_text(abort.code)}"
    )
    controller.drain(share.node, "batch job complete failure", abort.cause)
    if not alloc.ending and job.requeueable:
        alloc.node_failure_status = abort.code
        launch_failed(controller, job, abort.cause, hold=False)
    elif not alloc.ending:
        finish_job(controller, job, JobState.FAILED, abort.cause, JobReason.JOB_LAUNCH_FAILURE, exit_status=1)


def batch_missing(controller: Controller, alloc: Allocation, cause: Cause) -> None:
    """Handle a node's registration that does not list the batch step of a job that should be running."""
    job = alloc.job
    if alloc.ending:
        return
    controller.log.info(
        f"Batch {job.label} missing from batch node {alloc.batch_host} (not found BatchStartTime after "
        f"startup){', Requeuing job' * job.requeueable}"
    )
    job.failed_node = alloc.batch_host
    if job.requeueable:
        alloc.node_failure_status = 1
        requeue(controller, job, cause)
    else:
        finish_job(controller, job, JobState.NODE_FAIL, cause, JobReason.NODE_DOWN, exit_status=1)


def complete(controller: Controller, alloc: Allocation, status: int) -> None:
    """Handle the end of the batch script, srun or salloc. `status` is its wait status."""
    if alloc.job.allocation is alloc and not alloc.requeued:
        for job in alloc.job.led_jobs:
            if job.allocation and not job.allocation.requeued and job.state != JobState.NODE_FAIL:
                _complete_component(controller, job.allocation, status)


def _complete_component(controller: Controller, alloc: Allocation, status: int) -> None:
    job = alloc.job
    job.exit_status = status
    if alloc.ending or any(share.prolog == "failed" for share in alloc.by_node.values()):
        return  # slurmd reports a failed prolog first, and that report decides the job's state.
    if status == OUT_OF_MEMORY_STATUS:
        controller.log.info(f"_job_complete: {job.label} OOM failure")
        finish_job(
            controller,
            job,
            JobState.OUT_OF_MEMORY,
            Cause("a task ran out of memory"),
            JobReason.OUT_OF_MEMORY,
        )
        return
    code, signal = status >> 8, status & 0x7F
    controller.log.info(
        f"_job_complete: {job.label} " + (f"WTERMSIG {signal}" if signal else f"WEXITSTATUS {code}")
    )
    if signal:
        name = SIGNAL_NAMES.get(signal) or signal_text(signal)
        cause = Cause(f"the job was killed by signal {signal} ({name})")
    else:
        cause = Cause(f"the job exited with status {code}")
    reason = JobReason.RAISED_SIGNAL if signal else JobReason.NON_ZERO_EXIT_CODE if code else JobReason.NONE
    finish_job(
        controller,
        job,
        JobState.FAILED if status else JobState.COMPLETED,
        cause,
        reason,
        f"{reason}:{signal}({signal_text(signal)})" if signal else "",
    )
    controller.log.info(f"_job_complete: {job.label} done")


def finish_job(
    controller: Controller,
    job: Job,
    state: JobState,
    cause: Cause,
    reason: JobReason = JobReason.NONE,
    description: str = "",
    *,
    exit_status: int | None = None,
) -> None:
    """Give a pending or active job its final state."""
    controller.queue.discard(job)
    _mark_stopped(controller, job, exit_status)
    job.state, job.reason, job.description, job.special_exit = state, reason, description, False
    job.start_time = job.start_time or controller.now
    if job.allocation:
        job.allocation.requeued = False
    _begin_cleanup(controller, job, cause, requeued=False)


def requeue(
    controller: Controller,
    job: Job,
    cause: Cause,
    hold: tuple[JobReason, str] | None = None,
    *,
    by_failure: bool = True,
    counted: bool = True,
    exit_status: int | None = None,
) -> None:
    """Return an active or ended job to the queue. To hold it, pass a reason and a description as `hold`."""
    controller.log.info(f"Requeuing {job.label}")
    controller.sim.record(JobRequeued(job.id, cause, by_failure))
    was_active = job.active
    job.last_allocated = (
        job.allocation.amounts if job.allocation and not (was_active or job.completing) else None
    )
    _mark_stopped(controller, job, exit_status)
    job.state, job.restarts = JobState.PENDING, job.restarts + counted
    if hold or job.priority:
        job.reason, job.description = hold or (JobReason.BEGIN_TIME, "")
    elif job.reason != JobReason.JOB_HELD_USER:  # A held or suspended job has priority 0, and stays held.
        job.reason, job.description = JobReason.JOB_HELD_ADMIN, ""
    job.priority = 0 if hold else job.priority
    if job.allocation:
        job.allocation.requeued = True
    if was_active:
        _begin_cleanup(controller, job, cause, requeued=True)
    elif not job.completing:
        _return_to_queue(controller, job)
    controller.record_job(job, cause)


def abort_lost_launch(controller: Controller, alloc: Allocation, cause: Cause) -> None:
    """Requeue or cancel a job whose preparation was lost in a crash.

    The new slurmctld cannot tell whether the job was launched, so it asks the nodes to end it.
    """
    alloc.launched = True
    requeue_or_cancel(controller, alloc.job, cause)


def requeue_or_cancel(controller: Controller, job: Job, cause: Cause) -> None:
    if job.requeueable:
        requeue(controller, job, cause)
    else:
        reason = code_text(codes_by_name()["ESLURM_DISABLED" if job.batch else "ESLURM_BATCH_ONLY"])
        controller.log.info(f"Unable to requeue {job.label}: {reason}")
        finish_job(controller, job, JobState.CANCELLED, cause)


def _mark_stopped(controller: Controller, job: Job, exit_status: int | None) -> None:
    if exit_status is not None:
        job.exit_status = exit_status
    if job.allocation and job.state == JobState.SUSPENDED:
        adjust_suspended_cpus(controller, job.allocation, -1)
    job.completing = job.completing or job.active
    job.configuring = False
    job.end_time = controller.now


def _begin_cleanup(controller: Controller, job: Job, cause: Cause, requeued: bool) -> None:
    alloc = job.allocation if job.allocation and job.completing and not job.allocation.ending else None
    if alloc:
        alloc.ending, alloc.real_end_time, alloc.end_cause = True, controller.now, cause
        for share in alloc.by_node.values():
            controller.nodes.refresh(share.node)
        for plugin in controller.plugins:
            plugin.deallocating(alloc)
        controller.slurmds.terminate(alloc)
        controller.record_job(job, cause)
    for plugin in controller.plugins:
        plugin.ended(job, requeued)
    if job.allocation:
        advance(controller, job, cause)
    else:
        controller.record_job(job, cause)
        controller.queue.request_pass()


def epilog_done(
    controller: Controller, alloc: Allocation, share: NodeAllocation, failure: NodeHookFailure | None
) -> None:
    # A DOWN node can report after the job has returned to the queue. slurmctld ignores such a report.
    if alloc.job.allocation is not alloc:
        return
    if failure and not failure.skip_drain and not share.epilog_reported:
        controller.log.error(
            f"job_epilog_complete: {alloc.job.label} epilog error on {share.node.name}, draining the node"
        )
        controller.drain(share.node, share.node.reason if share.node.down else "Epilog error", failure.cause)
    share.epilog_done = share.epilog_reported = True
    advance(controller, alloc.job, alloc.end_cause)


def begin_stage_out(job: Job, description: str) -> None:
    """Show the job as STAGE_OUT, with this description unless it has one."""
    job.staging_out = True
    job.description = job.description or description


def end_stage_out(job: Job, description: str = "") -> None:
    """Stop showing the job as STAGE_OUT, and remove this description if the job still has it."""
    job.staging_out = False
    if job.description == description:
        job.description = ""


def hold_nodes(alloc: Allocation, holder: str) -> None:
    """Keep the job COMPLETING, and its nodes allocated, until the plugin named `holder` releases them."""
    alloc.held_by.add(holder)


def release_held_nodes(controller: Controller, alloc: Allocation, holder: str) -> None:
    """Undo `hold_nodes` for the plugin named `holder`."""
    alloc.held_by.discard(holder)
    if alloc.job.allocation is alloc:
        advance(controller, alloc.job, alloc.end_cause)


def _release(controller: Controller, alloc: Allocation) -> None:
    job = alloc.job
    for plugin in reversed(controller.plugins):
        plugin.released(alloc)
    controller.resources.book_charges(
        job.id, alloc.charges, Cause(f"job {job.id} released its allocation"), taken=False
    )
    for share in alloc.by_node.values():
        adjust_node_usage(controller, alloc, share, -1)
    del controller.allocated_jobs[job.id]
    job.completing = False
    controller.queue.request_pass(at_once=True)
    if alloc.requeued:
        _return_to_queue(controller, job)


def _return_to_queue(controller: Controller, job: Job) -> None:
    delay = controller.conf.options("SchedulerParameters").get("requeue_delay", "")
    job.begin_time = controller.now + (int(delay) if delay.isdecimal() else 120) + 1
    job.last_derived_status = job.derived_status
    job.allocation, job.sluid, job.failed_node = None, controller.new_sluid(), ""
    job.submit_time, job.accrue_time, job.start_time, job.end_time = controller.now, 0, 0, 0
    controller.queue.add(job)
    revalidate(controller, job)


def revalidate(controller: Controller, job: Job) -> None:
    """Check a pending job against the current configuration, and fail or hold it if it is invalid."""
    if cause := update_requirements(controller, job):
        finish_job(controller, job, JobState.FAILED, cause, JobReason.BAD_CONSTRAINTS)
    else:
        recheck_licenses(controller, job)
