"""The one door through which a state's prelude reaches Python."""

import re
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from msgspec import Struct, field

from workbench.host.process import Process
from workbench.lua import machine
from workbench.lua.compiler import binding, compile_prelude, compile_script
from workbench.lua.interpreter import Interpreter
from workbench.lua.meter import Meter
from workbench.lua.port import BadArgument, BareError, LimitReached, ScriptError, ScriptExit
from workbench.lua.services import Services
from workbench.lua.snapshots import Snapshots
from workbench.lua.values import c_text, to_bytes
from workbench.trace.events import Frame, Observed, Place

if TYPE_CHECKING:
    from workbench.lua.script import Script

PauseKind = Literal["line", "error", "hang", "ended"]
_STACK_IS_FULL = re.compile("stack overflow|error in error handling|could not reserve memory")
# What a watch may ask for without leaving a mark.
_HARMLESS = frozenset(
    {b"proxy.get", b"os.time", b"os.clock", b"os.date", b"os.fields", b"os.timegm", b"os.getenv"}
)
# To ask these again and again is work, and no way of waiting for something.
_STEADY = frozenset(
    b"log slurm.call proxy.get proxy.set os.getenv os.date os.fields os.timegm package.unescape "
    b"io.write io.flush io.seek io.close".split()
)
_READS = frozenset({b"io.read", b"io.read_line", b"io.read_numeral"})  # These poll only at the end of a file.


class OutOfMemory(LimitReached):
    pass


class Activity(Struct, eq=False):
    """A call, a top level or the finalizers, while it runs."""

    gateway: "Gateway"
    name: str
    call: int | None
    meter: Meter
    pause: PauseKind = "line"
    message: str = ""  # Of the error or hang at which it is paused.
    frames: tuple[Frame, ...] = ()  # Of its last error.
    observed: set[object] = field(default_factory=set)
    logged: int = 0  # Bytes.
    timed_out_at: Place | None = None  # Where it first did.
    forced: list[object] | None = None  # Results that take the place of its own.


