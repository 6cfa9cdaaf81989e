"""One run of a command: its caller, its words and its output."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import Literal, NoReturn, TypeVar

from msgspec.structs import replace

from workbench.cluster.cluster import Cluster
from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.host.process import LOG_LEVELS, CommandResult, Log, Process
from workbench.project.settings import PROJECT_ROOT
from workbench.trace.events import ProblemFound
from workbench.util.problems import Problem, RuleId

T = TypeVar("T")


class CommandExit(Exception):
    """Raised to end the command with an exit status."""

    def __init__(self, status: int) -> None:
        self.status = status


class CommandInvocation:
    """One run of a command: who runs it, with which arguments, and what it has printed so far."""

    def __init__(self, cluster: Cluster, name: str, caller: Process, words: list[str], stdin: bytes) -> None:
        self.cluster = cluster
        self.controller = cluster.controller
        self.name = name
        self.args = words
        self.stdin = stdin
        self.user = caller.user
        self.status = 0  # For commands that go on after an error.
        self._out: list[str] = []
        self._err: list[str] = []
        log = Log(cluster.sim, caller.host, name, prefix=f"{name}: ", sink=self._err.append)
        self.process = replace(caller, log=log, stdout=self._out.append, stderr=self._err.append)

    def run(self, main: Callable[[CommandInvocation], None]) -> CommandResult:
        try:
            main(self)
        except CommandExit as end:
            self.status = end.status
        out, err = ("".join(parts).encode(errors="replace") for parts in (self._out, self._err))
        return CommandResult(self.status & 0xFF, out, err)

    @property
    def log(self) -> Log:
        return self.process.log

    @property
    def environment(self) -> dict[str, str]:
        return self.cluster.machines.environment(self.process)

    @property
    def by_operator(self) -> bool:
        """Whether the caller may see and change the jobs of other users."""
        return self.controller.is_operator(self.user)

    def may_access(self, job: Job) -> bool:
        return job.user.uid == self.user.uid or self.by_operator

    def set_verbosity(self, verbose: int, quiet: bool) -> None:
        level = LOG_LEVELS[min(LOG_LEVELS.index("info") + verbose - quiet, len(LOG_LEVELS) - 1)]
        self.process = replace(self.process, log=replace(self.log, level=level))

    def print(self, *lines: str) -> None:
        self._out += (f"{line}\n" for line in lines)

    def forward_output(self, completed: CommandResult) -> None:
        """Pass on what another program gave."""
        self._out.append(completed.stdout.decode(errors="replace"))
        self._err.append(completed.stderr.decode(errors="replace"))
        self.status = completed.status

    def print_error(self, *lines: str, status: int = 1) -> None:
        """Bare lines on standard error. The command goes on, and will exit with `status`."""
        self._err += (f"{line}\n" for line in lines)
        self.status = status

    def abort(self, *lines: str, status: int = 1) -> NoReturn:
        self.print_error(*lines)
        raise CommandExit(status)

    def fail(self, *lines: str, status: int = 1) -> NoReturn:
        """As `abort`, with `NAME: error: ` before each line."""
        for line in lines:
            self.log.error(line)
        raise CommandExit(status)

    def fatal(self, text: str) -> NoReturn:
        self.log.fatal(text)
        raise CommandExit(1)

    def rpc(
        self, handler: Callable[[], T], failure: str, lock: Literal["write", "read", "none"] = "read"
    ) -> T:
        """Run `handler` in slurmctld. If the request is refused, print `failure` with the reason and exit."""
        try:
            return self.controller.rpc(handler, lock)
        except SlurmError as refusal:
            self.abort(f"{failure}: {refusal}")

    def log_plugin_messages(self, messages: list[str], level: str) -> None:
        """Show the user what a job_submit plugin wrote with `slurm.log_user`."""
        for line in filter(None, "\n".join(messages).split("\n")):
            self.log.write(level, line)

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.process.cwd, name))

    def read_file(self, name: str) -> bytes | None:
        try:
            return self.cluster.machines.files(self.process.host).read(self.path(name))
        except OSError:
            return None

    def report_problem(self, problem: Problem) -> None:
        """Tell the workbench's user, and not the command's: its output stays Slurm's."""
        file = problem.file and problem.file.removeprefix(f"{PROJECT_ROOT}/")
        self.cluster.sim.record(ProblemFound(replace(problem, file=file, call=self.cluster.sim.current.call)))

    def not_modelled(
        self,
        what: str,
        instead: str = "it has no effect here",
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        message = f"`{self.name} {what[:80]}` is not simulated: {instead}."
        self.report_problem(Problem(RuleId.NOT_MODELLED, message, file, line, severity="note"))

    def fail_not_modelled(self, what: str) -> NoReturn:
        """Real Slurm has it, but no answer of ours would be true."""
        self.not_modelled(what, "the command fails here")
        self.fail(f"the workbench does not simulate `{what}`")
