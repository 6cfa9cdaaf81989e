"""The shared view of a Lua state, and of the code that is running in it."""

from typing import Literal

from msgspec import Struct, field

from workbench.lua.runtime.interpreter import LuaInterpreter
from workbench.lua.runtime.line_budget import LineBudget
from workbench.lua.runtime.snapshots import SnapshotBuilder
from workbench.lua.runtime.source_map import SourceMap
from workbench.trace.events import Frame, Place

PauseKind = Literal["line", "error", "hang", "ended"]
DebuggerMode = Literal["read-only", "read-write"]


def state_address(state_id: int) -> int:
    """Return the address by which Slurm's log lines identify a Lua state."""
    return 0x55D0_0000_0008 + state_id * 0x1000


class Activity(Struct, eq=False):
    """A hook call, a script's top level or its finalizers, while that code runs."""

    state: "StateHandle"
    name: str
    call: int | None
    budget: LineBudget
    pause: PauseKind = "line"
    message: str = ""  # If it is paused at an error or a hang, this describes it.
    frames: tuple[Frame, ...] = ()  # The call stack of its last error.
    observed: set[object] = field(default_factory=set)
    logged_bytes: int = 0
    timed_out_at: Place | None = None  # The line at which it first timed out.
    forced_results: list[object] | None = None  # Results that the debugger substitutes for the real ones.


class StateHandle(Struct, eq=False):
    """The part of a Lua state that the debugger, coverage and the `slurm` table can see."""

    id: int
    interpreter: LuaInterpreter
    snapshots: SnapshotBuilder
    source_map: SourceMap
    activity: Activity | None = None
    # This is set while the state runs code that Slurm would not run, such as a watch expression or a stub.
    # Those lines are not counted.
    debugger_mode: DebuggerMode | None = None
    # An exception from a callback cannot pass through Lua, so it waits here while Lua unwinds.
    pending_exception: BaseException | None = None

    def place(self) -> Place | None:
        """Return the innermost running line that is in a file."""
        chunk_name, line = self.interpreter.invoke(b"prelude/current_line", b"find")
        return self.source_map.place_of(chunk_name, line) if chunk_name else None
