"""The hres maintenance hook."""

import time

from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.plugins.hres.arguments import layer_tables
from workbench.plugins.hres.context import ResourceContext
from workbench.plugins.hres.hook_results import HresResult, read_result
from workbench.plugins.hres.hooks import DECLARATION, MAINTENANCE, SLOW_MAINTENANCE_WARNING
from workbench.sim import EPOCH, MILLISECOND, SECOND, Lock
from workbench.trace.events import CallSkipped, Cause

_PASS_INTERVAL_US = 5 * SECOND
_LAYERS_ARGUMENT = 1


class MaintenanceThread:
    """The single thread of slurmctld that periodically calls every resource's maintenance hook."""

    def __init__(self, controller: Controller, contexts: list[ResourceContext]) -> None:
        self._controller = controller
        self._last_called: dict[ResourceContext, int | None] = dict.fromkeys(
            context for context in contexts if context.conf.maintenance_cycle
        )
        self._in_pass = Lock(controller.sim, "the maintenance pass")

    def start(self) -> None:
        if self._last_called:
            self._controller.spawn("maintenance", self._run_loop, MILLISECOND)

    def wait_for_pass(self) -> None:
        with self._in_pass:
            pass

    def _run_loop(self) -> None:
        controller = self._controller
        while controller.state != "stopping":
            began = controller.now
            with self._in_pass:
                for context, last in self._last_called.items():
                    if last is None or began - last >= context.conf.maintenance_cycle:
                        self._last_called[context] = began
                        self._maintain(context)
            controller.sim.sleep(_PASS_INTERVAL_US, "its next pass")

    def _maintain(self, context: ResourceContext) -> None:
        controller, sim = self._controller, self._controller.sim
        began_us = sim.now_us
        result, flags = call_maintenance(controller, context)
        if result.call is None:
            return
        if sim.now_us - began_us > context.conf.maintenance_timeout * SECOND:
            clock = time.strftime("%H:%M:%S", time.gmtime(EPOCH + began_us // SECOND))
            controller.log.verbose(
                f"{SLOW_MAINTENANCE_WARNING}: "
                f"usec={sim.now_us - began_us} began={clock}.{began_us // MILLISECOND % 1000:03}"
            )
        if result.code:
            controller.log.error(
                f"_maintenance_thread: maintenance for HRES {context.name} returned {result.text}"
            )
        with controller.lock:
            self._apply(context, flags, result.call)

    def _apply(self, context: ResourceContext, flags: list[dict[str, bool]], call: int) -> None:
        controller, resource = self._controller, context.resource
        down = [layer.name for layer, flag in zip(resource.layers, flags, strict=True) if flag["down"]]
        for layer, flag in zip(resource.layers, flags, strict=True):
            disabled = flag["disable_layer"] or flag["down"]
            if layer.disabled != disabled:
                change = "marked as down" if flag["down"] else "disabled" if disabled else "enabled"
                cause = Cause(f"the layer was {change} by {MAINTENANCE.name}", call)
                controller.resources.set_disabled(resource, layer, disabled, cause)
                controller.queue.request_pass()
        if not down:
            return
        for job in list(controller.allocated_jobs.values()):
            name = next((used for used in _layers_used(job, context.name) if used in down), None)
            if job.active and name:
                controller.log.info(f"{job.label} uses a down HRES layer, requeuing")
                cause = Cause(f"{MAINTENANCE.name} marked layer {name} of {context.name} as down", call)
                lifecycle.requeue_or_cancel(controller, job, cause)


def call_maintenance(
    controller: Controller, context: ResourceContext
) -> tuple[HresResult, list[dict[str, bool]]]:
    """Call one resource's maintenance hook. Return its result and the flags that Slurm reads back."""
    with controller.resources.lock:
        layers = layer_tables(context.resource)
    original_flags = [{"disable_layer": layer.disabled, "down": False} for layer in context.resource.layers]
    state = context.maintenance_script.load()
    if state is None:
        reason = "the script has never loaded successfully in the maintenance Lua state"
        controller.sim.record(
            CallSkipped(
                DECLARATION.kind, MAINTENANCE.name, controller.process.host, reason, resource=context.name
            )
        )
    if state is None or not state.finds(MAINTENANCE):
        return HresResult(MAINTENANCE, 0), original_flags
    call = state.call(
        MAINTENANCE, [context.table(), layers], context.call_site(), keep_below=_LAYERS_ARGUMENT
    )
    returned_flags = call.read_item_flags(_LAYERS_ARGUMENT, ("down", "disable_layer"))
    flags = [new or old for new, old in zip(returned_flags, original_flags, strict=True)]
    return read_result(call, MAINTENANCE, controller.log), flags


def _layers_used(job: Job, resource: str) -> list[str]:
    charges = job.allocation.charges if job.allocation else []
    return [part.layer for charge in charges if charge.demand.name == resource for part in charge.layers]
