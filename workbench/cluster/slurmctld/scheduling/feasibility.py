"""Tests at submission whether a job could ever run in its partitions."""

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.slurmctld.accounting.start_limits import veto_after_selection, veto_before_selection
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.features import feature_nodes
from workbench.cluster.slurmctld.partition_checks import enforcement
from workbench.cluster.slurmctld.requirements import named_nodes
from workbench.cluster.slurmctld.scheduling.doubtful_starts import report_doubtful_start
from workbench.cluster.slurmctld.scheduling.node_capacity import hardware_shortage, node_capacity
from workbench.cluster.slurmctld.scheduling.node_selection import within_partition
from workbench.cluster.slurmctld.scheduling.partition_fit import (
    adapt_to_partition,
    apply_gpu_defaults,
    exceeded_limit,
    fit_to_partition,
)
from workbench.cluster.slurmctld.scheduling.placement import Placement, place_job, place_on_empty_cluster
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason

_NO_SUITABLE_NODES = "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE"
_BEYOND_LIMITS = "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE"
_ACCESS_LIST_REASONS = (JobReason.QOS_NOT_ALLOWED, JobReason.ACCOUNT_NOT_ALLOWED, JobReason.PARTITION_CONFIG)


class Obstacle(Struct, frozen=True):
    """The reason why a submitted job cannot start."""

    error: str  # The name of Slurm's error code.
    rejects: bool  # If False, Slurm accepts the job and it waits.
    cause: str
    message: str = ""  # The line that Slurm prints to the user before the error, if any.


_HELD = Obstacle("ESLURM_JOB_HELD", False, "the job is held")
_PARTITION_DOWN = Obstacle("ESLURM_PARTITION_DOWN", False, "the job's partition is down")
_NODES_DOWN = Obstacle("ESLURM_NODE_NOT_AVAIL", False, "nodes that the job needs are down or drained")
_NEVER_FITS = Obstacle(
    _NO_SUITABLE_NODES, True, "no set of nodes and layers can ever satisfy the job's request"
)


def find_obstacle(controller: Controller, job: Job) -> Obstacle | None:
    """Return what keeps the job from running on an empty cluster. This also sets `job.estimated_nodes`.

    One suitable partition is enough, except that EnforcePartLimits=ALL applies the limits of all of them.
    """
    enforced = enforcement(controller.conf)
    beyond_limits = Obstacle(_BEYOND_LIMITS, enforced != "no", "the job exceeds a limit of its partition")
    latest: list[Obstacle | None] = [beyond_limits]
    decided: list[Obstacle | None] = []  # The results other than "the job does not fit this partition".
    limit = None
    message = ""  # A message about one partition's nodes stays for a later partition's error.
    tests_beyond_limits = controller.release.has(Behaviour.JOB_BEYOND_LIMITS_MUST_FIT_NODES)
    for name in job.partitions:
        partition = controller.partitions[name]
        fit = fit_to_partition(controller, job, partition)
        limit = exceeded_limit(controller, job, fit, job.time_limit)
        is_down = limit == JobReason.PARTITION_DOWN
        if limit and len(job.partitions) == 1 and not tests_beyond_limits:
            if not is_down:
                return beyond_limits
            return _test_partition(controller, job, fit.relaxed, beyond_limits) or _PARTITION_DOWN
        if limit and enforced == "all":
            if not is_down:
                return replace(beyond_limits, message=message)
            decided.append(_PARTITION_DOWN)
        if limit and (enforced == "any" or _skips_node_test(controller, limit)):
            continue
        if not limit:
            adapt_to_partition(controller, job, fit)
        outcome = _test_partition(controller, job, fit.relaxed, beyond_limits)
        outcome = outcome or (_PARTITION_DOWN if is_down else None)
        latest.append(outcome)
        message = outcome.message if outcome else ""
        if outcome is beyond_limits and enforced == "all":
            return outcome
        if outcome is _HELD or (outcome is None and None not in decided):
            job.last_tested_partition = name
        if outcome is not beyond_limits and not (outcome and outcome.error == _NO_SUITABLE_NODES):
            decided.append(outcome)
            if enforced != "all" or (not limit and _starts_now(controller, job, partition)):
                break
    if not decided and limit == JobReason.PARTITION_DOWN:
        return _PARTITION_DOWN
    return (decided or latest)[-1]


def _skips_node_test(controller: Controller, limit: JobReason) -> bool:
    """Whether Slurm does not look for suitable nodes in a partition if the job exceeds this limit."""
    if limit == JobReason.PARTITION_NODE_LIMIT:
        return controller.release.has(Behaviour.TOO_MANY_NODES_LEAVES_JOB_PENDING)
    return limit == JobReason.PARTITION_CONFIG


def requirements_for_estimate(controller: Controller, job: Job) -> ResourceRequirements:
    """Return what --test-only plans with. It uses only the listed nodes, and ignores feature counts."""
    needs = job.requirements
    return replace(
        needs,
        allowed_nodes=needs.allowed_nodes & (named_nodes(job.request.req_nodes, controller.nodes) or -1),
        features=replace(needs.features, counts=()),
    )


