"""Loads switch.lua, calls its hooks and interprets their results."""

import json
from collections.abc import Callable, Sequence

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step
from workbench.host.process import Process
from workbench.host.text import encode
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.lua.scripts.call import HookCall
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.common.hook_results import HookOutcome, code_or_success, code_with_name
from workbench.plugins.switch import hooks
from workbench.slurm.declarations import Hook
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.trace.events import Cause

EAGAIN = ERROR_NUMBERS["EAGAIN"]
# The C function that calls each hook. Its name starts the log line for a Lua error.
_C_FUNCTIONS = {
    hooks.BLOCKS_NODES.name: "_call_bool_function",
    hooks.SPECIAL_STEPS.name: "_call_bool_function",
    hooks.JOB_START.name: "_run_lua",
    hooks.JOB_COMPLETE.name: "_run_lua",
    hooks.PREINIT.name: "switch_p_job_preinit",
    hooks.INIT.name: "switch_p_job_init",
    hooks.POSTFINI.name: "switch_p_job_postfini",
}


def as_payload(info: object) -> bytes | None:
    """Return a jobinfo or stepinfo as JSON, which the trace shows as the call's payload."""
    return None if info is None else encode(json.dumps(info, ensure_ascii=False, sort_keys=True))


def step_proxy(step: Step) -> Proxy:
    alloc = step.allocation
    return Proxy.read_only(
        {
            "job_id": alloc.job.id,
            "sluid": alloc.sluid,
            "partition": alloc.partition if step.numbered else None,
        }
    )


def call_site_of(alloc: Allocation, info: object, step: Step | None = None, locked: bool = False) -> CallSite:
    return CallSite(alloc.job.id, step.id if step else "", payload=as_payload(info), locked=locked)


class SwitchScript:
    """switch.lua as it is loaded in one process."""

    def __init__(self, lua: LuaEnvironment, process: Process, kind: str) -> None:
        self.log = process.log
        self.blocks_nodes = self.special_steps = False
        self._log_prefix = ""
        extras = {"EAGAIN": float(EAGAIN), "user_msg": self._user_message}
        self.script = LuaScript(
            lua,
            hooks.DECLARATION,
            hooks.SCRIPT_PATH,
            process,
            kind,
            extras=extras,
            write_log=self._write_log,
            print_logs=True,
        )

    def _write_log(self, level: str, text: str) -> None:
        line = f"switch/lua: {self._log_prefix}{text}"
        self.log.write(level, line if level == "error" else f"switch/lua: _log_lua_msg: {line}")

    def _user_message(self, *values: LuaValue) -> None:
        text = values[0].text if values else None
        self._write_log("info", f"user message: {'(null)' if text is None else text}")

    def start(self) -> bool:
        """Load the script and call its load-time hooks. Return False if it does not load, which is fatal."""
        if self.script.load() is None:
            self.log.fatal("Can't find plugin for switch/lua")
            return False
        self.blocks_nodes, self.special_steps = (
            self._call_boolean_hook(hooks.BLOCKS_NODES),
            self._call_boolean_hook(hooks.SPECIAL_STEPS),
        )
        return True

    def _call_boolean_hook(self, hook: Hook) -> bool:
        call = self.begin_call(hook, (), CallSite())
        enabled = call is not None and not call.code and call.results[0].truthy
        if call:
            call.finish(call.code, f"Slurm treats the result as {'true' if enabled else 'false'}.")
        return enabled

    def defines(self, hook: Hook) -> bool:
        self._log_prefix = ""
        state = self.script.load()
        if state is None:
            self.log.error(f"switch/lua: {_C_FUNCTIONS.get(hook.name, hook.name)}: failed to load script")
        return state is not None and state.finds(hook)

    def begin_call(self, hook: Hook, args: Sequence[object], site: CallSite) -> HookCall | None:
        """Call a hook and log any Lua error. Return None if it is undefined or the script does not load."""
        if not self.defines(hook) or self.script.state is None:
            return None
        self._log_prefix = f"{hook.name}: " if site.job is None else f"{hook.name} JobId={site.job}: "
        call = self.script.state.call(hook, args, site, results=len(hook.results))
        if call.code:
            call.log_failure(self.log, _C_FUNCTIONS.get(hook.name, hook.name))
            self.log.error(f"switch/lua: {hooks.SCRIPT_PATH}: {hook.name} failed: {call.message}")
        return call

    def call_enforced(
        self,
        hook: Hook,
        args: Sequence[object],
        site: CallSite,
        on_second_result: Callable[[LuaValue], object] | None = None,
    ) -> HookOutcome:
        """Call a hook for which Slurm treats only a negative code as a failure.

        In a teardown, EAGAIN is passed on as well. A Lua error is a failure only in `JOB_COMPLETE`.
        """
        call = self.begin_call(hook, args, site)
        if call is None:
            loaded = self.script.state is not None
            return HookOutcome(0 if loaded else -1, Cause(f"{hooks.DECLARATION.script} did not load"))
        if call.code:
            code = -1 if hook is hooks.JOB_COMPLETE else 0
            call.finish(
                call.code,
                f"The hook raised a Lua error, which Slurm {'treats as a failure' if code else 'only logs'}.",
            )
            return HookOutcome(code, Cause(f"{hook.name} raised an error: {call.message}", call.id))
        code, reading = code_or_success(call)
        wants_retry = code == EAGAIN and hook in (hooks.JOB_COMPLETE, hooks.COMPLETE_SYNC)
        if call.results[0].number is None and not hook.invented:
            self.log.error(f"switch/lua: {hook.name}: non-numeric return code, assuming success")
        elif code and not wants_retry:
            effect = "Not enforced" if code > 0 else "Enforced"
            self.log.error(f"switch/lua: {hook.name}: reported failure ({code}), {effect}")
            if code > 0:
                reading = f"Slurm only logs the positive code {code_with_name(code)}, and continues."
        if on_second_result:
            on_second_result(call.results[1])
        call.finish(
            code, "The hook returned EAGAIN, which asks Slurm to call it again." if wants_retry else reading
        )
        return HookOutcome(
            code if wants_retry or code < 0 else 0,
            Cause(f"{hook.name} returned {code_with_name(code)}", call.id),
        )
