"""switch/lua in one slurmstepd."""

from collections.abc import Callable

from workbench.cluster.model.step import Task
from workbench.cluster.plugin_api.step_plugin import (
    INTERCONNECT_FAILED,
    StepAborted,
    StepdContext,
    StepPlugin,
)
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import HookOutcome, apply_variables
from workbench.plugins.switch import hooks
from workbench.plugins.switch.script import SwitchScript, call_site_of, step_proxy
from workbench.slurm.declarations import Hook
from workbench.trace.events import Cause


class SwitchStepPlugin(StepPlugin):
    """`stepinfo` is None for a job that is not managed, whose steps get no call."""

    def __init__(
        self, lua: LuaEnvironment, stepd: StepdContext, stepinfo: object, on_end: Callable[[], object]
    ) -> None:
        self._stepd = stepd
        self._stepinfo = stepinfo
        self._on_end = on_end
        self._script = SwitchScript(lua, stepd.process, "process")

    def _call(self, hook: Hook, *more: object, env: dict[str, str] | None = None) -> HookOutcome | None:
        """Gives the verdict if it is a failure."""
        step, script = self._stepd.step, self._script
        special = hook is hooks.INIT and step.id == "batch" and script.special_steps
        if self._stepinfo is None or not (step.numbered or special):
            return None
        verdict = script.call_enforced(
            hook,
            [step_proxy(step), self._stepinfo, *more],
            call_site_of(step.allocation, self._stepinfo, step),
            None
            if env is None
            else lambda table: apply_variables(table, env, script.log, f"switch/lua: {hook.name}"),
        )
        return verdict if verdict.code else None

    def load(self) -> None:
        if not self._script.start():
            raise StepAborted(INTERCONNECT_FAILED, Cause(f"{hooks.DECLARATION.script} did not load"))

    def preinit(self) -> None:
        if failure := self._call(hooks.PREINIT):
            raise StepAborted(INTERCONNECT_FAILED, failure.cause)

    def init(self) -> None:
        own = self._stepd.environment
        slurms = {name: value for name, value in own.items() if name.startswith("SLURM")}
        if failure := self._call(hooks.INIT, env=own):
            raise StepAborted(INTERCONNECT_FAILED, failure.cause)
        own |= slurms  # Slurm sets its own variables later.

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
