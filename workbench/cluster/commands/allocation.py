"""What srun and salloc share: reading their words, and waiting for nodes."""

from workbench.cluster import job_admin, steps
from workbench.cluster.commands import submission
from workbench.cluster.commands.invocation import Exit, Invocation
from workbench.cluster.commands.job_request import build_request
from workbench.cluster.commands.options import Options
from workbench.cluster.job import Job, Run
from workbench.cluster.request import Refused
from workbench.sim import NEVER, SECOND


def read_words(call: Invocation, options: Options) -> None:
    options.argv = options.parse(call.words)
    if ":" in options.argv:
        call.unavailable(": (a heterogeneous job)")
    options.pre_submit()


def request_job(call: Invocation, options: Options, name: str, failure: str) -> Job:
    request = build_request(call, options, name)
    if "bbf" in options.values:
        if (directives := call.read_file(options.values["bbf"])) is None:
            call.fail("Invalid --bbf specification")
        request.burst_buffer = directives.decode(errors="replace")
    if "test-only" in options.values:
        raise submission.test(call, request)
    return submission.submit(call, request, failure)


def await_nodes(call: Invocation, options: Options, job: Job) -> Run:
    controller, queued = call.controller, job.state == "PENDING"
    if queued:
        call.log.info(f"job {job.id} queued and waiting for resources")
    patience_s = options.values.get("immediate")
    run = steps.wait_for_nodes(controller, job, patience_s * SECOND if queued and patience_s else NEVER)
    if run is None and not job.finished:
        controller.post(lambda: None if job.finished else job_admin.cancel(controller, job, call.user))
        call.fail(f"Unable to allocate resources: {Refused('ESLURM_NODES_BUSY')}")
    if run is None:
        call.log.info(f"Job allocation {job.id} has been revoked")
        raise Exit(1)
    if queued:
        call.log.info(f"job {job.id} has been allocated resources")
    return run


def await_prologs(call: Invocation, run: Run) -> None:
    call.controller.changed.wait_until(lambda: run.ending or not run.awaits_prologs)
    if run.awaits_prologs:
        call.fail(f"Job allocation {run.job.id} has been revoked")
