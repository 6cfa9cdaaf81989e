"""The outcome of a hook call, as the plugin that made the call sees it."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from workbench.host.process import Log
from workbench.lua.runtime.state_handle import StateHandle, state_address
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.slurm.declarations import Hook
from workbench.trace.events import CallEnded, LuaFailure, Outcome, Place, Timeout, Value

RUNTIME_ERROR, OUT_OF_MEMORY = 7405, 7406
_STATUS = {RUNTIME_ERROR: "LUA_ERRRUN(Runtime error)", OUT_OF_MEMORY: "LUA_ERRMEM(Memory allocation error)"}
_MAX_RECORDED_RESULTS = 20


class PcallResult(Struct):
    """The outcome of a protected call (`lua_pcall`)."""

    values: list[object]  # These are the results, or the error value.
    place: Place | None
    code: int = 0
    failure: LuaFailure | None = None
    exit_status: int | None = None
    timeout: Timeout | None = None


def pcall_error_message(caller: str, state: int, arguments: int, results: int, result: PcallResult) -> str:
    assert result.failure
    outcome = f"{_STATUS[result.code]}={result.failure.message}"
    return f"{caller}: lua_pcall({state_address(state):#x}, {arguments}, {results}, 0)={outcome}"


class HookCall:
    """A hook call that has returned. The plugin reads its results and then calls `finish`."""

    def __init__(
        self,
        *,
        lua: LuaEnvironment,
        state: StateHandle,
        call: int,
        hook: Hook,
        name: str,
        arguments: list[tuple[object, object]],  # Each is a pair of the Python value and the Lua value.
        result: PcallResult,
        expected_results: int | None,
        deadline_us: int | None,
        keep_below: int | None,
        on_finish: Callable[[], object],
        run_unprotected: Callable[[object], object],
    ) -> None:
        self.id = call
        self.name = name
        self.release = lua.release
        self.code = result.code  # This is 0, or Slurm's error code if the hook raised a Lua error.
        self.message = result.failure.message if result.failure else ""
        self.timed_out = result.timeout is not None  # This is true even if the script caught the timeout.
        self.place = result.place  # The last line that ran.
        values = [] if result.failure else result.values
        self.result_count = len(values)
        if expected_results is not None:
            values = [*values, *[None] * expected_results][:expected_results]
        self.results = [LuaValue(value, state.interpreter) for value in values]
        self._lua = lua
        self._state = state
        self._on_finish = on_finish
        self._run_unprotected = run_unprotected
        self._arguments = arguments
        self._result = result
        self._expected_results = -1 if expected_results is None else expected_results
        self._past_deadline = deadline_us is not None and lua.sim.now_us >= deadline_us
        self._stack = self._final_stack(hook, keep_below)

    def _final_stack(self, hook: Hook, keep_below: int | None) -> tuple[Value, ...]:
        """Return snapshots of the values that the call leaves on the Lua stack."""
        snapshots = self._state.snapshots
        stack = []
        if keep_below is not None:
            stack.append(snapshots.describe(self._arguments[keep_below][1], hook.params[keep_below].name))
        if self._result.failure:
            return (*stack, snapshots.describe(self._result.values[0], "error"))
        names = iter(hook.results)
        for value in self.results[:_MAX_RECORDED_RESULTS]:
            stack.append(snapshots.describe(value.raw, next(names, "")))
        return tuple(stack)

    def log_failure(self, log: Log, caller: str) -> None:
        """If the hook raised an error, log the line that Slurm's wrapper around `lua_pcall` logs."""
        if self._result.failure:
            arguments, results = len(self._arguments), self._expected_results
            log.error(pcall_error_message(caller, self._state.id, arguments, results, self._result))

    def read_item_flags(self, argument: int, keys: Sequence[str]) -> list[dict[str, bool] | None]:
        """Read some fields back from each item of a list argument, as booleans.

        The result is None for an item that the script replaced with something other than a table. As in
        Slurm, an error in an item's metatable ends the process.
        """
        invoke, (original, items) = self._state.interpreter.invoke, self._arguments[argument]
        assert isinstance(original, list)
        item_flags: list[dict[str, bool] | None] = []
        for index in range(1, len(original) + 1):
            flags = {}
            for key in keys:
                flag, read = invoke(b"prelude/inspect", b"item_flag", items, index, key.encode())
                flags[key] = bool(self._run_unprotected(read)) if read else flag
            item_flags.append(None if None in flags.values() else flags)
        return item_flags

    def finish(self, rc: int, reading: str = "", payload: bytes | None = None) -> None:
        """Record the end of the call. `rc` is the code that Slurm derived, and `reading` explains how."""
        result = self._result
        outcome: Outcome = "error" if result.failure else "failed" if rc else "ok"
        overrun: Literal["", "raised", "caught", "outlived"] = "outlived" if self._past_deadline else ""
        if self.timed_out:
            outcome, overrun = "timeout", "raised" if self.message.endswith("timed out") else "caught"
        ended = CallEnded(
            call=self.id,
            outcome=outcome,
            rc=rc,
            stack=self._stack,
            reading=reading,
            payload=payload,
            place=result.place,
            returned=self.result_count,
            failure=result.failure,
            overrun=overrun,
            timeout=result.timeout,
        )
        self._lua.record_call_end(ended)
        self._on_finish()
