"""What Python code that a script calls may ask of its state, and the ways in which it may fail."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, Protocol

from workbench.host.process import Process
from workbench.sim import Sim
from workbench.trace.events import Place
from workbench.trace.model import LuaVersion

if TYPE_CHECKING:
    from workbench.host.command_runner import Shell
    from workbench.host.machines import Machines
    from workbench.lua.host import LuaHost


class ScriptError(Exception):
    """Becomes a Lua error at the script's line, as from `luaL_error`."""


class BareError(ScriptError):
    """The same with no position in front."""


class BadArgument(Exception):
    """Becomes Lua's "bad argument #N to 'NAME' (WHY)" at the script's line."""

    def __init__(self, position: int, why: str) -> None:
        super().__init__(position, why)
        self.position = position
        self.why = why


class LimitReached(Exception):
    """Ends the call as a failure with this message. No `pcall` catches it."""


class ScriptExit(Exception):
    """The script ended its process."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the script called os.exit({status}), which ends the process that runs it")
        self.status = status


class Port(Protocol):
    @property
    def lua(self) -> "LuaHost": ...

    @property
    def sim(self) -> Sim: ...

    @property
    def machines(self) -> "Machines": ...

    @property
    def shell(self) -> "Shell": ...

    @property
    def process(self) -> Process: ...

    @property
    def version(self) -> LuaVersion: ...

    def place(self) -> Place | None:
        """The script's current line."""

    def hang(self, why: str) -> NoReturn:
        """Record that the script waits for ever, and leave its thread waiting."""

    def on_close(self, action: Callable[[], object]) -> None:
        """Run this after the finalizers when the state is closed, unless its process was killed."""
