"""The commands and node failures that a scenario, the console or a journal applies to the cluster."""

import shlex
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from workbench.cluster.cluster import Cluster
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import CommandResult, Log, Process
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.sim import Condition, SimThread
from workbench.trace.events import CommandEnded, CommandStarted, ProblemFound
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import escape_invalid_utf8, suggest_choice

CommandOrigin = Literal["scenario", "console"]


class Operator:
    """Acts on the cluster as a user or an administrator would."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._sim = cluster.sim
        self._threads: list[SimThread] = []
        self._booted = False
        self._boot = Condition(cluster.sim, "the cluster to start")

    def mark_booted(self) -> None:
        self._booted = True
        self._boot.notify()

    def spawn(self, name: str, task: Callable[[], object]) -> SimThread:
        """Run a task on a new thread, as soon as the cluster has started."""

        def body() -> None:
            self._boot.wait_until(lambda: self._booted)
            task()

        thread = self._sim.spawn(f"{name} {self._sim.next_id(name)}", CONTROLLER_HOST, body)
        self._threads.append(thread)
        return thread

    @property
    def busy(self) -> bool:
        while self._threads and self._threads[-1].done:
            self._threads.pop()
        return bool(self._threads)

    def find_user(self, name: str) -> User:
        if user := self._cluster.machines.find_user(name):
            return user
        raise BadInput(f"There is no user `{name}`.", fix="Use alice, bob or root, or add one under `users`.")

    def prepare_command(self, line: str, user: str, origin: CommandOrigin) -> Callable[[], CommandResult]:
        """Validate a command line, and return the function that runs it."""
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise BadInput(f"The command cannot be split into words: {str(error).lower()}.") from None
        if not words:
            raise BadInput("The command is empty.")
        account = self.find_user(user)
        return lambda: self._run(line, words, account, origin)

    def _run(self, line: str, words: list[str], user: User, origin: CommandOrigin) -> CommandResult:
        """Run a command. Slurm's commands bypass the stubs, which are meant for the script's own commands."""
        sim = self._sim
        log = Log(sim, CONTROLLER_HOST, words[0])
        process = Process(CONTROLLER_HOST, user, log, sim.new_pid(), cwd=PROJECT_ROOT)
        shell, machines = self._cluster.shell, self._cluster.machines
        if words[0] not in shell.programs:
            try:
                return shell.run(process, shlex.join(words), origin=origin)
            except HostLimitExceeded as limit:
                return CommandResult(1, stderr=str(limit).encode())
        sim.current.command = command = sim.next_id("command")
        sim.record(CommandStarted(command, line, CONTROLLER_HOST, user.name, origin))
        result = shell.programs[words[0]](replace(process, env=machines.environment(process)), words, b"")
        stdout, stderr = escape_invalid_utf8(result.stdout), escape_invalid_utf8(result.stderr)
        sim.record(CommandEnded(command, result.status, stdout, stderr))
        return result

    def prepare_node_failure(self, name: str) -> Callable[[], None]:
        """Validate a node's name, and return the function that makes the node fail."""
        controller, message = self._cluster.controller, f"The cluster has no node `{name}`."
        # Before slurmctld has read its configuration, the name can only be checked when the node is to fail.
        if name not in (nodes := controller.nodes.by_name) and (nodes or self._booted):
            raise BadInput(message, fix=suggest_choice(name, nodes))

        def fail() -> None:
            if name in controller.nodes.by_name:
                self._cluster.fail_node(name)
            else:
                skipped = f"An action was skipped. {message}"
                self._sim.record(ProblemFound(Problem(RuleId.ACTION_SKIPPED, skipped, severity="warning")))

        return fail
