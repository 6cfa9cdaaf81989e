"""The hres/lua plugin in slurmctld."""

from typing import NoReturn

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.licenses import LicenseDemand
from workbench.cluster.model.resources import Resource
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, PausedPlugin, Veto
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.hres import hooks
from workbench.plugins.hres.arguments import ResourcePrep, layer_tables, preps_of
from workbench.plugins.hres.async_prerun import AsyncPreruns
from workbench.plugins.hres.context import ResourceContext
from workbench.plugins.hres.hook_results import REMOTE_FAIL, UNUSABLE_CODES, HresResult
from workbench.plugins.hres.maintenance import MaintenanceThread
from workbench.plugins.hres.node_hooks import NodeHooks
from workbench.project.settings import CONTROLLER_HOST, PluginConf
from workbench.slurm.declarations import Hook
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause, ProblemFound
from workbench.util.problems import BadInput


class HresPlugin(NodeHooks):
    """Creates the resource contexts, validates requests, and calls each job's prerun, revoke and epilog."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        super().__init__(controller, lua)
        self._contexts: dict[str, ResourceContext] = {}  # In the reverse order of resources.yaml.
        self._async = AsyncPreruns(controller)
        self._maintenance = MaintenanceThread(controller, [])

    def start(self) -> None:
        for resource in reversed(self.controller.resources.by_name.values()):
            if resource.conf and resource.conf.plugin:
                self._create_context(resource, resource.conf.plugin)

    def _create_context(self, resource: Resource, conf: PluginConf) -> None:
        controller, log, name = self.controller, self.controller.log, resource.name
        failed = f"_foreach_add_ctx: create_context failed for HRES {name}"
        if conf.type != hooks.DECLARATION.title:
            log.error(f"_foreach_add_ctx: cannot create hres context for {conf.type}")
            log.fatal(f"_foreach_add_ctx: no {conf.type} plugin loaded for HRES {name}")
            self._fail_startup(f"The plugin type {conf.type} does not exist", conf, "Use `type: hres/lua`.")
        if "path" not in conf.config:
            log.error(f"hres/lua: HRES {name} has no 'path' in its plugin config")
            log.fatal(f"{failed}: Unspecified error")
            fix = "Add `{name: path, value: /etc/slurm/hres.lua}` to its `config`."
            self._fail_startup(f"The plugin of the resource {name} has no script `path`", conf, fix)
        context = self._contexts[name] = ResourceContext(controller, self.lua, resource, conf)
        result = context.call(hooks.CREATE, context.call_site(), layer_tables(resource))
        if result.code in UNUSABLE_CODES:
            log.error(f"_foreach_add_ctx: HRES {name} is unusable, disabling its layers")
            for layer in resource.layers:
                controller.resources.set_disabled(resource, layer, disabled=True, cause=result.cause(name))
        elif result.code:
            log.fatal(f"{failed}: {result.text}")
            raise DaemonStartFailed(result.cause(name))

    def _fail_startup(self, message: str, conf: PluginConf, fix: str) -> NoReturn:
        error = BadInput(f"{message}, so slurmctld does not start.", "resources.yaml", conf.line, fix)
        self.controller.sim.record(ProblemFound(error.problem))
        raise DaemonStartFailed(Cause(str(error)))

    def recover_state(self) -> None:
        self._maintenance = MaintenanceThread(self.controller, list(self._contexts.values()))
        self._maintenance.start()

    def after_recovery(self) -> None:
        controller = self.controller
        for job in list(controller.allocated_jobs.values()):
            if (
                job.allocation
                and job.configuring
                and any(prep.async_running for prep in preps_of(job.allocation))
            ):
                controller.log.info(f"{job.label} lost its HRES async pre-run, requeuing")
                lifecycle.abort_lost_launch(
                    controller, job.allocation, Cause("its async prerun was lost when slurmctld crashed")
                )

    def quiesce(self) -> None:
        self._async.threads.join()
        self._maintenance.wait_for_pass()

    def stop(self, crashed: bool) -> None:
        for name, context in list(self._contexts.items()):
            if not crashed:
                context.call(hooks.DESTROY, context.call_site())
            del self._contexts[name]
            context.close(crashed)

    def pause(self, config_is_valid: bool) -> PausedPlugin:
        # The old slurmctld needs its contexts after a failed reconfigure, so they are not destroyed if
        # that failure can be foreseen.
        contexts = self._contexts
        if config_is_valid and all(context.script_loads() for context in contexts.values()):
            for context in contexts.values():
                context.call(hooks.DESTROY, context.call_site())
        self._contexts = {}

        def resume() -> None:
            self._contexts = contexts

        def discard() -> None:
            for context in contexts.values():
                context.close(crashed=True)

        return PausedPlugin(resume, discard)

    def busy(self) -> bool:
        return self._async.threads.busy

    def check_licenses(self, demands: tuple[LicenseDemand, ...], job: Job | None) -> Cause | None:
        for demand in demands:
            if context := self._contexts.get(demand.name):
                result = context.call(
                    hooks.VALIDATE, context.call_site(locked=True, job=job.id if job else None), demand.args
                )
                if result.code:
                    return result.cause(demand.name)
        return None

    def prepare(self, alloc: Allocation) -> Veto | None:
        charges = {charge.demand.name: charge for charge in alloc.charges}
        for context in reversed(self._contexts.values()):
            if context.name not in charges:
                continue
            prep = ResourcePrep(alloc, charges[context.name], context.conf.config)
            result = context.call_for_job(hooks.PRERUN, prep)
            is_async = context.has_async_prerun()  # Slurm looks for it even if the prerun has failed.
            if result.code:
                return self._fail_attempt(prep, result)
            prep.payload = result.payload
            preps_of(alloc).append(prep)
            if is_async:
                self._async.begin(context, prep)
        return None

    def _fail_attempt(self, prep: ResourcePrep, result: HresResult) -> Veto:
        self.controller.log.error(
            f"{prep.allocation.job.label} HRES pre-run failed: {result.message or result.text}"
        )
        self.revoke(prep.allocation)
        cause = result.cause(prep.name)
        if result.code == REMOTE_FAIL:
            return Veto(cause, JobReason.RESOURCES)
        description = result.message or f"HRES pre-run failed: {result.text}"
        return Veto(
            cause, JobReason.JOB_HELD_ADMIN, description, hold=True, error_name="ESLURM_HRES_PRERUN_FAIL"
        )

    def revoke(self, alloc: Allocation) -> None:
        for prep in reversed(preps_of(alloc)):
            self._call_cleanup_hook(hooks.REVOKE, prep, "revoke")

    def released(self, alloc: Allocation) -> None:
        for prep in reversed(preps_of(alloc)):
            self._call_cleanup_hook(hooks.CONTROLLER_EPILOG, prep, "epilog")

    def _call_cleanup_hook(self, hook: Hook, prep: ResourcePrep, label: str) -> None:
        context = self._contexts.get(prep.name)
        if context is None:
            self.skip(hook, prep, CONTROLLER_HOST, f"{prep.name} no longer has a plugin")
        elif (result := context.call_for_job(hook, prep)).code:
            self.controller.log.error(
                f"{prep.allocation.job.label} HRES {prep.name} {label} failed: {result.text}"
            )
