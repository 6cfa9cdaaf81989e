"""The context in which a simulated Slurm command runs: its caller, its arguments and its output."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import Literal, NoReturn, TypeVar

from msgspec.structs import replace

from workbench.cluster.cluster import Cluster
from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.host.process import LOG_LEVELS, CommandResult, Log, Process
from workbench.project.settings import PROJECT_ROOT
from workbench.trace.events import ProblemFound
from workbench.util.problems import Problem, RuleId, Severity

T = TypeVar("T")


class CommandExit(Exception):
    """Raised to end the command with an exit status."""

    def __init__(self, status: int) -> None:
        self.status = status


class CommandInvocation:
    """One run of a command: who runs it, with which arguments, and what it has printed so far."""

    def __init__(self, cluster: Cluster, name: str, caller: Process, args: list[str], stdin: bytes) -> None:
        self.cluster = cluster
        self.controller = cluster.controller
        self.release = cluster.controller.release
        self.name = name
        self.args = args
        self.stdin = stdin
        self.user = caller.user
        self.status = 0  # The exit status. Some commands set it and continue after an error.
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
        """Return whether the caller owns the job or is an operator."""
        return job.user.uid == self.user.uid or self.by_operator

    def set_verbosity(self, verbose: int, quiet: bool) -> None:
        level = LOG_LEVELS[min(LOG_LEVELS.index("info") + verbose - quiet, len(LOG_LEVELS) - 1)]
        self.process = replace(self.process, log=replace(self.log, level=level))

    def print(self, *lines: str) -> None:
        self._out += (f"{line}\n" for line in lines)

    def forward_output(self, result: CommandResult) -> None:
        """Use another program's output and exit status as this command's."""
        self._out.append(result.stdout.decode(errors="replace"))
        self._err.append(result.stderr.decode(errors="replace"))
        self.status = result.status

    def print_error(self, *lines: str, status: int = 1) -> None:
        """Print lines to standard error with no prefix. The command continues, and exits with `status`."""
        self._err += (f"{line}\n" for line in lines)
        self.status = status

    def abort(self, *lines: str, status: int = 1) -> NoReturn:
        """Print lines to standard error with no prefix, and exit."""
        self.print_error(*lines)
        raise CommandExit(status)

    def fail(self, *lines: str, status: int = 1) -> NoReturn:
        """Print lines to standard error with the prefix `NAME: error: `, and exit."""
        for line in lines:
            self.log.error(line)
        raise CommandExit(status)

    def fatal(self, text: str) -> NoReturn:
        self.log.fatal(text)
        raise CommandExit(1)

    def rpc(
        self, handler: Callable[[], T], error_prefix: str, lock: Literal["write", "read", "none"] = "read"
    ) -> T:
        """Run `handler` in slurmctld. If it rejects the request, print the prefix and reason, and exit."""
        try:
            return self.controller.rpc(handler, lock)
        except SlurmError as error:
            self.abort(f"{error_prefix}: {error}")

    def before_submission(self, requests: list[JobRequest]) -> None:
        """Called with a job's finished requests. A subclass can raise CommandExit to keep them unsent."""

    def log_plugin_messages(self, messages: list[str], level: str) -> None:
        """Show the user what a job_submit plugin wrote with `slurm.log_user`."""
        for line in filter(None, "\n".join(messages).split("\n")):
            self.log.write(level, line)

    def path(self, name: str) -> str:
        """Return the absolute path of a name that may be relative to the working directory."""
        return posixpath.normpath(posixpath.join(self.process.cwd, name))

    def read_file(self, name: str) -> bytes | None:
        """Return the content of a file on the caller's host, or None if it cannot be read."""
        try:
            return self.cluster.machines.files(self.process.host, self.process.user).read(self.path(name))
        except OSError:
            return None

    def report_problem(self, problem: Problem) -> None:
        """Record a finding. The command's output does not change, so that it still matches Slurm's."""
        file = problem.file and problem.file.removeprefix(f"{PROJECT_ROOT}/")
        self.cluster.sim.record(ProblemFound(replace(problem, file=file, call=self.cluster.sim.current.call)))

    def not_modelled(
        self,
        feature: str,
        consequence: str = "It has no effect.",
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        """Report that the command was used with a feature that is not simulated."""
        message = f"`{self.name} {feature[:80]}` is not simulated. {consequence}"
        self.report_problem(Problem(RuleId.NOT_MODELLED, message, file, line, severity="note"))

    def fail_not_modelled(self, feature: str) -> NoReturn:
        """Fail because a feature is not simulated, and ignoring it would give a wrong result."""
        subject = f"{self.name} {feature[:80]}"
        message = f"`{subject}` is not simulated. The command fails, although Slurm may accept it."
        # If a hook runs the command, the hook's result may depend on it.
        severity: Severity = "warning" if self.cluster.sim.current.call else "note"
        self.report_problem(Problem(RuleId.NOT_MODELLED, message, severity=severity, subject=subject))
        self.fail(f"the workbench does not simulate `{feature}`")
