"""The plugin context that slurmctld keeps for each hierarchical resource."""

from workbench.cluster.model.resources import Resource
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.hres.arguments import ResourcePrep, Table, controller_job_table, is_built_in
from workbench.plugins.hres.hook_results import ERROR, HresResult, read_result
from workbench.plugins.hres.hooks import ASYNC_PRERUN, DECLARATION, REQUIRED
from workbench.project.settings import PluginConf
from workbench.slurm.declarations import Hook


class ResourceContext:
    """One resource's configuration and long-lived Lua states. `call` needs the controller's lock."""

    def __init__(
        self, controller: Controller, lua: LuaEnvironment, resource: Resource, conf: PluginConf
    ) -> None:
        self.resource = resource
        self.conf = conf
        self._controller = controller
        self._lua = lua
        self.script = self.new_script("controller")
        self.maintenance_script = self.new_script("maintenance")

    @property
    def name(self) -> str:
        return self.resource.name

    def new_script(self, kind: str, required: tuple[str, ...] = REQUIRED) -> LuaScript:
        path, process = self.conf.config["path"], self._controller.process
        return LuaScript(
            self._lua, DECLARATION, path, process, kind=kind, required=required, resource=self.name
        )

    def table(self) -> Table:
        return {"name": self.name, "config": self.conf.config}

    def call_site(self, locked: bool = False, job: int | None = None) -> CallSite:
        return CallSite(job=job, resource=self.name, locked=locked, built_in=is_built_in(self.conf.config))

    def call(self, hook: Hook, site: CallSite, *args: object) -> HresResult:
        """Call a hook in the controller state. A hook that is nil counts as a success."""
        state = self.script.load()
        if state is None:
            return HresResult(hook, ERROR)
        if not state.finds(hook):
            return HresResult(hook, 0)
        call = state.call(hook, [self.table(), *args], site, results=len(hook.results))
        return read_result(call, hook, self._controller.log)

    def call_for_job(self, hook: Hook, prep: ResourcePrep) -> HresResult:
        return self.call(
            hook, prep.call_site(locked=True), controller_job_table(prep.allocation), prep.table()
        )

    def has_async_prerun(self) -> bool:
        """Return whether the controller state defines the async prerun. Only a function counts."""
        state = self.script.state
        return state is not None and state.defines(ASYNC_PRERUN.name)

    def script_loads(self) -> bool:
        """Reload the script if it was edited, and return whether its current version loads."""
        self.script.load()
        return not self.script.failed_stage

    def close(self, crashed: bool) -> None:
        for script in (self.script, self.maintenance_script):
            script.close(killed=crashed)