def _starts_now(controller: Controller, job: Job, partition: Partition) -> bool:
    """Whether an srun or salloc job starts in this partition, so that Slurm does not test the later ones."""
    if job.batch or job.dependency or job.begin_time or job.request.number("deadline"):
        return False
    return isinstance(place_job(controller, job, partition, controller.nodes.in_service), Placement)


def _test_partition(
    controller: Controller, job: Job, partition: Partition, beyond_limits: Obstacle
) -> Obstacle | None:
    if veto := veto_before_selection(controller, job, partition):
        is_access_list = veto.reason in _ACCESS_LIST_REASONS
        return Obstacle(
            _BEYOND_LIMITS if is_access_list else "ESLURM_ACCOUNTING_POLICY", False, veto.cause.text
        )
    if job.priority == 0:
        return _HELD
    tasks_need_nodes = job.request.num_tasks and controller.release.has(Behaviour.TASK_COUNT_LIMITS_NODES)
    has_no_nodes = job.request.min_nodes == 0 and not tasks_need_nodes
    if has_no_nodes and not job.request.burst_buffer:
        return Obstacle("ESLURM_INVALID_NODE_COUNT", True, "the job requests no nodes and no burst buffer")
    if has_no_nodes:
        controller.report_not_modelled(
            "A job that has a burst buffer and no nodes is not simulated. It gets one node and runs its "
            "script, so its states and the calls of node hooks may be wrong."
        )
    apply_gpu_defaults(controller, job, partition)
    needs = within_partition(job.requirements, partition)
    if prefer := job.request.text("prefer"):
        needs = replace(needs, features=feature_nodes(prefer, controller.nodes))
    if obstacle := _check_hardware(controller, needs, partition):
        return obstacle
    if 0 < needs.max_nodes < needs.min_nodes:
        return beyond_limits
    if _exceeds_max_cpus(controller, job, partition):
        return _NEVER_FITS
    shares = place_on_empty_cluster(controller, job, needs, partition.mask & controller.nodes.in_service)
    outcome = None if shares else _NODES_DOWN
    if not (shares := shares or place_on_empty_cluster(controller, job, needs, partition.mask)):
        if not _fits_with_pooled_gres(controller, job, needs, partition):
            return _NEVER_FITS
        job.estimated_nodes = 1
        return None
    if not needs.required_nodes & ~controller.nodes.in_service:
        job.estimated_nodes = len(shares)
    report_doubtful_start(controller, needs, shares)
    if veto := veto_after_selection(controller, job, partition, []):
        return Obstacle("ESLURM_ACCOUNTING_POLICY", False, veto.cause.text)
    return outcome


def _exceeds_max_cpus(controller: Controller, job: Job, partition: Partition) -> bool:
    """Whether the job needs more CPUs than its `max_cpus` allows. Each node's minimum always fits."""
    needs, max_cpus = job.requirements, job.request.number("max_cpus")
    if max_cpus is None:
        return False
    if needs.exclusive:
        return all(node.conf.cpus > max_cpus for node in controller.nodes.members(partition.mask))
    return needs.min_cpus > max(max_cpus, needs.cpus_per_node * needs.min_nodes)


def _fits_with_pooled_gres(
    controller: Controller, job: Job, needs: ResourceRequirements, partition: Partition
) -> bool:
    """Whether a job for one node passes Slurm's test only because that adds up the GRES of all nodes."""
    if needs.max_nodes != 1 or not controller.release.has(Behaviour.ONE_NODE_JOB_COUNTS_GPUS_OF_ALL_NODES):
        return False
    totals = [0] * len(needs.gres)
    one_of_each = replace(
        needs, gres=tuple(replace(gres, per_job=min(gres.per_job, 1)) for gres in needs.gres)
    )
    for node in controller.nodes.members(partition.mask if any(gres.per_job for gres in needs.gres) else 0):
        capacity = node_capacity(needs, node, empty=True)
        if capacity and place_on_empty_cluster(controller, job, one_of_each, node.bit):
            totals = [total + count for total, count in zip(totals, capacity.gres, strict=True)]
    return any(totals) and all(total >= gres.per_job for total, gres in zip(totals, needs.gres, strict=True))


def _check_hardware(
    controller: Controller, needs: ResourceRequirements, partition: Partition
) -> Obstacle | None:
    """Report what is missing if no node is large enough. Slurm describes the last node by weight."""
    with_features = 0
    for mask in needs.features.alternatives:
        with_features |= mask
    shortage = None
    for weight in controller.nodes.by_weight:
        for node in controller.nodes.members(partition.mask & needs.allowed_nodes & with_features & weight):
            if not (shortage := hardware_shortage(needs, node.conf)):
                return None
    return replace(_NEVER_FITS, message=f"{shortage} can not be satisfied" if shortage else "")
