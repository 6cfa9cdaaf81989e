"""All the simulated hosts of one run."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from random import Random
from string import ascii_letters, digits
from typing import TYPE_CHECKING, Literal, NamedTuple

from workbench.host.context import Capture, Command, Context
from workbench.host.disk import Disk, Node
from workbench.host.files import FileTree
from workbench.host.image import build_image, file_node
from workbench.host.process import KILLED, Completed, Process, Program
from workbench.host.stubs import StubTable
from workbench.host.text import printable
from workbench.host.users import Users, home_of
from workbench.project.scenario import Scenario
from workbench.project.settings import PROJECT_ROOT, User
from workbench.sim import EPOCH, MILLISECOND, Signal, Sim
from workbench.trace.events import CommandEnded, CommandStarted, Place, ProjectFileChanged
from workbench.trace.journal import ShellResult, SpoilCommand
from workbench.trace.model import Setup

if TYPE_CHECKING:
    from workbench.host.jail.shells import RealShells

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_FORK_US = MILLISECOND

MomentKind = Literal["command", "stub", "sleep", "file"]


class Moment(NamedTuple):
    """A point at which a hook touched its machine, and so one at which a fault may matter."""

    kind: MomentKind
    step: int
    time_us: int
    call: int | None
    lasts_us: int = 0


class Machines:
    def __init__(self, sim: Sim, setup: Setup, scenario: Scenario) -> None:
        self.sim = sim
        self.settings = scenario.machine
        self.limits = scenario.machine.limits
        self.modules = scenario.stubs.modules
        self.qos = scenario.qos
        self.stubs = StubTable(scenario.stubs.commands)
        self.users = Users(scenario.users)
        self.programs: dict[str, Program] = {}
        self.moments: list[Moment] = []
        self.locked: set[Node] = set()  # By flock.
        self.unlocked = Signal(sim, "flock")
        self._project_files = dict(setup.files)
        self._project_times: dict[str, int] = {}
        self._image = build_image(setup, scenario, self.users)
        self._trees: dict[str, FileTree] = {}

    @property
    def project_files(self) -> Mapping[str, bytes]:
        return self._project_files

    @cached_property
    def shells(self) -> "RealShells":
        from workbench.host.jail.shells import RealShells

        return RealShells()

    def replace_project_file(self, name: str, data: bytes) -> None:
        """The new file is later by at least a second, so that Slurm notices it."""
        modified = max(self.sim.unix_time, self._project_times.get(name, EPOCH) + 1)
        self._project_files[name], self._project_times[name] = data, modified
        for disk in (self._image, *(tree.disk for tree in self._trees.values())):
            try:
                disk.plant(f"{PROJECT_ROOT}/{name}", file_node(data, modified))
            except OSError:
                continue  # A script has put a file where this host's folder was.
        self.sim.record(ProjectFileChanged(name, data))

    def files(self, host: str) -> FileTree:
        """As Slurm sees and changes them."""
        tree = self._trees.get(host)
        if tree is None:
            tree = self._trees[host] = FileTree(self.sim, host, Disk(self._image), self.limits)
        return tree

    def files_of(self, process: Process, place: Place | None = None) -> FileTree:
        """As a script in that process sees and changes them."""
        self.users.admit(process.user)
        disk = self.files(process.host).disk
        return FileTree(
            self.sim,
            process.host,
            disk,
            self.limits,
            process.user.name,
            process.cwd,
            place=place,
            is_script=True,
        )

    def user(self, name_or_uid: str | int) -> User | None:
        return self.users.find(name_or_uid)

    def environment(self, process: Process) -> dict[str, str]:
        user = process.user
        own = {
            "HOME": home_of(user),
            "HOSTNAME": process.host,
            "LOGNAME": user.name,
            "PATH": PATH,
            "SHELL": "/bin/bash",
            "USER": user.name,
        }
        return own | self.settings.environment | process.env

    @cached_property
    def chance(self) -> Random:
        """Behind /dev/urandom and the names of temporary files."""
        return Random(self.sim.seed)

    def random_letters(self, count: int) -> str:
        return "".join(self.chance.choices(ascii_letters + digits, k=count))

    def add_program(self, name: str, program: Program) -> None:
        self.programs[name] = program

    def spoil(self, action: SpoilCommand) -> None:
        self.stubs.spoil(action)

    def recall(self, results: Iterable[ShellResult], mark_missing: bool = False) -> None:
        """Answer from a journal what a real shell answered before."""
        if (recorded := list(results)) or mark_missing:
            self.shells.recall(recorded, mark_missing)

    def forget(self) -> None:
        """The run has left its journal, so the answers still to come may no longer be true."""
        self.shells.recall((), False)

    def note(self, kind: MomentKind, lasts_us: int = 0) -> None:
        sim = self.sim
        self.moments.append(Moment(kind, sim.step, sim.now_us, sim.current.call, lasts_us))

    def sleep(self, duration_us: int, why: str) -> None:
        self.note("sleep", duration_us)
        self.sim.sleep(duration_us, printable(why))

    def run(
        self,
        process: Process,
        line: str,
        stdin: bytes = b"",
        origin: Literal["scenario", "console", "script"] = "script",
        place: Place | None = None,
    ) -> Completed:
        """Run a line as `sh -c` would, in cluster time. Raises LimitExceeded."""
        from workbench.host.shell import run_line

        sim, thread, began_us = self.sim, self.sim.current, self.sim.now_us
        command = Command(sim.next_id("command"), place)
        user, shown = process.user.name, printable(line)
        sim.record(CommandStarted(command.id, shown, process.host, user, origin, thread.call, place))
        self.note("command")
        out, err = Capture(self.limits.output_mb), Capture(self.limits.output_mb)
        files, env = self.files_of(process, place), self.environment(process)
        outer, thread.command = thread.command, command.id
        status = KILLED
        try:
            result = run_line(Context(self, command, process, files, env, out, err, stdin), line)
            if sim.now_us == began_us:
                sim.sleep(sim.latency(_FORK_US), shown)
            status = result
        finally:
            thread.command = outer
            texts = printable(out.data), printable(err.data)
            sim.record(CommandEnded(command.id, status, *texts, command.answered_by, command.afresh))
        return Completed(status, bytes(out.data), bytes(err.data))
