"""What a debugger asks of a paused run: where a thread is, its variables, and the user's own Lua text."""

from typing import Literal, NamedTuple

from workbench.host.text import encode
from workbench.lua.runtime.errors import ScriptExit, ScriptLimitExceeded
from workbench.lua.runtime.snapshots import variables
from workbench.lua.runtime.state_handle import Activity, DebuggerMode, PauseKind, StateHandle
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import SimThread
from workbench.trace.events import CallEnded, Frame, Place

_MAX_FRAMES = 200
_PREVIEW_DEPTH = 2


class PauseInfo(NamedTuple):
    """Why a thread is at a step."""

    kind: PauseKind
    call: int | None  # None at a top level.
    name: str = ""  # The hook, "top level" or "__gc".
    message: str = ""  # Of the error or hang.
    timed_out: bool = False
    lines: int = 0  # That it has run, this one included.
    ended: CallEnded | None = None


class StackPosition(NamedTuple):
    """How deep a thread is in its script."""

    activity: Activity
    coroutines: bytes  # The running ones, outermost first.
    depth: int
    tail_called: bool
    function: bytes

    def ends_step(self, start: "StackPosition", motion: Literal["over", "out"]) -> bool:
        """Whether a step that began at `start`, on the same thread, is done here."""
        if self.activity is not start.activity or not self.coroutines.startswith(start.coroutines):
            return True  # Its call has ended, or its coroutine has yielded or ended.
        if self.coroutines != start.coroutines:
            return False
        if self.depth == start.depth and motion == "over":
            return not self.tail_called or self.function == start.function
        return self.depth < start.depth


class LuaVariable(NamedTuple):
    """A named Lua value as the debugger shows it."""

    name: str
    type: str
    text: str
    table: "TableHandle | None"  # To list what is inside.


class TableHandle(NamedTuple):
    """It keeps its Lua table alive, so drop it when the run goes on."""

    handle: StateHandle
    value: object

    def page(self, first: int = 0, limit: int = 200) -> tuple[list[LuaVariable], int]:
        """Some entries, and how many there are in all. A proxy lists what `pairs` cannot."""
        snapshots = self.handle.snapshots
        entries, total = snapshots.entries(self.value, first, limit)
        return [_variable(self.handle, snapshots.key_name(key), item) for key, item in entries], total


class LuaEvaluation(NamedTuple):
    """The values or the error that the user's own Lua code gave."""

    values: list[LuaVariable]
    error: str = ""
    truthy: bool = False  # Of the first value.


