"""All the simulated hosts of one run."""

from collections.abc import Mapping

from msgspec.structs import replace

from workbench.host.fs.disk import Disk
from workbench.host.fs.file_system import FileObserver, FileSystem
from workbench.host.fs.image import build_image, save_project_file
from workbench.host.process import Process
from workbench.host.users import LOGIN_SHELL, UserDatabase, home_of
from workbench.project.scenario.scenario import Scenario
from workbench.project.settings import User
from workbench.sim import EPOCH, Sim
from workbench.trace.events import Place, ProjectFileChanged
from workbench.trace.model import Setup

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machines:
    """The files, users and environment variables of every simulated host."""

    def __init__(self, sim: Sim, setup: Setup, scenario: Scenario) -> None:
        self.sim = sim
        self.settings = scenario.machine
        self.limits = scenario.machine.limits
        self.users = UserDatabase(scenario.users)
        self.has_generated_conf = "slurm.conf" in setup.generated_files
        self.last_missing_file = ""  # The latest file that a script opened for reading and did not find.
        self.ended_task_pids: set[int] = set()  # A real host has no folder in /proc for these either.
        self.file_observer: FileObserver | None = None
        self._project_files = dict(setup.files)
        self._project_times: dict[str, int] = {}
        self._image = build_image(setup, scenario, self.users)
        self._file_systems: dict[str, FileSystem] = {}

    @property
    def project_files(self) -> Mapping[str, bytes]:
        return self._project_files

    def replace_project_file(self, name: str, data: bytes) -> None:
        """Replace a project file on every host. Its mtime grows by at least a second, so Slurm notices."""
        modified = max(self.sim.unix_time, self._project_times.get(name, EPOCH) + 1)
        self._project_files[name], self._project_times[name] = data, modified
        for disk in (self._image, *(files.disk for files in self._file_systems.values())):
            try:
                save_project_file(disk, name, data, modified)
            except OSError:
                continue  # On this host, a script has replaced the folder with a file.
        self.sim.record(ProjectFileChanged(name, data))

    def files(self, host: str, user: User | None = None) -> FileSystem:
        """Return a host's file system for Slurm's own use, as root or as `user`. No limits apply to it."""
        files = self._file_systems.get(host)
        if files is None:
            files = FileSystem(self.sim, host, Disk(self._image), self.limits, self.users)
            self._file_systems[host] = files
        if user and user.uid:
            files = replace(files)
            files.become(user)
        return files

    def files_for_process(self, process: Process, place: Place | None = None) -> FileSystem:
        """Return the file system as a script in this process sees it."""
        self.users.add_if_missing(process.user)
        files = replace(
            self.files(process.host),
            cwd=process.cwd,
            place=place,
            is_script=True,
            observer=self.file_observer,
        )
        files.become(process.user)
        return files

    def find_user(self, name_or_uid: str | int) -> User | None:
        return self.users.find(name_or_uid)

    def environment(self, process: Process) -> dict[str, str]:
        user = process.user
        defaults = {
            "HOME": home_of(user),
            "HOSTNAME": process.host,
            "LOGNAME": user.name,
            "PATH": PATH,
            "SHELL": LOGIN_SHELL,
            "USER": user.name,
        }
        return defaults | self.settings.environment | process.env
