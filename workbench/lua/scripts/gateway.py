"""Handles every call from a state's prelude into Python."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from workbench.host.text import encode
from workbench.lua.compilation.compiler import compile_prelude, compile_script, lupa_module
from workbench.lua.runtime.errors import (
    BadArgument,
    OutOfMemory,
    ScriptError,
    ScriptExit,
    ScriptLimitExceeded,
    UnlocatedError,
)
from workbench.lua.runtime.interpreter import LuaInterpreter
from workbench.lua.runtime.line_budget import DEADLINE_INSTRUCTIONS
from workbench.lua.runtime.snapshots import SnapshotBuilder
from workbench.lua.runtime.state_handle import Activity, PauseKind, StateHandle
from workbench.lua.runtime.values import c_string_text
from workbench.lua.scripts.config import ScriptConfig
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.slurm_api.functions import SlurmApi
from workbench.lua.stdlib.callbacks import LibraryCallbacks, call_math
from workbench.trace.events import Observed, Place

_STACK_OVERFLOW = re.compile("stack overflow|error in error handling|could not reserve memory")
# A watch expression may use these, because they change nothing.
_READ_ONLY = frozenset(
    {b"proxy.get", b"os.time", b"os.clock", b"os.date", b"os.fields", b"os.timegm", b"os.getenv"}
)
# A loop that keeps calling these is doing work. A loop that keeps calling any other is polling.
_NEVER_POLLS = frozenset(
    b"log slurm.call proxy.get proxy.set os.getenv os.date os.fields os.timegm package.unescape "
    b"io.write io.flush io.seek io.close".split()
)
_READS = frozenset({b"io.read", b"io.read_line", b"io.read_numeral"})  # These poll only at the end of a file.
_SLURM_CALLBACKS: Mapping[bytes, Callable[..., object]] = {
    b"log": SlurmApi.log,
    b"slurm.call": SlurmApi.call,
    b"proxy.get": SlurmApi.read_proxy,
    b"proxy.set": SlurmApi.write_proxy,
}


class Gateway:
    """Dispatches the callbacks of one Lua state. It is also the `CallbackContext` of the libraries."""

    def __init__(self, lua: LuaEnvironment, config: ScriptConfig, state_id: int) -> None:
        self._lua = lua
        self.sim, self.machines, self.shell, self.version = lua.sim, lua.machines, lua.shell, lua.version
        self.process = config.process
        self.has_finalizers = False
        self.close_actions: list[Callable[[], object]] = []
        self._libraries: LibraryCallbacks | None = None  # This is created on first use.
        self._interpreter = interpreter = LuaInterpreter(lua.take_runtime())
        snapshots = SnapshotBuilder(interpreter, lua.source_map, lua.snapshot_cache, lua.snapshot_limits)
        self.state = StateHandle(state_id, interpreter, snapshots, lua.source_map)
        self.slurm = SlurmApi(
            state=self.state,
            cluster=lua.cluster,
            declaration=config.declaration,
            extras=dict(config.extras),
            daemon_log=config.process.log,
            write_log=config.write_log,
            output_limit_mb=lua.limits.output_mb,
        )
        plugin_kind = None if config.extras else config.declaration.kind.encode()
        interpreter.invoke(b"prelude/core", b"begin_state", self._dispatch, state_id, plugin_kind)

    def place(self) -> Place | None:
        return self.state.place()

    def on_close(self, action: Callable[[], object]) -> None:
        self.close_actions.append(action)

    def release_libraries(self) -> None:
        """Break the reference cycle with the libraries, so that a closed state is freed at once."""
        self._libraries, self.close_actions = None, []

    def hang(self, reason: str, line_limit: bool = False) -> NoReturn:
        """Record that the script never returns, and suspend its thread until it is killed."""
        activity = self.state.activity
        assert activity
        if self.sim.current not in self._lua.children.kill_times_us:
            self.sim.record(
                Observed(
                    what="hang",
                    name=activity.name,
                    state=self.state.id,
                    call=activity.call,
                    place=self.place(),
                    detail=reason,
                    line_limit=line_limit,
                )
            )
            self._pause(activity, "hang", reason)
        while True:
            self.sim.suspend("a script that never returns")

    def _pause(self, activity: Activity, kind: PauseKind, message: str) -> None:
        activity.pause, activity.message = kind, message
        self.sim.tick()
        activity.pause, activity.message = "line", ""

    def _dispatch(self, name: bytes, lines: int, *arguments: Any) -> tuple[object, ...]:
        """Handle a callback. Return the new line budget, the kind of error (if any) and the results.

        This must never raise, because a Python exception cannot pass through Lua.
        """
        state = self.state
        activity = None if state.debugger_mode else state.activity
        if name == b"import":
            # An import is allowed even while Lua unwinds, and has no side effects, because the debugger may
            # be the first to need a module.
            if activity:
                activity.budget.count(lines)
            return None, None, compile_prelude(self.version, arguments[0])
        earlier_exception = state.pending_exception
        if earlier_exception and not state.debugger_mode:
            return None, b"abort"
        try:
            if activity:
                activity.budget.count(lines)
            reply = self._run_callback(activity, name, arguments)
        except BaseException as exception:
            state.pending_exception = exception
            if activity and isinstance(exception, ScriptLimitExceeded | ScriptExit):
                try:
                    self._pause_at_error(activity, str(exception))
                except BaseException as pause_exception:
                    state.pending_exception = pause_exception
        if state.pending_exception is not earlier_exception:
            return None, b"abort"
        return activity and activity.budget.lines_until_check, *reply

    def _pause_at_error(self, activity: Activity, message: str) -> None:
        activity.frames = self.state.snapshots.frames(activity.name)
        self._pause(activity, "error", message)

    def _run_callback(
        self, activity: Activity | None, name: bytes, arguments: tuple[Any, ...]
    ) -> tuple[object, ...]:
        try:
            if internal := _INTERNAL_CALLBACKS.get(name):
                result = internal(self, *arguments)
            elif self.state.debugger_mode == "read-only" and name not in _READ_ONLY:
                raise ScriptError("this would change the run")
            elif activity:
                activity.budget.before_host_call()
                start_us = self.sim.now_us
                result = self._call_host(name, arguments)
                polled = not result if name in _READS else name not in _NEVER_POLLS
                activity.budget.after_host_call(polled, waited=self.sim.now_us > start_us)
            else:
                result = self._call_host(name, arguments)
        except (lupa_module(self.version).LuaError, MemoryError) as error:
            # The callback called back into Lua, where a runaway recursion had filled the stack.
            if not _STACK_OVERFLOW.search(str(error)):
                raise
            return b"fail", b"C stack overflow" if "C stack" in str(error) else b"stack overflow"
        except UnlocatedError as error:
            return b"fail_without_position", encode(str(error))
        except ScriptError as error:
            return b"fail", encode(str(error))
        except BadArgument as error:
            function = arguments[0] if name == b"slurm.call" else b"?"
            return b"bad_argument", error.position, function, encode(error.reason)
        if isinstance(result, tuple):
            return None, *map(self._interpreter.push, result)
        return None, self._interpreter.push(result)

    def _call_host(self, name: bytes, arguments: tuple[Any, ...]) -> object:
        if callback := _SLURM_CALLBACKS.get(name):
            return callback(self.slurm, *arguments)
        self._libraries = self._libraries or LibraryCallbacks(self)
        return self._libraries.call(name.decode(), arguments)

    def _on_line(self, chunk_name: bytes, line: int, instructions: int, interruptible: bool) -> str | None:
        activity = self.state.activity
        assert activity
        if self.sim.step >= self.sim.alarm_step or self._lua.breakpoints.contains(chunk_name, line):
            self.sim.on_alarm()
        verdict = activity.budget.check_line(instructions, interruptible)
        if verdict == "timeout" and not activity.timed_out_at:
            activity.timed_out_at = self.place()
        return verdict

    def _deadline_interval(self) -> int | None:
        activity = self.state.activity
        return DEADLINE_INSTRUCTIONS if activity and activity.budget.has_deadline else None

    def _on_error(self, message: bytes | None) -> None:
        if activity := self.state.activity:
            self._pause_at_error(activity, c_string_text(message or b"(the error value is not a string)"))

    def _observe(self, what: bytes, name: bytes, detail: bytes | int | None) -> None:
        activity = self.state.activity
        if activity is None:
            return
        if what in (b"field-absent", b"write-dropped") and isinstance(detail, bytes):
            if self._interpreter.is_declared(detail, name, writable=what == b"write-dropped"):
                return
            detail = None
        place = self.state.place()
        # A script's top level does the same in every new state, so it is reported only once per run.
        observed = activity.observed if activity.call else self._lua.observed_at_top_level
        if (what, name, place) not in observed:
            observed.add((what, name, place))
            text = c_string_text(detail) if isinstance(detail, bytes) else str(detail or "")
            kind: Any = what.decode()
            self.sim.record(Observed(kind, c_string_text(name), self.state.id, activity.call, place, text))

    def _compile(self, source: bytes, chunk_name: bytes) -> tuple[bytes | None, bytes]:
        code, error = compile_script(self.version, source, chunk_name)
        self._lua.coverage.add_chunk(chunk_name, code)
        return code or None, error

    def _on_out_of_memory(self) -> NoReturn:
        raise OutOfMemory(
            f"not enough memory: the workbench limits each Lua state to {self._lua.limits.memory_mb} MiB "
            "(machine.limits.memory_mb in the scenario)"
        )

    def _on_finalizer_added(self) -> None:
        self.has_finalizers = True


# The prelude needs these for itself. They do not count as calls from the script to its host.
_INTERNAL_CALLBACKS: Mapping[bytes, Callable[..., object]] = {
    b"line": Gateway._on_line,
    b"deadline": Gateway._deadline_interval,
    b"failed": Gateway._on_error,
    b"observe": Gateway._observe,
    b"compile": Gateway._compile,
    b"memory": Gateway._on_out_of_memory,
    b"finalizers": Gateway._on_finalizer_added,
    b"userdata": lambda _: object(),
    b"math": lambda _, name, *numbers: call_math(name, *numbers),
    b"slurm.get": lambda gateway, name: gateway.slurm.entry(name),
    b"slurm.names": lambda gateway: gateway.slurm.names(),
}
