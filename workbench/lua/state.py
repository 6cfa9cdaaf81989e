"""One Lua state with a script in it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from workbench.lua.call import OUT_OF_MEMORY, RUNTIME_ERROR, Call, CallSite, Ending
from workbench.lua.gateway import Activity, Gateway, OutOfMemory
from workbench.lua.meter import Meter
from workbench.lua.port import LimitReached, ScriptExit
from workbench.lua.values import LuaValue, c_text, to_bytes
from workbench.sim import SECOND, Killed, Signal
from workbench.trace.codes import code_text
from workbench.trace.declarations import Field, Hook
from workbench.trace.events import (
    CallEnded,
    CallStarted,
    LuaFailure,
    Place,
    StateClosed,
    StateOpened,
    Timeout,
)

if TYPE_CHECKING:
    from workbench.lua.script import Script

_LOAD_US = 800
_UNDECLARED = Field("", "")


class Task(NamedTuple):
    name: str
    call: int | None = None
    deadline_us: int | None = None


class LuaState:
    def __init__(self, script: "Script") -> None:
        self.script = script
        self._lua = lua = script.lua
        self._sim = sim = lua.sim
        self.id = sim.next_id("state")
        self.alive = True  # Until it is closed, or its process dies in mid-call.
        self.closing = False  # It was closed in mid-call.
        self._free = Signal(sim, "a Lua state")
        self.gateway = Gateway(script, self.id)
        self._interpreter = self.gateway.interpreter
        kind, host = script.declaration.kind, script.process.host
        sim.record(StateOpened(self.id, kind, script.kind, host, lua.file_of(script.path), script.resource))
        lua.adopt(self)

    def run_top_level(self, bytecode: bytes) -> Ending:
        body = self._interpreter.enter(b"prelude/core", b"open", bytecode, b"@" + to_bytes(self.script.path))
        if self.script.print_logs:
            self._interpreter.enter(b"prelude/globals", b"print_to_log")
        for name in self.script.inert_globals:
            self._interpreter.enter(b"prelude/globals", b"add_inert", name.encode())
        return self._run(Task("top level"), body, (), _LOAD_US)

    def defines(self, name: str) -> bool:
        """Whether that global is a function."""
        return not self.lacking([name])

    def lacking(self, names: Sequence[str]) -> list[str]:
        found = self._interpreter.enter(b"prelude/globals", b"lacking", " ".join(names).encode())
        return str(found.decode()).split()

    def set_slurm(self, name: str, value: object) -> None:
        """Give an entry of `slurm` a new value. Only a script that reads it pays for the conversion."""
        self.gateway.services.extras[name] = value
        self._interpreter.enter(b"prelude/globals", b"refresh_slurm", name.encode())

    def call(
        self,
        hook: Hook,
        args: Sequence[object],
        site: CallSite = CallSite(),  # noqa: B008
        results: int | None = 1,
        timeout_s: int = 0,
        keep_below: int | None = None,
        name: str = "",
    ) -> Call:
        """Run a hook, or the function `name` in its place. The caller reads the results, and must `finish`.

        Arguments are None, bool, int, float, str, bytes, lists, dicts (with str or int keys) and proxies.
        `results` is how many Slurm asks for; None takes all. `timeout_s` is the deadline that Slurm's count
        hook enforces; for one that kills the process, see `LuaHost.supervise`.
        """
        sim, interpreter, snapshots = self._sim, self._interpreter, self.gateway.snapshots
        if self.gateway.activity in self._lua.activities.get(sim.current, ()):
            self.gateway.hang("it waits for a command that needs this very script to answer")
        self._free.wait_until(lambda: self.gateway.activity is None)
        name, thread, call = name or hook.name, sim.current, sim.next_id("call")
        params = [*hook.params, *[_UNDECLARED] * (len(args) - len(hook.params))]
        body, source, line = interpreter.enter(b"prelude/globals", b"hook", name.encode())
        pushed = [interpreter.push(a, p, p.name.encode(), call) for a, p in zip(args, params, strict=False)]
        stack = [snapshots.of(arg, param.name) for arg, param in zip(args, params, strict=False)]
        stack.insert(0, snapshots.function(name) if source else snapshots.of(body, name))
        if keep_below is not None:
            stack.insert(0, stack[keep_below + 1])
        defined_at = self._lua.place_of(source, line) if source else None
        deadline_us = sim.now_us + timeout_s * SECOND if timeout_s else None
        kill_us = self._lua.kill_time(thread)
        process = self.script.process
        sim.record(
            CallStarted(
                *(call, self.script.declaration.kind, name, process.host, thread.name, process.user.name),
                *(self.id, tuple(stack), defined_at, site.job, site.job_step, site.task),
                *(site.resource or self.script.resource, site.payload, deadline_us or kill_us, site.locked),
                *(thread.command, site.built_in),
            )
        )
        outer_call, thread.call = thread.call, call
        try:
            ending = self._run(Task(name, call, deadline_us), body, pushed)
        except Killed:
            if kill_us is not None and sim.now_us >= kill_us:
                place = self._lua.killed_at.pop(thread, None)
                sim.record(CallEnded(call, "timeout", -1, place=place, overrun="killed"))
            else:
                sim.record(CallEnded(call, "killed", -1))
            raise
        finally:
            thread.call = outer_call
        ending = ending._replace(place=ending.place or defined_at)
        return Call(
            self,
            call,
            hook,
            name,
            list(zip(args, pushed, strict=True)),
            ending,
            results,
            deadline_us,
            keep_below,
        )

    def _run(self, task: Task, body: object, args: Sequence[object], *base_us: int) -> Ending:
        gateway, lua = self.gateway, self._lua
        meter = Meter(self._sim, lua.patience[self.script.path, task.name], task.deadline_us, gateway.hang)
        activity = gateway.activity = Activity(gateway, task.name, task.call, meter)
        activities = lua.activities.setdefault(thread := self._sim.current, [])
        activities.append(activity)
        try:
            lines, source, line, ok, *values = self._interpreter.enter(
                b"prelude/core", b"run", meter.budget, task.call, body, *args
            )
            escape, gateway.escape = gateway.escape, None
            if escape and not isinstance(escape, LimitReached | ScriptExit):
                raise escape
            meter.count(lines)
            meter.finish(*base_us)
        except BaseException:
            self.alive = False
            raise
        finally:
            gateway.activity = None
            activities.pop()
            if not activities:
                del lua.activities[thread]
            self._free.notify()
            if self.closing and not self.alive:
                self.close(killed=True)
        place = lua.place_of(source, line) if source and line else None
        if escape or not (ok or activity.forced is not None):
            ending = self._failure(activity, escape, values[0] if values else None, place)
        else:
            ending = Ending(values if activity.forced is None else activity.forced, place)
        if meter.timed_out:
            return ending._replace(timeout=Timeout(activity.timed_out_at, meter.cut_short, meter.line_limit))
        return ending

    def _failure(
        self, activity: Activity, escape: BaseException | None, error: object, place: Place | None
    ) -> Ending:
        error = to_bytes(str(escape)) if escape else error
        code = (
            OUT_OF_MEMORY
            if isinstance(escape, OutOfMemory) or error == b"not enough memory"
            else RUNTIME_ERROR
        )
        data = LuaValue(error, self._interpreter).data
        place = next((frame.place for frame in activity.frames if frame.place), place)
        failure = LuaFailure(code_text(code) if data is None else c_text(data), place, activity.frames)
        exit_status = escape.status if isinstance(escape, ScriptExit) else None
        if escape:
            failure = replace(failure, kind="limit" if exit_status is None else "exit")
        self.alive = exit_status is None
        return Ending([error], place, code, failure, exit_status)

    def close(self, killed: bool = False) -> None:
        """Run the finalizers, unless the process was killed. A state in mid-call closes when that ends."""
        gateway, enter = self.gateway, self._interpreter.enter
        self.closing = gateway.activity is not None
        if self.closing or self.id not in self._lua.states:
            return
        try:
            if self.alive and not killed and self._sim.in_thread and not self._sim.current.killed:
                if gateway.has_finalizers:
                    self._run(Task("__gc"), enter(b"prelude/collector", b"finalizer"), (), 0)
                for closer in gateway.closers:
                    closer()
        finally:
            was_alive, self.alive = self.alive, False
            if self._lua.release(self):
                if (runtime := self._interpreter.close()) and was_alive:
                    self._lua.idle_runtimes.append(runtime)
                gateway.drop_machine()
                self._sim.record(StateClosed(self.id))
