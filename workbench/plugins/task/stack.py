"""The stack of task scripts that `TaskPlugin` lists."""

from collections.abc import Callable, Sequence

from workbench.cluster.model.step import Step, Task
from workbench.host.process import Process
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.common.hook_results import (
    HookOutcome,
    code_or_success,
    code_with_name,
    describe_lua_error,
)
from workbench.plugins.task import hooks
from workbench.slurm.codes import code_text
from workbench.slurm.declarations import Hook
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.trace.events import Cause

ENOMEM = ERROR_NUMBERS["ENOMEM"]
_LOGGED_AS_ERROR = (hooks.PRE_SETUID.name, hooks.UPDATE_MEM_LIMIT.name)


class TaskPluginStack:
    """Calls a hook in each task script in turn. Every call gets a new Lua state."""

    def __init__(self, lua: LuaEnvironment, paths: dict[str, str]) -> None:
        self._lua = lua
        self.paths = paths

    def script(self, name: str, process: Process) -> LuaScript:
        extras = {"ENOMEM": float(ENOMEM)}
        return LuaScript(
            self._lua,
            hooks.DECLARATION,
            self.paths[name],
            process,
            "node",
            resource=name,
            extras=extras,
            label=name,
        )

    def call_all(
        self,
        hook: Hook,
        args: Sequence[object],
        process: Process,
        step: Step,
        task: Task | None = None,
        on_second_result: Callable[[int, LuaValue], object] | None = None,
    ) -> HookOutcome | None:
        """Call the hook in each script until one fails, and return that failure or None.

        `on_second_result` receives each script's code and second result.
        """
        site = CallSite(step.allocation.job.id, step.id, task.global_id if task else None)
        for name in self.paths:
            code, call_id, outcome = -1, None, "could not run, because the script did not load"
            with self.script(name, process).fresh_state() as state:
                if state and not state.has_function(hook.name):
                    continue
                if state:
                    call = state.call(hook, args, site, results=len(hook.results))
                    call_id, reading = call.id, describe_lua_error(-1)
                    outcome = f"raised an error: {call.message}"
                    if call.code:
                        process.log.error(f"{name}: {hook.name}: {call.message}")
                    else:
                        code, reading = code_or_success(call)
                        outcome = f"returned {code_with_name(code)}"
                        if on_second_result:
                            on_second_result(code, call.results[1])
                    call.finish(code, reading)
            if code:
                level = "error" if hook.name in _LOGGED_AS_ERROR else "debug"
                process.log.write(
                    level, f"{hook.name.replace('task_', 'task_g_', 1)}: {name}: {code_text(code)}"
                )
                return HookOutcome(code, Cause(f"{hook.name} of {name} {outcome}", call_id))
        return None
