"""switch.lua as one process has loaded it, and how its results are read."""

import json
from collections.abc import Callable, Sequence

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step
from workbench.host.process import Process
from workbench.host.text import encode
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.lua.scripts.call import CallSite, HookCall
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.common.hook_results import HookOutcome, code_or_success, code_with_name
from workbench.plugins.switch import hooks
from workbench.slurm.declarations import Hook
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.trace.events import Cause

EAGAIN = ERROR_NUMBERS["EAGAIN"]


def as_payload(info: object) -> bytes | None:
    """A jobinfo or stepinfo, as the trace shows it on its way."""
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
    def __init__(self, lua: LuaEnvironment, process: Process, kind: str) -> None:
        self.log = process.log
        self.blocks_nodes = self.special_steps = False
        self._about = ""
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
        line = f"switch/lua: {self._about}{text}"
        self.log.write(level, line if level == "error" else f"switch/lua: _log_lua_msg: {line}")

    def _user_message(self, *values: LuaValue) -> None:
        self._write_log("info", f"user message: {values[-1].text if values else None}")

    def start(self) -> bool:
        """Load it as slurmctld and slurmstepd do, which end if that fails."""
        if self.script.load() is None:
            self.log.fatal("Can't find plugin for switch/lua")
            return False
        self.blocks_nodes, self.special_steps = self._ask(hooks.BLOCKS_NODES), self._ask(hooks.SPECIAL_STEPS)
        return True

    def _ask(self, hook: Hook) -> bool:
        call = self.begin_call(hook, (), CallSite())
        yes = call is not None and not call.code and call.results[0].truthy
        if call:
            call.finish(call.code, f"By Lua's truth that is {'yes' if yes else 'no'}.")
        return yes

    def defines(self, hook: Hook) -> bool:
        self._about = ""
        state = self.script.load()
        return state is not None and state.defines(hook.name)

    def begin_call(self, hook: Hook, args: Sequence[object], site: CallSite) -> HookCall | None:
        """None if the script lacks the function, or does not load. A Lua error is logged."""
        if not self.defines(hook) or self.script.state is None:
            return None
        self._about = f"{hook.name}: " if site.job is None else f"{hook.name} JobId={site.job}: "
        call = self.script.state.call(hook, args, site, results=len(hook.results))
        if call.code and call.exit_status is None:
            call.log_failure(self.log, hook.name)
            self.log.error(f"switch/lua: {hooks.SCRIPT_PATH}: {hook.name} failed: {call.message}")
        return call

    def call_enforced(
        self,
        hook: Hook,
        args: Sequence[object],
        site: CallSite,
        on_second: Callable[[LuaValue], object] | None = None,
    ) -> HookOutcome:
        """Call a function of which only a negative code counts, and EAGAIN or an error in a teardown."""
        call = self.begin_call(hook, args, site)
        if call is None:
            loaded = self.script.state is not None
            return HookOutcome(0 if loaded else -1, Cause(f"{hooks.DECLARATION.script} did not load"))
        if call.code:
            code = -1 if hook is hooks.JOB_COMPLETE else 0
            call.finish(call.code, f"A Lua error is {'a failure' if code else 'only logged'} here.")
            return HookOutcome(code, Cause(f"{hook.name} raised: {call.message}", call.id))
        code, reading = code_or_success(call)
        again = code == EAGAIN and hook in (hooks.JOB_COMPLETE, hooks.COMPLETE_SYNC)
        if call.results[0].number is None and not hook.invented:
            self.log.error(f"switch/lua: {hook.name}: non-numeric return code, assuming success")
        elif code and not again:
            effect = "Not enforced" if code > 0 else "Enforced"
            self.log.error(f"switch/lua: {hook.name}: reported failure ({code}), {effect}")
            reading += " A positive one is not enforced." * (code > 0)
        if on_second and code >= 0:
            on_second(call.results[1])
        call.finish(code, "It asks to be called again." if again else reading)
        return HookOutcome(
            code if again or code < 0 else 0, Cause(f"{hook.name} returned {code_with_name(code)}", call.id)
        )
