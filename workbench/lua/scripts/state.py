"""Runs a script's top level, hooks and finalizers in a Lua state, and records the events."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, repeat
from typing import NoReturn

from msgspec.structs import replace

from workbench.host.process_death import ProcessDied
from workbench.host.text import encode
from workbench.lua.runtime.errors import OutOfMemory, ProcessCrash, ScriptExit, ScriptLimitExceeded
from workbench.lua.runtime.line_budget import LineBudget
from workbench.lua.runtime.state_handle import Activity
from workbench.lua.runtime.values import LuaValue, c_string_text
from workbench.lua.scripts.call import OUT_OF_MEMORY, RUNTIME_ERROR, HookCall, PcallResult
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.config import ScriptConfig
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.gateway import Gateway
from workbench.lua.scripts.untimed_states import UntimedState
from workbench.sim import SECOND, Condition, ThreadKilled
from workbench.slurm.codes import code_text
from workbench.slurm.declarations import Field, Hook
from workbench.slurm.linux import SIGNAL_NUMBERS
from workbench.trace.events import (
    CallEnded,
    CallStarted,
    Cause,
    LuaFailure,
    Place,
    StateClosed,
    StateOpened,
    Timeout,
)

_LOAD_US, _CALL_US = 800, 50
_DEADLOCK = "it waits for a command that must call this same script, which is a deadlock"
_UNDECLARED = Field("", "")


class LuaState:
    """One Lua state with one script loaded in it. `LuaScript` creates these.

    Every method that runs the script's code raises `ProcessDied` if that code ends its process.

    If it is `untimed`, no simulated time passes at the end of that code, so no other thread runs then.
    """

    def __init__(
        self, lua: LuaEnvironment, config: ScriptConfig, untimed: UntimedState | None = None
    ) -> None:
        self._untimed = untimed
        self._lua = lua
        self._config = config
        self._sim = sim = lua.sim
        self.id = sim.next_id("state")
        self.alive = True  # This is false once it is closed, or its process has died during a call.
        self._close_requested = False  # `close` was called during a call.
        self._idle: Condition | None = None  # It is created when a second thread has to wait for the state.
        self._gateway = Gateway(lua, config, self.id)
        self._handle = self._gateway.state
        self.interpreter = self._handle.interpreter
        sim.record(
            StateOpened(
                state=self.id,
                plugin=config.declaration.kind,
                kind=config.kind,
                host=config.process.host,
                file=lua.source_map.file_of(config.path),
                resource=config.resource,
            )
        )
        lua.add_state(self._handle)

    def run_top_level(self, bytecode: bytes) -> PcallResult:
        chunk_name = b"@" + encode(self._config.path)
        body = self.interpreter.load_script(bytecode, chunk_name)
        if self._config.print_logs:
            self.interpreter.invoke(b"prelude/globals", b"print_to_log")
        for name in self._lua.release.missing_names("global"):
            self.interpreter.invoke(b"prelude/globals", b"remove_global", name.encode())
        for name in self._config.inert_globals:
            self.interpreter.invoke(b"prelude/globals", b"add_noop_function", name.encode())
        result = self._run("top level", body, base_us=_LOAD_US)
        self._die_if_exited(result, "its top level")
        return result

    def finds(self, hook: Hook) -> bool:
        """Return whether Slurm finds a value to call for a hook. That is any value but nil."""
        if hook.invented:  # A real Slurm does not look for it, so a guard on `_G` must not run.
            return self.has_function(hook.name)
        return self._look_up(hook.name) is not None

    def defines(self, name: str) -> bool:
        """Return whether Slurm finds a function of this name."""
        return self.interpreter.type_of(self._look_up(name)) == "function"

    def missing_functions(self, names: Sequence[str]) -> list[str]:
        return [name for name in self._not_stored_as_functions(names) if not self.defines(name)]

    def has_function(self, name: str) -> bool:
        """Return whether `_G` itself holds a function of this name. This runs none of the script's code."""
        return not self._not_stored_as_functions([name])

    def _not_stored_as_functions(self, names: Sequence[str]) -> list[str]:
        missing = self.interpreter.invoke(b"prelude/globals", b"missing_functions", *map(str.encode, names))
        return str(missing.decode()).split()

    def _look_up(self, name: str) -> object:
        value, read = self.interpreter.invoke(b"prelude/globals", b"look_up", name.encode())
        return self._run_unprotected(f"Slurm's look-up of {name}", None, read) if read else value

    def _wait_until_idle(self) -> None:
        self._idle = self._idle or Condition(self._sim, "a Lua state")
        self._idle.wait_until(lambda: self._handle.activity is None)

    def _run_unprotected(self, activity: str, call: int | None, read: object) -> object:
        """Run a table read that Slurm makes outside any protected call, where an error makes Lua panic."""
        self._wait_until_idle()
        result = self._run(activity, read, base_us=0)
        self._die_if_exited(result, activity, call)
        if result.failure:
            self._panic(result.failure, activity, call)
        return result.values[0]

    def _panic(self, failure: LuaFailure, activity: str, call: int | None) -> NoReturn:
        process, message = self._config.process, failure.message
        line = f"PANIC: unprotected error in call to Lua API ({message})"
        if process.stderr:
            process.stderr(f"{line}\n")
        else:  # A daemon's standard error is shown with its log.
            replace(process.log, prefix="", level="info").info(line)
        cause = Cause(f"a metatable raised an error during {activity}, which made Lua panic", call)
        exit_code, signal = (1, 0) if self._lua.version == "5.1" else (0, SIGNAL_NUMBERS["SIGABRT"])
        self._die(ProcessDied(process, replace(failure, kind="panic"), cause, exit_code, signal))

    def _die_if_exited(self, result: PcallResult, activity: str, call: int | None = None) -> None:
        if result.failure and result.exit_status is not None:
            cause = Cause(f"{result.failure.message} in {activity}", call)
            signal = SIGNAL_NUMBERS["SIGSEGV"] if result.failure.kind == "crash" else 0
            self._die(
                ProcessDied(self._config.process, result.failure, cause, result.exit_status % 256, signal)
            )

    def _die(self, death: ProcessDied) -> NoReturn:
        self.alive = False
        if (call := death.cause.call) is not None:
            failure, code = death.failure, -1 if death.signal else death.exit_code
            reading = f"The process ended, because {death.cause.text}."
            self._lua.record_call_end(
                CallEnded(call, "killed", code, reading=reading, place=failure.place, failure=failure)
            )
        self._close_if_requested()
        raise death

    def set_slurm_entry(self, name: str, value: object) -> None:
        """Set a field of the `slurm` table. The value is converted only if the script reads it."""
        self._gateway.slurm.extras[name] = value
        self.interpreter.invoke(b"prelude/globals", b"refresh_slurm", name.encode())

    def call(
        self,
        hook: Hook,
        args: Sequence[object],
        site: CallSite = CallSite(),  # noqa: B008
        results: int | None = 1,
        timeout_s: int = 0,
        keep_below: int | None = None,
        name: str = "",
    ) -> HookCall:
        """Call a hook. The caller must read the results and then call `HookCall.finish`.

        Arguments may be None, bool, int, float, str, bytes, lists, dicts (with str or int keys), proxies
        and `LargeRecord`s.

        `results` is the number of results that Slurm asks for, or None for all of them. `timeout_s` is the
        timeout that Slurm's count hook enforces; `ChildSupervisor` handles timeouts that kill the process.
        `keep_below` is the index of an argument that Slurm also keeps on the stack, below the function, to
        read it back after the call. `name` is a function to call in place of the hook's usual one.
        """
        sim, config = self._sim, self._config
        interpreter, snapshots = self.interpreter, self._handle.snapshots
        if self._handle.activity:
            if self._handle.activity in self._lua.activities.get(sim.current, ()):
                self._gateway.hang(_DEADLOCK)
            self._wait_until_idle()
        name, hook = name or hook.name, config.declaration.hook_named(hook.name) or hook
        body, source, line = interpreter.invoke(b"prelude/globals", b"stored_function", name.encode())
        if body is None:
            body = self._look_up(name)
            source, line = interpreter.invoke(b"prelude/globals", b"definition", body)
        thread, call = sim.current, sim.next_id("call")
        pushed, stack = [], [snapshots.function(name) if source else snapshots.describe(body, name)]
        for argument, param in zip(args, chain(hook.params, repeat(_UNDECLARED)), strict=False):
            value, snapshot = self._lua.arguments.push(interpreter, snapshots, argument, param, call)
            pushed.append(value)
            stack.append(snapshot)
        if keep_below is not None:
            stack.insert(0, stack[keep_below + 1])
        defined_at = self._lua.source_map.place_of(source, line) if source else None
        deadline_us = sim.now_us + timeout_s * SECOND if timeout_s else None
        kill_us = self._lua.children.kill_times_us.get(thread)
        sim.record(
            CallStarted(
                call=call,
                plugin=config.declaration.kind,
                hook=name,
                host=config.process.host,
                thread=thread.name,
                user=config.process.user.name,
                state=self.id,
                stack=tuple(stack),
                place=defined_at,
                job=site.job,
                job_step=site.job_step,
                task=site.task,
                resource=site.resource or config.resource,
                payload=site.payload,
                deadline_us=deadline_us or kill_us,
                locked=site.locked,
                command=thread.command,
                built_in=site.built_in,
            )
        )
        outer_call, thread.call = thread.call, call
        self._lua.untimed.sites[call] = site
        if self._untimed:
            self._untimed.call, self._untimed.site = call, site
        try:
            result = self._run(name, body, pushed, base_us=_CALL_US, call=call, deadline_us=deadline_us)
        except ThreadKilled:
            if kill_us is not None and sim.now_us >= kill_us:
                place = self._lua.children.killed_at.pop(thread, None)
                sim.record(CallEnded(call, "timeout", rc=-1, place=place, overrun="killed"))
            else:
                sim.record(CallEnded(call, "killed", rc=-1))
            raise
        finally:
            thread.call = outer_call
            del self._lua.untimed.sites[call]
        self._die_if_exited(result, name, call)
        result.place = result.place or defined_at
        return HookCall(
            lua=self._lua,
            state=self._handle,
            call=call,
            hook=hook,
            name=name,
            arguments=list(zip(args, pushed, strict=True)),
            result=result,
            expected_results=results,
            deadline_us=deadline_us,
            keep_below=keep_below,
            on_finish=self._close_if_requested,
            run_unprotected=partial(
                self._run_unprotected, f"Slurm's reading of the arguments after {name}", call
            ),
        )

    def _close_if_requested(self) -> None:
        if self._close_requested:
            self.close(killed=True)

    def _run(
        self,
        name: str,
        body: object,
        args: Sequence[object] = (),
        *,
        base_us: int,
        call: int | None = None,
        deadline_us: int | None = None,
    ) -> PcallResult:
        """Run a Lua function on the current thread. `base_us` is the time that it takes besides its lines."""
        state, lua = self._handle, self._lua
        limits = lua.loop_limits[self._config.path, name]
        budget = LineBudget(self._sim, limits, deadline_us, self._gateway.hang)
        activity = state.activity = Activity(state, name, call, budget)
        activities = lua.activities.setdefault(thread := self._sim.current, [])
        activities.append(activity)
        try:
            lines, source, line, ok, *values = self.interpreter.invoke(
                b"prelude/core", b"run", budget.lines_until_check, call, body, *args
            )
            exception, state.pending_exception = state.pending_exception, None
            if exception and not isinstance(exception, ScriptLimitExceeded | ScriptExit):
                raise exception
            budget.count(lines)
            if self._untimed:
                lua.untimed.leave_out(self._untimed, base_us + budget.uncharged_us)
            budget.finish(None if self._untimed else base_us)
        except BaseException:
            self.alive = False
            raise
        finally:
            state.activity = None
            activities.pop()
            if not activities:
                del lua.activities[thread]
            if self._idle:
                self._idle.notify()
            if self._close_requested and not self.alive:
                self.close(killed=True)
        place = lua.source_map.place_of(source, line) if source and line else None
        forced = activity.forced_results
        if exception or not (ok or forced is not None):
            result = self._failure_result(activity, exception, values[0] if values else None, place)
        else:
            result = PcallResult(values if forced is None else forced, place)
        if budget.timed_out:
            result.timeout = Timeout(activity.timed_out_at, budget.skip_reason, budget.line_limit)
        return result

    def _failure_result(
        self, activity: Activity, exception: BaseException | None, error: object, place: Place | None
    ) -> PcallResult:
        error = encode(str(exception)) if exception else error
        out_of_memory = isinstance(exception, OutOfMemory) or error == b"not enough memory"
        code = OUT_OF_MEMORY if out_of_memory else RUNTIME_ERROR
        data = LuaValue(error, self.interpreter).data
        place = next((frame.place for frame in activity.frames if frame.place), place)
        failure = LuaFailure(code_text(code) if data is None else c_string_text(data), place, activity.frames)
        exit_status = exception.status if isinstance(exception, ScriptExit) else None
        if isinstance(exception, ProcessCrash):
            failure = replace(failure, kind="crash")
        elif exception:
            failure = replace(failure, kind="limit" if exit_status is None else "exit")
        return PcallResult([error], place, code=code, failure=failure, exit_status=exit_status)

    def run_finalizers(self) -> None:
        """Run the `__gc` functions and flush the open files, which is the visible part of closing a state."""
        gateway = self._gateway
        if not self.alive or not self._sim.in_thread or self._sim.current.killed:
            return
        if gateway.has_finalizers:
            gateway.has_finalizers = False
            finalizer = self.interpreter.invoke(b"prelude/collector", b"finalizer")
            self._die_if_exited(self._run("__gc", finalizer, base_us=0), "a `__gc` function")
        while gateway.close_actions:
            gateway.close_actions.pop(0)()

    def close(self, killed: bool = False) -> None:
        """Close the state, and run its finalizers unless the process was killed.

        If a call is running, the state is closed when that call ends.
        """
        self._close_requested = self._handle.activity is not None
        if self._close_requested or self.id not in self._lua.states:
            return
        try:
            if not killed:
                self.run_finalizers()
        finally:
            was_alive, self.alive = self.alive, False
            if self._lua.remove_state(self._handle):
                if (runtime := self.interpreter.close()) and was_alive:
                    self._lua.idle_runtimes.append(runtime)
                self._gateway.release_libraries()
                self._sim.record(StateClosed(self.id))
