"""Shared code that interprets a hook's results: its return code, and a table of environment variables."""

from functools import lru_cache

from msgspec import Struct

from workbench.host.process import Log
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call import HookCall
from workbench.slurm.codes import code_name
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.trace.events import Cause


class HookOutcome(Struct, frozen=True):
    """The code that Slurm takes from a hook call, and the cause to record for any resulting state change."""

    code: int
    cause: Cause


@lru_cache(maxsize=256)  # The events of all calls then share a few strings.
def describe_code(code: int, release: Release = DEFAULT_RELEASE) -> str:
    return f"Slurm treats the code {code_with_name(code, release)} as {'a failure' if code else 'success'}."


def code_with_name(code: int, release: Release = DEFAULT_RELEASE) -> str:
    name = code_name(code, release)
    return f"{name} ({code})" if name else str(code)


def describe_lua_error(code: int) -> str:
    return f"Lua error ({code_name(code)})."


def code_or_success(call: HookCall) -> tuple[int, str]:
    """Return the first result as a code (0 if it is not a number), and a sentence that explains it."""
    first = call.results[0]
    if not call.result_count:
        return 0, "The hook returned nothing, which Slurm treats as success."
    if first.number is None:
        return 0, f"The result is not a number (its type is {first.type}), so Slurm treats it as success."
    return first.integer, describe_code(first.integer, call.release)


def read_code(call: HookCall, log: Log, plugin: str, function: str, path: str) -> tuple[int, str]:
    """Like `code_or_success`, but log a Lua error or a non-numeric result. Both give the code 0."""
    if call.code:
        log.error(f"{function}/lua: {path}: {call.message}")
        return 0, "The hook raised a Lua error."
    if call.results[0].number is None:
        log.info(f"{plugin}: {function}: {function}/lua: {path}: non-numeric return code")
    return code_or_success(call)


def apply_variables(table: LuaValue, env: dict[str, str]) -> list[tuple[LuaValue, LuaValue]]:
    """Apply a table to `env`: a string or number sets a variable, true sets it to 1, and false unsets it.

    Return the entries that were skipped because of the type of their name or value.
    """
    skipped = []
    for key, value in table.items():
        text = "1" if value.type == "boolean" else value.text
        if key.type != "string" or text is None:
            skipped.append((key, value))
        elif value.truthy:
            env[key.text or ""] = text
        else:
            env.pop(key.text or "", None)
    return skipped
