"""The entry point for running a command line on a simulated host."""

from typing import Literal

from workbench.host.machines import Machines
from workbench.host.process import KILLED_STATUS, CommandResult, Process, Program
from workbench.host.shell.context import FileLocks, OutputBuffer, RunningCommand, ShellContext
from workbench.host.shell.interpreter import ShellInterpreter
from workbench.host.shell.real.real_shells import RealShells
from workbench.host.stub_suggestions import report_not_modelled
from workbench.host.stubs import StubTable
from workbench.project.scenario.machine import Stubs
from workbench.sim import MILLISECOND
from workbench.trace.events import CommandEnded, CommandStarted, Place
from workbench.util.text import escape_invalid_utf8

_FORK_US = MILLISECOND
_BACKGROUND_OUTPUT = (
    "A background command still has the pipe of `io.popen` open. On a real host, a read waits for that "
    "command and gets its output. The simulation does neither."
)
_BACKGROUND_OUTPUT_FIX = "Redirect the output of the background command, or end the line with `wait`."


class Shell:
    """Runs command lines on the hosts of one run, and holds the state that those commands share."""

    def __init__(self, machines: Machines, stubs: Stubs) -> None:
        self.machines = machines
        self.stubs = StubTable(stubs)
        self.programs: dict[str, Program] = {}  # Slurm's commands, by name.
        self.real_shells = RealShells()
        self._locks = FileLocks(machines.sim)
        self._interpreter = ShellInterpreter(self.real_shells)

    def run(
        self,
        process: Process,
        line: str,
        stdin: bytes = b"",
        origin: Literal["scenario", "console", "script"] = "script",
        place: Place | None = None,
        umask: int = 0o022,
        reads_output: bool = False,
    ) -> CommandResult:
        """Run a line as `sh -c` would, in simulated time. Raises HostLimitExceeded."""
        machines, sim = self.machines, self.machines.sim
        thread, started_us = sim.current, sim.now_us
        command = RunningCommand(sim.next_id("command"), place)
        user, shown = process.user.name, escape_invalid_utf8(line)
        sim.record(CommandStarted(command.id, shown, process.host, user, origin, thread.call, place))
        sim.record_host_operation("command")
        out, err = OutputBuffer(machines.limits.output_mb), OutputBuffer(machines.limits.output_mb)
        context = ShellContext(
            machines=machines,
            stubs=self.stubs,
            programs=self.programs,
            locks=self._locks,
            command=command,
            process=process,
            files=machines.files_for_process(process, place),
            env=machines.environment(process),
            out=out,
            err=err,
            stdin=stdin,
        )
        context.files.umask = umask
        outer_command, thread.command = thread.command, command.id
        status = KILLED_STATUS
        try:
            result = self._interpreter.run_line(context, line)
            if sim.now_us == started_us:
                sim.sleep(sim.latency(_FORK_US), shown)
            status = result
            if reads_output and not all(writer.done for writer in command.background_writers):
                report_not_modelled(sim, _BACKGROUND_OUTPUT, _BACKGROUND_OUTPUT_FIX, place)
        finally:
            thread.command = outer_command
            stdout, stderr = escape_invalid_utf8(out.data), escape_invalid_utf8(err.data)
            sim.record(
                CommandEnded(command.id, status, stdout, stderr, command.answered_by, command.not_recorded)
            )
        return CommandResult(status, bytes(out.data), bytes(err.data))
