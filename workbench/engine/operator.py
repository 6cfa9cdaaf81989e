"""What people do to the cluster, whether a scenario, the console or a journal says so."""

import shlex
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from workbench.cluster.cluster import Cluster
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import CommandResult, Log, Process
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.sim import Condition, SimThread
from workbench.trace.events import CommandEnded, CommandStarted
from workbench.util.problems import BadInput
from workbench.util.text import escape_invalid_utf8, suggest_choice

CommandOrigin = Literal["scenario", "console"]


class Operator:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._sim = cluster.sim
        self._threads: list[SimThread] = []
        self._booted = False
        self._boot = Condition(cluster.sim, "the cluster to start")

    def mark_booted(self) -> None:
        self._booted = True
        self._boot.notify()

    def spawn(self, name: str, errand: Callable[[], object]) -> SimThread:
        """Do it on a thread of its own, once the cluster has started."""

        def body() -> None:
            self._boot.wait_until(lambda: self._booted)
            errand()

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
        """Checks the line now, and gives the function that runs it."""
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise BadInput(f"The command cannot be split into words: {str(error).lower()}.") from None
        if not words:
            raise BadInput("The command is empty.")
        who = self.find_user(user)
        return lambda: self._run(line, words, who, origin)

    def _run(self, line: str, words: list[str], user: User, origin: CommandOrigin) -> CommandResult:
        """Slurm's own commands get past the stubs, which are there for the script."""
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
        done = shell.programs[words[0]](replace(process, env=machines.environment(process)), words, b"")
        sim.record(
            CommandEnded(
                command, done.status, escape_invalid_utf8(done.stdout), escape_invalid_utf8(done.stderr)
            )
        )
        return done

    def prepare_node_failure(self, name: str) -> Callable[[], None]:
        """Checks the name now, and gives the function that fails the node."""
        nodes = self._cluster.controller.nodes.by_name
        if name not in nodes:
            raise BadInput(f"The cluster has no node `{name}`.", fix=suggest_choice(name, nodes))
        return lambda: (
            self._cluster.fail_node(name) if name in self._cluster.controller.nodes.by_name else None
        )
