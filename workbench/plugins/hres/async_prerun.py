"""The hres async prerun hook."""

from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.plugins.hres.arguments import ResourcePrep, controller_job_table
from workbench.plugins.hres.context import ResourceContext
from workbench.plugins.hres.hook_results import ERROR, HresResult, read_result
from workbench.plugins.hres.hooks import ASYNC_PRERUN
from workbench.sim import ThreadGroup, ThreadKilled
from workbench.trace.events import CallDropped, Cause

_THREAD_START_US = 100


class AsyncPreruns:
    """Runs each async prerun on its own thread and in its own Lua state."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.threads = ThreadGroup(controller.sim)

    def begin(self, context: ResourceContext, prep: ResourcePrep) -> None:
        """Start an async prerun. The Lua state and the arguments are created here, while the lock is held."""
        controller, job = self._controller, prep.allocation.job
        script = context.new_script("async", (ASYNC_PRERUN.name,))
        state = script.load()
        args, site = [context.table(), controller_job_table(prep.allocation), prep.table()], prep.call_site()

        def call_hook() -> None:
            try:
                result = HresResult(ASYNC_PRERUN, ERROR)
                with script.lua.pending_results():
                    if state:
                        call = state.call(ASYNC_PRERUN, args, site, results=2)
                        result = read_result(call, ASYNC_PRERUN, controller.log)
                    with controller.lock:
                        self._apply(prep, result)
            except ThreadKilled:
                script.close(killed=True)
                raise
            script.close()

        lifecycle.begin_preparation(job)
        prep.async_running = True
        name = f"async {context.name} job {job.id}"
        self.threads.add(controller.spawn(name, call_hook, controller.sim.latency(_THREAD_START_US)))

    def _apply(self, prep: ResourcePrep, result: HresResult) -> None:
        controller, alloc, job = self._controller, prep.allocation, prep.allocation.job
        cause = Cause(f"the async prerun of {prep.name} ended", result.call)
        # If the prerun was revoked, the allocation was never assigned to the job.
        if job.allocation is not alloc or (alloc.ending and not job.completing):
            if result.call is not None:
                reason = alloc.end_cause.text if alloc.ending else "the prerun was revoked"
                controller.sim.record(
                    CallDropped(
                        result.call,
                        "Slurm discarded the result, because the job was no longer waiting for it: "
                        f"{reason}.",
                    )
                )
        else:
            prep.async_running = False
            prep.payload = result.payload or prep.payload
            if result.code:
                controller.log.error(f"hres/lua: async pre-run failed for {job.label}: {result.text}")
                if not alloc.ending:
                    lifecycle.requeue_or_cancel(controller, job, result.cause(prep.name))
        lifecycle.end_preparation(controller, job, cause)