class Gateway:
    """Also the `Port` of its state."""

    def __init__(self, script: "Script", state: int) -> None:
        lua = self.lua = script.lua
        self.sim, self.machines, self.version = lua.sim, lua.machines, lua.version
        self.shell = lua.shell
        self.script = script
        self.state = state
        self.activity: Activity | None = None
        self.aside: Literal["", "looking", "acting"] = ""  # The user's own text runs, and is not counted.
        self.escape: BaseException | None = None  # It waits here while Lua unwinds.
        self.has_finalizers = False
        self.closers: list[Callable[[], object]] = []
        self._machine: Mapping[str, Callable[..., object]] | None = None
        self.interpreter = Interpreter(lua.take_runtime(), self._dispatch, state)
        self.snapshots = Snapshots(self.interpreter, lua.place_of, lua.shared_values)
        self.services = Services(weakref.proxy(self))  # No cycle: a closed state is freed at once.

    @property
    def process(self) -> Process:
        return self.script.process

    def place(self) -> Place | None:
        source, line = self.interpreter.enter(b"prelude/place", b"find")
        return self.lua.place_of(source, line) if source else None

    def on_close(self, action: Callable[[], object]) -> None:
        self.closers.append(action)

    def drop_machine(self) -> None:
        """Once the state is closed. Those objects refer back to this one."""
        self._machine, self.closers = None, []

    def hang(self, why: str, line_limit: bool = False) -> NoReturn:
        activity = self.activity
        assert activity
        if self.lua.kill_time(self.sim.current) is None:
            self.sim.record(
                Observed("hang", activity.name, self.state, activity.call, self.place(), why, line_limit)
            )
            self._pause(activity, "hang", why)
        while True:
            self.sim.suspend("a script that never returns")

    def _pause(self, activity: Activity, kind: PauseKind, message: str) -> None:
        activity.pause, activity.message = kind, message
        self.sim.tick()
        activity.pause, activity.message = "line", ""

    def _dispatch(self, name: bytes, lines: int, *arguments: Any) -> tuple[object, ...]:
        """Gives the new budget of lines, any trouble, and the results. No exception may pass into Lua."""
        if name == b"import":
            return self._import(lines, arguments[0])
        activity = None if self.aside else self.activity
        if self.escape and not self.aside:
            return None, b"abort"
        before = self.escape
        try:
            if activity:
                activity.meter.count(lines)
            answer = self._answer(activity, name, arguments)
        except BaseException as escape:
            self.escape = escape
            if activity and isinstance(escape, LimitReached | ScriptExit):
                self._fail_for_good(activity, escape)
        if self.escape is not before:
            return None, b"abort"
        return activity and activity.meter.budget, *answer

    def _import(self, lines: int, module: bytes) -> tuple[object, ...]:
        """Also while Lua unwinds, and never with an effect: a debugger may be the first to need a module."""
        if self.activity and not self.aside:
            self.activity.meter.count(lines)
        return None, None, compile_prelude(self.version, module)

    def _fail_for_good(self, activity: Activity, escape: BaseException) -> None:
        try:
            activity.frames = self.snapshots.frames(activity.name)
            self._pause(activity, "error", str(escape))
        except BaseException as later:
            self.escape = later

    def _answer(
        self, activity: Activity | None, name: bytes, arguments: tuple[Any, ...]
    ) -> tuple[object, ...]:
        try:
            if own := _OWN.get(name):
                result = own(self, *arguments)
            elif self.aside == "looking" and name not in _HARMLESS:
                raise ScriptError("this would change the run")
            elif activity:
                activity.meter.before_contact()
                began_us = self.sim.now_us
                result = self._serve(name, arguments)
                polled = not result if name in _READS else name not in _STEADY
                activity.meter.after_contact(polled, waited=self.sim.now_us > began_us)
            else:
                result = self._serve(name, arguments)
        except (binding(self.version).LuaError, MemoryError) as error:
            # A callback has turned to Lua in its turn, and found the stack of a runaway recursion full.
            if not _STACK_IS_FULL.search(str(error)):
                raise
            return b"fail", b"C stack overflow" if "C stack" in str(error) else b"stack overflow"
        except BareError as error:
            return b"bare", to_bytes(str(error))
        except ScriptError as error:
            return b"fail", to_bytes(str(error))
        except BadArgument as error:
            function = arguments[0] if name == b"slurm.call" else b"?"
            return b"bad_argument", error.position, function, to_bytes(error.why)
        if isinstance(result, tuple):
            return None, *map(self.interpreter.push, result)
        return None, self.interpreter.push(result)

    def _serve(self, name: bytes, arguments: tuple[Any, ...]) -> object:
        if service := self.services.find(name):
            return service(*arguments)
        if self._machine is None:
            self._machine = machine.callbacks(self)
        return self._machine[name.decode()](*arguments)

    def _at_line(self, source: bytes, line: int) -> bool:
        assert self.activity
        if self.sim.step >= self.sim.alarm_step or self.lua.breaks_at(source, line):
            self.sim.on_alarm()
        timed_out = self.activity.meter.at_line()
        if timed_out and not self.activity.timed_out_at:
            self.activity.timed_out_at = self.place()
        return timed_out

    def _failed(self, message: bytes | None) -> None:
        if activity := self.activity:
            activity.frames = self.snapshots.frames(activity.name)
            self._pause(activity, "error", c_text(message or b"(the error is no string)"))

    def _observe(self, what: bytes, name: bytes, detail: bytes | int | None) -> None:
        activity = self.activity
        if activity is None:
            return
        if what in (b"field-absent", b"write-dropped") and isinstance(detail, bytes):
            if self.interpreter.is_declared(detail, name, writable=what == b"write-dropped"):
                return
            detail = None
        place = self.place()
        # A top level runs alike in every fresh state, so its evidence is given once in a run.
        observed = activity.observed if activity.call else self.lua.observed_at_top_level
        if (what, name, place) not in observed:
            observed.add((what, name, place))
            text = c_text(detail) if isinstance(detail, bytes) else str(detail or "")
            kind: Any = what.decode()
            self.sim.record(Observed(kind, c_text(name), self.state, activity.call, place, text))

    def _compile(self, source: bytes, chunk_name: bytes) -> tuple[bytes | None, bytes]:
        code, problem = compile_script(self.version, source, chunk_name)
        self.lua.note_chunk(chunk_name, code)
        return code or None, problem

    def _out_of_memory(self) -> NoReturn:
        raise OutOfMemory(
            f"not enough memory: the workbench allows a Lua state {self.lua.limits.memory_mb} MiB "
            "(machine.limits.memory_mb in the scenario)"
        )

    def _note_finalizers(self) -> None:
        self.has_finalizers = True


# These are the prelude's own affairs, and no contact of the script with its machine.
_OWN: Mapping[bytes, Callable[..., object]] = {
    b"line": Gateway._at_line,
    b"failed": Gateway._failed,
    b"observe": Gateway._observe,
    b"compile": Gateway._compile,
    b"memory": Gateway._out_of_memory,
    b"finalizers": Gateway._note_finalizers,
    b"userdata": lambda _: object(),
    b"math": lambda _, name, *numbers: Services.math(name, *numbers),
    b"slurm.get": lambda gateway, name: gateway.services.slurm_entry(name),
    b"slurm.names": lambda gateway: gateway.services.slurm_names(),
}
