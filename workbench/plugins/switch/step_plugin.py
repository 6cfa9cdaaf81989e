"""The switch/lua plugin in slurmstepd."""

from collections.abc import Callable

from workbench.cluster.model.step import Task
from workbench.cluster.plugin_api.step_plugin import (
    INTERCONNECT_FAILED,
    StepAborted,
    StepdContext,
    StepPlugin,
)
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import HookOutcome, apply_variables
from workbench.plugins.switch import hooks
from workbench.plugins.switch.script import SwitchScript, call_site_of, step_proxy
from workbench.slurm.declarations import Hook
from workbench.trace.events import Cause


class SwitchStepPlugin(StepPlugin):
    """Calls the switch hooks for one step on one node. It calls no step hook if `stepinfo` is None."""

    def __init__(
        self, lua: LuaEnvironment, stepd: StepdContext, stepinfo: object, on_end: Callable[[], object]
    ) -> None:
        self._stepd = stepd
        self._stepinfo = stepinfo
        self._on_end = on_end
        self._script = SwitchScript(lua, stepd.process, "process")

    def _call(self, hook: Hook, *extra_args: object, env: dict[str, str] | None = None) -> HookOutcome | None:
        """Call a step hook if it applies to this step. Return its outcome only if it failed."""
        step, script = self._stepd.step, self._script
        is_batch_init = hook is hooks.INIT and step.id == "batch" and script.special_steps
        if self._stepinfo is None or not (step.numbered or is_batch_init):
            return None
        outcome = script.call_enforced(
            hook,
            [step_proxy(step), self._stepinfo, *extra_args],
            call_site_of(step.allocation, self._stepinfo, step),
            None if env is None else lambda table: self._set_variables(hook, table, env),
        )
        return outcome if outcome.code else None

    def _set_variables(self, hook: Hook, table: LuaValue, env: dict[str, str]) -> None:
        log, prefix = self._script.log, "switch/lua: _apply_env_table:"
        if failed := table.type not in ("nil", "table"):
            log.error(f"switch/lua: expected a table of env vars, got: {table.type}")
        for name, value in apply_variables(table, env):
            if name.type == "string":
                log.error(f"{prefix} skipping {name.text}, unsupported value or type: {value.type}")
                failed = True
            else:
                log.error(f"{prefix} ignoring non-string name of type {name.type}")
        if failed:
            log.error(f"switch/lua: {hook.name}: failed to apply env updates")

    def load(self) -> None:
        if not self._script.start():
            raise StepAborted(INTERCONNECT_FAILED, Cause(f"{hooks.DECLARATION.script} did not load"))

    def preinit(self) -> None:
        if failure := self._call(hooks.PREINIT):
            raise StepAborted(INTERCONNECT_FAILED, failure.cause)

    def init(self) -> None:
        env = self._stepd.environment
        slurm_variables = {name: value for name, value in env.items() if name.startswith("SLURM")}
        if failure := self._call(hooks.INIT, env=env):
            raise StepAborted(INTERCONNECT_FAILED, failure.cause)
        env |= slurm_variables  # Slurm sets its own variables after the hook, so they take precedence.

    def pre_launch(self, task: Task, env: dict[str, str]) -> bool:
        if failure := self._call(hooks.TASK_ATTACH, task.table(), env=env):
            self._script.log.error("Unable to attach to interconnect: No error")
        return failure is None

    def postfini(self) -> None:
        if failure := self._call(hooks.POSTFINI):
            self._script.log.error("switch_g_job_postfini: No error")
            self._stepd.drain("switch_g_job_postfini failed", failure.cause)

    def unload(self) -> None:
        self._script.script.close()
        self._on_end()

    def abandon(self) -> None:
        self._script.script.close(killed=True)
        self._on_end()
