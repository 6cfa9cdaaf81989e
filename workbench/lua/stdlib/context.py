"""The interface through which the libraries access the Lua state that calls them."""

from collections.abc import Callable
from typing import NoReturn, Protocol

from workbench.host.machines import Machines
from workbench.host.process import Process
from workbench.host.shell.runner import Shell
from workbench.sim import Sim
from workbench.trace.events import Place
from workbench.trace.model import LuaVersion


class CallbackContext(Protocol):
    """The simulation, the process and the script on whose behalf a library function runs."""

    sim: Sim
    machines: Machines
    shell: Shell
    process: Process
    version: LuaVersion

    def place(self) -> Place | None:
        """Return the script's current line."""

    def hang(self, reason: str) -> NoReturn:
        """Record that the script waits forever, and leave its thread waiting."""

    def on_close(self, action: Callable[[], object]) -> None:
        """Register an action to run after the state's finalizers. It is skipped if the process is killed."""
