"""How hres/lua reads what a hook returned."""

from msgspec import Struct

from workbench.host.process import Log
from workbench.lua.scripts.call import HookCall
from workbench.plugins.common.hook_results import code_or_success, code_with_name
from workbench.plugins.hres.hooks import ASYNC_PRERUN
from workbench.slurm.codes import code_text
from workbench.slurm.declarations import Hook
from workbench.trace.events import Cause

ERROR = -1
REMOTE_FAIL = 7500
UNUSABLE_CODES = (7501, 7502)


class HresResult(Struct, frozen=True):
    hook: Hook
    code: int
    call: int | None = None  # None: the script did not load.
    payload: bytes | None = None
    message: str = ""  # Of a Lua error.

    @property
    def text(self) -> str:
        return code_text(self.code)

    def cause(self, resource: str) -> Cause:
        if self.call is None:
            what = "could not run, because the script did not load"
        elif self.message:
            what = f"raised: {self.message}"
        else:
            what = f"returned {code_with_name(self.code)}"
        return Cause(f"{self.hook.name} of {resource} {what}", self.call)


def read_result(call: HookCall, hook: Hook, log: Log) -> HresResult:
    """Also ends the call, and logs what Slurm does."""
    if call.code:
        call.log_failure(log, hook.name)
        if hook is not ASYNC_PRERUN:
            log.error(f"hres/lua: {hook.name}: {call.message}")
        call.finish(call.code, f"A Lua error is the code {code_with_name(call.code)}.")
        return HresResult(hook, call.code, call.id, message=call.message)

    code, reading = code_or_success(call)
    if call.timed_out and not code:
        log.error(f"hres/lua: {hook.name}: timed out")
        code, reading = ERROR, "The deadline had passed, so Slurm turns the success into -1."
    payload = None
    if len(hook.results) == 2 and not code:
        second = call.results[1]
        payload = second.data or None
        if payload:
            reading += f" The payload has {len(payload)} byte{'s' * (len(payload) > 1)}."
        elif second.type != "nil":
            reading += (
                f" {'An empty string' if second.type == 'string' else 'A ' + second.type} is no payload."
            )
    call.finish(code, reading, payload)
    return HresResult(hook, code, call.id, payload)
