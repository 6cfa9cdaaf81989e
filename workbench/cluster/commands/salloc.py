"""salloc: an allocation, and a command that runs on the caller's host while it lasts."""

import shlex
from posixpath import basename

from msgspec.structs import replace

from workbench.cluster import steps
from workbench.cluster.commands import allocation
from workbench.cluster.commands.flags import FlagSet
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.commands.option_table import options_of
from workbench.cluster.commands.options import BAD_OPTION_STATUS, open_options
from workbench.cluster.commands.submission import environment_of
from workbench.cluster.environment import job_variables

FLAGS = FlagSet(options_of("salloc"), "[OPTIONS...] [COMMAND [ARGUMENTS...]]", BAD_OPTION_STATUS)


def main(call: Invocation) -> None:
    with open_options(call, FLAGS) as options:
        options.setup_defaults()
        options.take_environment("SALLOC_", environment_of(call))
        allocation.read_words(call, options)
        no_shell = "no-shell" in options.values
        name = "no-shell" if no_shell else basename(options.argv[0]) if options.argv else "interactive"
        job = allocation.request_job(call, options, name, "Job submit/allocate failed")
        if job.state == "PENDING":
            call.log.info(f"Pending job allocation {job.id}")
        run = allocation.await_nodes(call, options, job)
        call.log.info(f"Granted job allocation {job.id}")
        options.post_submit(job.id)
    if run.awaits_prologs:
        call.log.info("Waiting for resource configuration")
        allocation.await_prologs(call, run)
        call.log.info(f"Nodes {run.nodes} are ready for job")
    if no_shell:
        return
    if not options.argv:
        call.not_modelled(
            "without a command", f"no shell opens, and job {job.id} lasts until it is cancelled"
        )
        return
    env = call.process.env | job_variables(run, call.controller.conf) | run.environment
    try:
        call.relay(call.cluster.machines.run(replace(call.process, env=env), shlex.join(options.argv)))
        if run.ending:
            call.log.info(f"Job allocation {job.id} has been revoked.")
        else:
            call.log.info(f"Relinquishing job allocation {job.id}")
    finally:
        steps.give_back(call.controller, run, call.status << 8)
