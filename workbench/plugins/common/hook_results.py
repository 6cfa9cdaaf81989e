"""What several plugin kinds read in the same way: a code that may be no number, and a table of variables."""

from functools import lru_cache

from msgspec import Struct

from workbench.host.process import Log
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call import HookCall
from workbench.slurm.codes import code_name
from workbench.trace.events import Cause


class HookOutcome(Struct, frozen=True):
    """The code that Slurm takes from a hook call, and the cause of whatever follows from it."""

    code: int
    cause: Cause


@lru_cache(maxsize=256)  # Every call's event holds such a text.
def _verdict(code: int) -> str:
    return f"The code is {code_with_name(code)}: {'a failure' if code else 'success'}."


def code_with_name(code: int) -> str:
    name = code_name(code)
    return f"{code} ({name})" if name else str(code)


def code_or_success(call: HookCall) -> tuple[int, str]:
    """The first result as a code, 0 if it is no number; and that in words."""
    first = call.results[0]
    if not call.result_count:
        return 0, "It returned nothing, which counts as success."
    if first.number is None:
        return 0, f"A {first.type} is no number, so it counts as success."
    return first.integer, _verdict(first.integer)


def read_code(call: HookCall, log: Log, plugin: str, function: str, path: str) -> tuple[int, str]:
    """The code, and how it was read. A Lua error and anything but a number give 0, and a line in the log."""
    if call.code:
        log.error(f"{function}/lua: {path}: {call.message}")
        return 0, "It raised an error."
    if call.results[0].number is None:
        log.info(f"{plugin}: {function}: {function}/lua: {path}: non-numeric return code")
    return code_or_success(call)


def apply_variables(table: LuaValue, env: dict[str, str], log: Log, caller: str) -> None:
    """A text or a number sets a variable, true sets it to 1, and false unsets it."""
    for key, value in table.items():
        if key.type != "string":
            log.error(f"{caller}: environment variable name is a {key.type}, skipping")
        elif value.type == "boolean" and not value.truthy:
            env.pop(key.text or "", None)
        elif (text := "1" if value.type == "boolean" else value.text) is None:
            log.error(f"{caller}: environment variable {key.text} has a {value.type} value, skipping")
        else:
            env[key.text or ""] = text
