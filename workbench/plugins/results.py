"""How job_submit, cli_filter and jobcomp read the one result of a call."""

from workbench.host.process import Log
from workbench.lua.call import Call
from workbench.plugins.codes import code_or_success


def read_code(call: Call, log: Log, plugin: str, function: str, path: str) -> tuple[int, str]:
    """The code, and how it was read. A Lua error and anything but a number give 0, and a line in the log."""
    if call.code:
        log.error(f"{function}/lua: {path}: {call.message}")
        return 0, "It raised an error."
    if call.results[0].number is None:
        log.info(f"{plugin}: {function}: {function}/lua: {path}: non-numeric return code")
    return code_or_success(call)
