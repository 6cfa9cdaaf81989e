"""A hook call that has returned, until its plugin has read the results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from workbench.host.process import Log
from workbench.lua.values import LuaValue
from workbench.trace.declarations import Hook
from workbench.trace.events import CallEnded, LuaFailure, Outcome, Place, Timeout, Value

if TYPE_CHECKING:
    from workbench.lua.state import LuaState

RUNTIME_ERROR, OUT_OF_MEMORY = 7405, 7406
_STATUS = {RUNTIME_ERROR: "LUA_ERRRUN(Runtime error)", OUT_OF_MEMORY: "LUA_ERRMEM(Memory allocation error)"}
_RESULTS_SHOWN = 20


class CallSite(NamedTuple):
    """What a call is about; see `CallStarted`."""

    job: int | None = None
    job_step: str = ""
    task: int | None = None
    resource: str = ""
    payload: bytes | None = None
    locked: bool = False
    built_in: bool = False


class Ending(NamedTuple):
    values: list[object]  # The results, or the error.
    place: Place | None
    code: int = 0
    failure: LuaFailure | None = None
    exit_status: int | None = None
    timeout: Timeout | None = None


def pcall_line(caller: str, state: int, arguments: int, results: int, ending: Ending) -> str:
    assert ending.failure
    address = 0x55D0_0000_0008 + state * 0x1000
    outcome = f"{_STATUS[ending.code]}={ending.failure.message}"
    return f"{caller}: lua_pcall({address:#x}, {arguments}, {results}, 0)={outcome}"


class Call:
    def __init__(
        self,
        state: "LuaState",
        call: int,
        hook: Hook,
        name: str,
        arguments: list[tuple[object, object]],  # As given, and as Lua has them.
        ending: Ending,
        wanted: int | None,
        deadline_us: int | None,
        keep_below: int | None,
    ) -> None:
        self.id = call
        self.name = name
        self.code = ending.code  # 0, or Slurm's code for the error that it raised.
        self.message = ending.failure.message if ending.failure else ""
        self.timed_out = ending.timeout is not None  # Also if the script caught that.
        self.place = ending.place  # The last line that ran.
        self.exit_status = ending.exit_status  # Of `os.exit`, which also counts as an error.
        values = [] if ending.failure else ending.values
        self.returned = len(values)
        if wanted is not None:
            values = [*values, *[None] * wanted][:wanted]
        self.results = [LuaValue(value, state.gateway.interpreter) for value in values]
        self._state = state
        self._arguments = arguments
        self._ending = ending
        self._wanted = -1 if wanted is None else wanted
        self._late = deadline_us is not None and state.gateway.sim.now_us >= deadline_us
        self._stack = self._stack_after(hook, keep_below)

    def _stack_after(self, hook: Hook, keep_below: int | None) -> tuple[Value, ...]:
        snapshots = self._state.gateway.snapshots
        stack = []
        if keep_below is not None:
            stack.append(snapshots.of(self._arguments[keep_below][1], hook.params[keep_below].name))
        if self._ending.failure:
            return (*stack, snapshots.of(self._ending.values[0], "error"))
        names = iter(hook.results)
        return (*stack, *(snapshots.of(it.raw, next(names, "")) for it in self.results[:_RESULTS_SHOWN]))

    def log_failure(self, log: Log, caller: str) -> None:
        """The line of Slurm's shared protected call, if the hook raised."""
        if self._ending.failure:
            log.error(pcall_line(caller, self._state.id, len(self._arguments), self._wanted, self._ending))

    def read_back(self, argument: int, keys: Sequence[str]) -> list[dict[str, bool] | None]:
        """For each item that a list argument had, the truth of some fields now; None where no table is."""
        enter, (given, items) = self._state.gateway.interpreter.enter, self._arguments[argument]
        assert isinstance(given, list)
        found: list[dict[str, bool] | None] = []
        for index in range(1, len(given) + 1):
            flags = {key: enter(b"prelude/inspect", b"item_flag", items, index, key.encode()) for key in keys}
            found.append(None if None in flags.values() else flags)
        return found

    def finish(self, rc: int, reading: str = "", payload: bytes | None = None) -> None:
        """Record the end, with the code that Slurm made of it and how it did so."""
        ending = self._ending
        outcome: Outcome = "error" if ending.failure else "failed" if rc else "ok"
        overrun: Literal["", "raised", "caught", "outlived"] = "outlived" if self._late else ""
        if self.timed_out:
            outcome, overrun = "timeout", "raised" if self.message.endswith("timed out") else "caught"
        ended = CallEnded(
            self.id,
            outcome,
            rc,
            self._stack,
            reading,
            payload,
            ending.place,
            self.returned,
            ending.failure,
            overrun,
            ending.timeout,
        )
        self._state.gateway.lua.record_end(ended)
        if self._state.closing:
            self._state.close(killed=True)