class LuaInspector:
    """The debugger's access to Lua. Only `execute`, `force_result` and `slow_call` change the run."""

    def __init__(self, lua: LuaEnvironment) -> None:
        self._lua = lua

    def pause(self, thread: SimThread) -> PauseInfo | None:
        if ended := self._lua.just_ended.get(thread):
            return PauseInfo("ended", ended.call, timed_out=ended.outcome == "timeout", ended=ended)
        if activity := self._lua.activity(thread):
            return PauseInfo(
                kind=activity.pause,
                call=activity.call,
                name=activity.name,
                message=activity.message,
                timed_out=activity.budget.timed_out and activity.message.endswith("timed out"),
                lines=activity.budget.lines,
            )
        return None

    def place(self, thread: SimThread) -> Place | None:
        return self._lua.place(thread)

    def position(self, thread: SimThread) -> StackPosition | None:
        activity = self._lua.activity(thread)
        found = activity and activity.state.interpreter.invoke(b"prelude/stack", b"position")
        return StackPosition(activity, *found) if activity and found else None

    def state_of(self, thread: SimThread) -> int | None:
        activity = self._lua.activity(thread)
        return activity.state.id if activity else None

    def frames(self, thread: SimThread, with_locals: bool = False) -> tuple[Frame, ...]:
        """Innermost first, through all running coroutines. Other methods take an index into these."""
        activity = self._lua.activity(thread)
        return activity.state.snapshots.frames(activity.name, with_locals, _MAX_FRAMES) if activity else ()

    def variables(
        self, thread: SimThread, frame: int, scope: Literal["locals", "upvalues"]
    ) -> list[LuaVariable]:
        activity = self._lua.activity(thread)
        frames = activity.state.snapshots.raw_frames(frame + 1) if activity else []
        if not activity or not 0 <= frame < len(frames):
            return []
        visible = dict(variables(frames[frame][scope.encode()]))
        return [_variable(activity.state, name, value) for name, value in visible.items() if name != "_ENV"]

    def globals(self, state: int) -> TableHandle | None:
        """Those that the script made or replaced, in any open state."""
        if state not in self._lua.states:
            return None
        handle = self._lua.states[state]
        return TableHandle(handle, handle.interpreter.invoke(b"prelude/inspect", b"globals"))

    def evaluate_pure(self, state: int, expression: str, frame: int = 0) -> LuaEvaluation | None:
        """Evaluate with no effect at all, in a frame if the state is in a call.

        None if that would call a function which may have one: then `execute` it in a throw-away fork.
        """
        handle = self._lua.states[state]
        recorded = len(self._lua.sim.events)
        try:
            return _evaluation(handle, *_evaluate(handle, "read-only", expression, frame, pure=True))
        finally:
            del self._lua.sim.events[recorded:]  # Reading a proxy may log.

    def execute(self, state: int, source: str, frame: int = 0, may_wait: bool = True) -> LuaEvaluation:
        """Run statements or an expression for real. Its lines are no steps, and an endless loop is cut off.

        It can reach commands and files only with `may_wait`, and from the thread that the state runs on.
        """
        handle = self._lua.states[state]
        is_current = handle.activity and handle.activity is self._lua.activity(self._lua.sim.current)
        mode: DebuggerMode = "read-write" if may_wait and is_current else "read-only"
        status, values = _evaluate(handle, mode, source, frame, statements=True)
        return _evaluation(handle, status, values) or LuaEvaluation([])

    def force_result(self, call: int, results: str) -> str:
        """When the call ends, or raises, it gives these values instead. Returns a complaint, or ""."""
        activity = self._running(call)
        if activity is None:
            return f"Call {call} is not running."
        status, values = _evaluate(activity.state, "read-only", results.strip() or "(function() end)()", 0)
        if status != b"ok":
            return _error_text(activity.state, values[0])
        activity.forced_results = values
        return ""

    def slow_call(self, call: int, extra_us: int) -> str:
        """The call computes for so much longer, and then reads its deadline. Returns a complaint, or ""."""
        activity = self._running(call)
        if activity is None:
            return f"Call {call} is not running."
        activity.budget.slowdown_us += extra_us
        return ""

    def _running(self, call: int) -> Activity | None:
        running = (activity for activities in self._lua.activities.values() for activity in activities)
        return next((activity for activity in running if activity.call == call), None)


def _evaluate(
    handle: StateHandle,
    mode: DebuggerMode,
    source: str,
    frame: int,
    statements: bool = False,
    pure: bool = False,
) -> tuple[bytes, list[object]]:
    invoke, earlier_exception = handle.interpreter.invoke, handle.pending_exception
    outer_mode, handle.debugger_mode = handle.debugger_mode, mode
    try:
        status, values, count = invoke(b"prelude/evaluate", b"run", encode(source), frame, statements, pure)
    finally:
        handle.debugger_mode = outer_mode
    if (exception := handle.pending_exception) is not earlier_exception:
        if not isinstance(exception, ScriptLimitExceeded | ScriptExit):
            assert exception
            raise exception
        handle.pending_exception = earlier_exception
        invoke(b"prelude/core", b"clear_abort")
        return b"error", [encode(str(exception))]
    return status, [values[index + 1] for index in range(count)] if status == b"ok" else [values]


def _evaluation(handle: StateHandle, status: bytes, values: list[object]) -> LuaEvaluation | None:
    if status == b"impure":
        return None
    if status == b"error":
        return LuaEvaluation([], _error_text(handle, values[0]))
    truthy = bool(values) and LuaValue(values[0], handle.interpreter).truthy
    return LuaEvaluation([_variable(handle, "", value) for value in values], truthy=truthy)


def _error_text(handle: StateHandle, error: object) -> str:
    text = LuaValue(error, handle.interpreter).text or handle.snapshots.describe(error).text
    return text.removeprefix("input:1: ")


def _variable(handle: StateHandle, name: str, value: object) -> LuaVariable:
    shown = handle.snapshots.describe(value, depth=_PREVIEW_DEPTH)
    has_entries = shown.type == "table" and shown.text != "{}"
    return LuaVariable(name, shown.type, shown.text, TableHandle(handle, value) if has_entries else None)
