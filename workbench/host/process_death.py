"""The end of a Slurm process that was caused by a script running inside it."""

from typing import Literal

from workbench.host.process import Process
from workbench.sim import ThreadKilled
from workbench.trace.events import Cause, DaemonChanged, LuaFailure


class ProcessDied(ThreadKilled):
    """Unwinds a thread whose script called `os.exit` or made Lua panic.

    The code that started the process catches this, calls `record`, and applies the consequences.
    """

    def __init__(
        self, process: Process, failure: LuaFailure, cause: Cause, exit_code: int = 0, signal: int = 0
    ) -> None:
        self.process = process
        self.failure = failure
        self.cause = cause
        self.exit_code = exit_code
        self.signal = signal

    @property
    def wait_status(self) -> int:
        return self.signal or self.exit_code << 8

    def record(
        self, name: str, consequence: str, state: Literal["stopped", "crashed", "refused"] = "crashed"
    ) -> None:
        """Record the end of the process. `consequence` says in a sentence what it means for the cluster."""
        event = DaemonChanged(self.process.host, name, state, self.cause, self.failure, consequence)
        self.process.log.sim.record(event)

    def record_helper_exit(self, name: str, consequence: str) -> None:
        """Record the end of a command or child process, for which `os.exit` is not a crash."""
        self.record(name, consequence, "stopped" if self.failure.kind == "exit" else "crashed")
