"""What a debugger asks of a paused run: where a thread is, its variables, and the user's own Lua text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from workbench.lua.gateway import Activity, Gateway, PauseKind
from workbench.lua.host import LuaHost
from workbench.lua.port import LimitReached, ScriptExit
from workbench.lua.snapshots import variables
from workbench.lua.values import LuaValue, to_bytes
from workbench.sim import Thread
from workbench.trace.events import CallEnded, Frame, Place

_FRAMES = 200
_PREVIEW_DEPTH = 2


class Pause(NamedTuple):
    """Why a thread is at a step."""

    kind: PauseKind
    call: int | None  # None at a top level.
    name: str = ""  # The hook, "top level" or "__gc".
    message: str = ""  # Of the error or hang.
    timed_out: bool = False
    lines: int = 0  # That it has run, this one included.
    ended: CallEnded | None = None


class Position(NamedTuple):
    """How deep a thread is in its script."""

    activity: Activity
    coroutines: bytes  # The running ones, outermost first.
    depth: int
    tail_called: bool
    function: bytes

    def ends_step(self, start: "Position", motion: Literal["over", "out"]) -> bool:
        """Whether a step that began at `start`, on the same thread, is done here."""
        if self.activity is not start.activity or not self.coroutines.startswith(start.coroutines):
            return True  # Its call has ended, or its coroutine has yielded or ended.
        if self.coroutines != start.coroutines:
            return False
        if self.depth == start.depth and motion == "over":
            return not self.tail_called or self.function == start.function
        return self.depth < start.depth


class Variable(NamedTuple):
    name: str
    type: str
    text: str
    table: "Table | None"  # To list what is inside.


class Table(NamedTuple):
    """It keeps its Lua table alive, so drop it when the run goes on."""

    gateway: Gateway
    value: object

    def page(self, first: int = 0, limit: int = 200) -> tuple[list[Variable], int]:
        """Some entries, and how many there are in all. A proxy lists what `pairs` cannot."""
        snapshots = self.gateway.snapshots
        entries, total = snapshots.entries(self.value, first, limit)
        return [_variable(self.gateway, snapshots.key_name(key), item) for key, item in entries], total


class Evaluation(NamedTuple):
    values: list[Variable]
    error: str = ""
    truthy: bool = False  # Of the first value.


class Inspector:
    """Only `execute`, `force_result` and `slow_call` change the run."""

    def __init__(self, lua: LuaHost) -> None:
        self._lua = lua

    def _activity(self, thread: Thread) -> Activity | None:
        activities = self._lua.activities.get(thread)
        return activities[-1] if activities else None

    def pause(self, thread: Thread) -> Pause | None:
        if ended := self._lua.ended.get(thread):
            return Pause("ended", ended.call, timed_out=ended.outcome == "timeout", ended=ended)
        if it := self._activity(thread):
            timed_out = it.meter.timed_out and it.message.endswith("timed out")
            return Pause(it.pause, it.call, it.name, it.message, timed_out, it.meter.lines)
        return None

    def place(self, thread: Thread) -> Place | None:
        return self._lua.place(thread)

    def position(self, thread: Thread) -> Position | None:
        activity = self._activity(thread)
        found = activity and activity.gateway.interpreter.enter(b"prelude/stack", b"position")
        return Position(activity, *found) if activity and found else None

    def state_of(self, thread: Thread) -> int | None:
        activity = self._activity(thread)
        return activity.gateway.state if activity else None

    def frames(self, thread: Thread, with_locals: bool = False) -> tuple[Frame, ...]:
        """Innermost first, through all running coroutines. Other methods take an index into these."""
        activity = self._activity(thread)
        return activity.gateway.snapshots.frames(activity.name, with_locals, _FRAMES) if activity else ()

    def variables(self, thread: Thread, frame: int, scope: Literal["locals", "upvalues"]) -> list[Variable]:
        activity = self._activity(thread)
        frames = activity.gateway.snapshots.raw_frames(frame + 1) if activity else []
        if not activity or not 0 <= frame < len(frames):
            return []
        visible = dict(variables(frames[frame][scope.encode()]))
        return [_variable(activity.gateway, name, value) for name, value in visible.items() if name != "_ENV"]

    def globals(self, state: int) -> Table | None:
        """Those that the script made or replaced, in any open state."""
        if state not in self._lua.states:
            return None
        gateway = self._lua.states[state].gateway
        return Table(gateway, gateway.interpreter.enter(b"prelude/inspect", b"globals"))

    def look(self, state: int, expression: str, frame: int = 0) -> Evaluation | None:
        """Evaluate with no effect at all, in a frame if the state is in a call.

        None if that would call a function which may have one: then `execute` it in a throw-away fork.
        """
        gateway = self._lua.states[state].gateway
        recorded = len(self._lua.sim.events)
        try:
            return _evaluation(gateway, *_evaluate(gateway, "looking", expression, frame, pure=True))
        finally:
            del self._lua.sim.events[recorded:]  # Reading a proxy may log.

    def execute(self, state: int, source: str, frame: int = 0, may_wait: bool = True) -> Evaluation:
        """Run statements or an expression for real. Its lines are no steps, and an endless loop is cut off.

        It can reach commands and files only with `may_wait`, and from the thread that the state runs on.
        """
        gateway = self._lua.states[state].gateway
        is_current = gateway.activity is not None and gateway.activity is self._activity(
            self._lua.sim.current
        )
        aside: Any = "acting" if may_wait and is_current else "looking"
        return _evaluation(gateway, *_evaluate(gateway, aside, source, frame, statements=True)) or Evaluation(
            []
        )

    def force_result(self, call: int, results: str) -> str:
        """When the call ends, or raises, it gives these values instead. Returns a complaint, or ""."""
        activity = self._running(call)
        if activity is None:
            return f"Call {call} is not running."
        status, values = _evaluate(activity.gateway, "looking", results.strip() or "(function() end)()", 0)
        if status != b"ok":
            return _error_text(activity.gateway, values[0])
        activity.forced = values
        return ""

    def slow_call(self, call: int, extra_us: int) -> str:
        """The call computes for so much longer, and then reads its deadline. Returns a complaint, or ""."""
        activity = self._running(call)
        if activity is None:
            return f"Call {call} is not running."
        activity.meter.extra_us += extra_us
        return ""

    def _running(self, call: int) -> Activity | None:
        running = (activity for activities in self._lua.activities.values() for activity in activities)
        return next((activity for activity in running if activity.call == call), None)


@contextmanager
def _aside(gateway: Gateway, kind: Literal["looking", "acting"]) -> Iterator[None]:
    before, gateway.aside = gateway.aside, kind
    try:
        yield
    finally:
        gateway.aside = before


def _evaluate(
    gateway: Gateway,
    aside: Literal["looking", "acting"],
    source: str,
    frame: int,
    statements: bool = False,
    pure: bool = False,
) -> tuple[bytes, list[object]]:
    enter, unwinding = gateway.interpreter.enter, gateway.escape
    with _aside(gateway, aside):
        status, values, count = enter(b"prelude/evaluate", b"run", to_bytes(source), frame, statements, pure)
    if (escape := gateway.escape) is not unwinding:
        if not isinstance(escape, LimitReached | ScriptExit):
            assert escape
            raise escape
        gateway.escape = unwinding
        enter(b"prelude/core", b"recover")
        return b"error", [to_bytes(str(escape))]
    return status, [values[index + 1] for index in range(count)] if status == b"ok" else [values]


def _evaluation(gateway: Gateway, status: bytes, values: list[object]) -> Evaluation | None:
    if status == b"impure":
        return None
    if status == b"error":
        return Evaluation([], _error_text(gateway, values[0]))
    truthy = bool(values) and LuaValue(values[0], gateway.interpreter).truthy
    return Evaluation([_variable(gateway, "", value) for value in values], truthy=truthy)


def _error_text(gateway: Gateway, error: object) -> str:
    text = LuaValue(error, gateway.interpreter).text or gateway.snapshots.of(error).text
    return text.removeprefix("input:1: ")


def _variable(gateway: Gateway, name: str, value: object) -> Variable:
    shown = gateway.snapshots.of(value, depth=_PREVIEW_DEPTH)
    has_entries = shown.type == "table" and shown.text != "{}"
    return Variable(name, shown.type, shown.text, Table(gateway, value) if has_entries else None)
