"""The debugger's access to Lua: the position and variables of a thread, and the evaluation of user input."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from workbench.host.text import encode
from workbench.lua.runtime.errors import ScriptExit, ScriptLimitExceeded
from workbench.lua.runtime.snapshots import named_values
from workbench.lua.runtime.state_handle import Activity, DebuggerMode, PauseKind, StateHandle
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import SimThread
from workbench.trace.events import CallEnded, Frame, Place

_MAX_FRAMES = 200
_PREVIEW_DEPTH = 2


class PauseInfo(NamedTuple):
    """Describes why a thread that runs Lua code is paused."""

    kind: PauseKind
    call: int | None  # This is None outside a hook call, for example at the script's top level.
    name: str = ""  # The name of the hook, or "top level" or "__gc".
    message: str = ""  # The error message, or the reason why the call counts as hung.
    timed_out: bool = False
    lines: int = 0  # The number of lines that the call has run, including the current line.
    ended: CallEnded | None = None


class StackPosition(NamedTuple):
    """A thread's position in the Lua call stack. It decides where Step Over and Step Out stop."""

    activity: Activity
    coroutines: bytes  # Identifies the running coroutines, outermost first.
    depth: int
    tail_called: bool
    function: bytes

    def ends_step(self, start: "StackPosition", motion: Literal["over", "out"]) -> bool:
        """Return whether a step that began at `start`, on the same thread, ends at this position."""
        if self.activity is not start.activity or not self.coroutines.startswith(start.coroutines):
            return True  # The call has ended, or the coroutine has yielded or ended.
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
    table: "TableHandle | None"  # This is set if the value is a table that can be expanded.
    full_text: Callable[[], str]  # `text` is shortened for a large table or a long string.


class TableHandle(NamedTuple):
    """A reference to a Lua table. It keeps the table alive, so discard it when the run resumes."""

    handle: StateHandle
    value: object

    def page(self, first: int = 0, limit: int = 200) -> tuple[list[LuaVariable], int]:
        """Return a range of entries and the total count. This also lists the fields of a proxy."""
        snapshots = self.handle.snapshots
        entries, total = snapshots.entries(self.value, first, limit)
        return [_to_variable(self.handle, snapshots.key_name(key), item) for key, item in entries], total


class LuaEvaluation(NamedTuple):
    """The results or the error message of Lua code that the user entered."""

    values: list[LuaVariable]
    error: str = ""
    truthy: bool = False  # Whether Lua treats the first result as true.


class LuaInspector:
    """The debugger's access to Lua. Only `execute`, `force_result` and `slow_call` change the run."""

    def __init__(self, lua: LuaEnvironment) -> None:
        self._lua = lua

    def pause(self, thread: SimThread) -> PauseInfo | None:
        """Return why a thread is paused, or None if it is not running Lua code."""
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
        position = activity and activity.state.interpreter.invoke(b"prelude/stack", b"position")
        return StackPosition(activity, *position) if activity and position else None

    def state_of(self, thread: SimThread) -> int | None:
        activity = self._lua.activity(thread)
        return activity.state.id if activity else None

    def frames(self, thread: SimThread, with_locals: bool = False) -> tuple[Frame, ...]:
        """Return the call stack, innermost first, across all running coroutines.

        The `frame` argument of the other methods is an index into this list.
        """
        activity = self._lua.activity(thread)
        return activity.state.snapshots.frames(activity.name, with_locals, _MAX_FRAMES) if activity else ()

    def variables(
        self, thread: SimThread, frame: int, scope: Literal["locals", "upvalues"]
    ) -> list[LuaVariable]:
        activity = self._lua.activity(thread)
        frames = activity.state.snapshots.raw_frames(frame + 1) if activity else []
        if not activity or not 0 <= frame < len(frames):
            return []
        visible = dict(named_values(frames[frame][scope.encode()]))
        return [
            _to_variable(activity.state, name, value) for name, value in visible.items() if name != "_ENV"
        ]

    def globals(self, state: int) -> TableHandle | None:
        """Return the globals that the script defined or replaced, or None if the state is closed."""
        if state not in self._lua.states:
            return None
        handle = self._lua.states[state]
        return TableHandle(handle, handle.interpreter.invoke(b"prelude/inspect", b"globals"))

    def evaluate_pure(self, state: int, expression: str, frame: int = 0) -> LuaEvaluation | None:
        """Evaluate an expression without side effects. `frame` applies if the state is running a call.

        Returns None if the expression calls a function that may have a side effect. The caller can then
        `execute` it in a forked copy of the process.
        """
        handle = self._lua.states[state]
        event_count = len(self._lua.sim.events)
        try:
            return _to_evaluation(handle, *_evaluate(handle, "read-only", expression, frame, pure=True))
        finally:
            del self._lua.sim.events[event_count:]  # Reading a proxy can record log events.

    def execute(self, state: int, source: str, frame: int = 0, may_wait: bool = True) -> LuaEvaluation:
        """Run statements or an expression, including their side effects.

        The lines are not counted as steps, and an infinite loop is stopped. The code can use commands and
        files only if `may_wait` is set and the state is running on the current thread.
        """
        handle = self._lua.states[state]
        is_current = handle.activity and handle.activity is self._lua.activity(self._lua.sim.current)
        mode: DebuggerMode = "read-write" if may_wait and is_current else "read-only"
        status, values = _evaluate(handle, mode, source, frame, statements=True)
        return _to_evaluation(handle, status, values) or LuaEvaluation([])

    def force_result(self, call: int, results: str) -> str:
        """Replace the results or the error of a running call. Return an error message, or "" on success."""
        activity = self._find_call(call)
        if activity is None:
            return f"Call {call} is not running."
        status, values = _evaluate(activity.state, "read-only", results.strip() or "(function() end)()", 0)
        if status != b"ok":
            return _error_text(activity.state, values[0])
        activity.forced_results = values
        return ""

    def slow_call(self, call: int, extra_us: int) -> str:
        """Add simulated time to a running call. Return an error message, or "" on success.

        The call checks its deadline as soon as the extra time has passed.
        """
        activity = self._find_call(call)
        if activity is None:
            return f"Call {call} is not running."
        activity.budget.slowdown_us += extra_us
        return ""

    def _find_call(self, call: int) -> Activity | None:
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
    """Return the status from prelude/evaluate.lua, with the results or the error value."""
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


def _to_evaluation(handle: StateHandle, status: bytes, values: list[object]) -> LuaEvaluation | None:
    if status == b"impure":
        return None
    if status == b"error":
        return LuaEvaluation([], _error_text(handle, values[0]))
    truthy = bool(values) and LuaValue(values[0], handle.interpreter).truthy
    return LuaEvaluation([_to_variable(handle, "", value) for value in values], truthy=truthy)


def _error_text(handle: StateHandle, error: object) -> str:
    text = LuaValue(error, handle.interpreter).text or handle.snapshots.describe(error).text
    return text.removeprefix("input:1: ")


def _to_variable(handle: StateHandle, name: str, value: object) -> LuaVariable:
    snapshot = handle.snapshots.describe(value, depth=_PREVIEW_DEPTH)
    table = TableHandle(handle, value) if snapshot.type == "table" and snapshot.text != "{}" else None
    return LuaVariable(name, snapshot.type, snapshot.text, table, partial(handle.snapshots.full_text, value))
