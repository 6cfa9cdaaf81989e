"""Validates the components of a heterogeneous job, and adds each of them to the queue as a job."""

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld import admission, lifecycle
from workbench.cluster.slurmctld.accounting.notes import report_heterogeneous_job
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.settings import User
from workbench.slurm.states import JobState


def submit(controller: Controller, requests: list[JobRequest], user: User, messages: list[str]) -> Job:
    """Submit all components and return the first one, or raise SlurmError and cancel those already created.

    For sbatch, job_submit sees all components before any is created. For srun and salloc, each component is
    created before job_submit sees the next one.
    """
    components: list[Job] = []
    script = requests[0].script
    try:
        if controller.conf.get("SchedulerType").lower().endswith("builtin"):
            raise SlurmError("ESLURM_NOT_SUPPORTED")  # Only the backfill scheduler can start such a job.
        _exclude_nodes_of_other_components(requests)
        for offset, request in enumerate(requests):
            if script is None and request.immediate:
                raise SlurmError("ESLURM_CAN_NOT_START_IMMEDIATELY")
            _validate(controller, request, offset, user, messages)
            if script is None:
                _create(controller, request, user, messages, components)
        if script is not None:
            script = requests[0].script or ""  # job_submit may have changed it.
            for offset, request in enumerate(requests):
                request.script = script
                for plugin in controller.plugins:
                    request.script = plugin.component_script(request.script, offset)
                _create(controller, request, user, messages, components)
    except SlurmError as error:
        handler = "allocate_het_job" if script is None else "submit_batch_het_job"
        controller.log.info(f"_slurm_rpc_{handler}: {error}")
        for job in components:
            controller.log.info(f"Cancelling aborted hetjob submit: {job.label}")
            cause = controller.cause("a later component of the heterogeneous job was rejected")
            lifecycle.finish_job(controller, job, JobState.CANCELLED, cause, job.reason, exit_status=1)
        raise
    _report_unconfirmed_plugins(controller, components[0])
    controller.queue.request_pass()
    return components[0]


def _report_unconfirmed_plugins(controller: Controller, leader: Job) -> None:
    if controller.conf.get("SwitchType").endswith("lua"):
        controller.report_not_modelled(
            "The switch hooks are called for each component of a heterogeneous job as if it were a separate "
            "job. A real Slurm may call the job and step hooks differently for such a job."
        )
    if any(demand.name not in controller.conf.licenses for demand in leader.licenses.demands):
        controller.report_not_modelled(
            "The hres hooks are called only for the first component of a heterogeneous job, so `job.nodes` "
            "and the layers cover only that component's nodes. This has not been confirmed on a real Slurm."
        )


def _exclude_nodes_of_other_components(requests: list[JobRequest]) -> None:
    for request in requests:
        required_elsewhere = (other.req_nodes for other in requests if other is not request)
        request.exc_nodes = ",".join(filter(None, (request.exc_nodes, *required_elsewhere))) or None


def _validate(
    controller: Controller, request: JobRequest, offset: int, user: User, messages: list[str]
) -> None:
    """Run job_submit and the first checks. Each line for the user starts with the component's offset."""
    request.set("het_job_offset", offset)
    own_messages: list[str] = []
    try:
        admission.validate_request(controller, request, user, own_messages)
        if request.array_inx and request.script is None:
            raise SlurmError("ESLURM_INVALID_ARRAY")
        if offset and request.licenses:
            own_messages.append("license request allowed only on leader job")
            raise SlurmError("ESLURM_INVALID_LICENSES")
    finally:
        messages += (f"{offset}: {line}" for line in "\n".join(own_messages).split("\n") if line)


def _create(
    controller: Controller, request: JobRequest, user: User, messages: list[str], components: list[Job]
) -> None:
    if components:  # Only the first component sends mail.
        request.set("mail_type", None)
        request.set("mail_user", None)
        report_heterogeneous_job(controller)
    job = admission.create_job(controller, request, user, messages, ([], 0))
    for plugin in controller.plugins:
        plugin.admit(job, messages)
    admission.queue_job(controller, job, messages)
    job.components = components
    components.append(job)
