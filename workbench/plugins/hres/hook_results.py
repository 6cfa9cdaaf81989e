"""Interprets the results of an hres hook as Slurm does."""

from msgspec import Struct

from workbench.host.process import Log
from workbench.lua.scripts.call import HookCall
from workbench.plugins.common.hook_results import code_or_success, code_with_name, describe_lua_error
from workbench.plugins.hres.hooks import ASYNC_PRERUN
from workbench.slurm.codes import code_text
from workbench.slurm.declarations import Hook
from workbench.trace.events import Cause

ERROR = -1
REMOTE_FAIL = 7500
UNUSABLE_CODES = (7501, 7502)


class HresResult(Struct, frozen=True):
    """The code and payload that Slurm takes from one hres hook call."""

    hook: Hook
    code: int
    call: int | None = None  # The call id, or None if the script did not load.
    payload: bytes | None = None
    message: str = ""  # The message of the Lua error, if there was one.

    @property
    def text(self) -> str:
        return code_text(self.code)

    def cause(self, resource: str) -> Cause:
        if self.call is None:
            outcome = "could not run, because the script did not load"
        elif self.message:
            outcome = f"raised an error: {self.message}"
        else:
            outcome = f"returned {code_with_name(self.code)}"
        return Cause(f"{self.hook.name} of {resource} {outcome}", self.call)


def read_result(call: HookCall, hook: Hook, log: Log) -> HresResult:
    """Interpret a call's results, write Slurm's log lines for them, and finish the call."""
    if call.code:
        call.log_failure(log, hook.name)
        if hook is not ASYNC_PRERUN:
            log.error(f"hres/lua: {hook.name}: {call.message}")
        call.finish(call.code, describe_lua_error(call.code))
        return HresResult(hook, call.code, call.id, message=call.message)

    code, reading = code_or_success(call)
    if call.timed_out and not code:
        log.error(f"hres/lua: {hook.name}: timed out")
        code, reading = ERROR, "The hook missed its deadline, so Slurm treats it as SLURM_ERROR (-1)."
    payload = None
    if len(hook.results) == 2 and not code:
        second = call.results[1]
        payload = second.data or None
        if payload:
            reading += f" The payload has {len(payload)} byte{'s' * (len(payload) > 1)}."
        elif second.type != "nil":
            ignored = "an empty string" if second.type == "string" else f"a {second.type}"
            reading += f" Slurm ignores the second result, because {ignored} cannot be a payload."
    call.finish(code, reading, payload)
    return HresResult(hook, code, call.id, payload)
