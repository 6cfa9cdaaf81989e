"""Builds the disk image: the files that every host starts with."""

from collections.abc import Iterator
from contextlib import contextmanager
from posixpath import normpath

from workbench.host.fs.disk import SHARED, Disk, Inode
from workbench.host.text import encode
from workbench.host.users import UserDatabase, home_of
from workbench.project.scenario.machine import SeededFile
from workbench.project.scenario.scenario import Scenario
from workbench.project.settings import PROJECT_ROOT
from workbench.sim import EPOCH
from workbench.trace.model import Setup
from workbench.util.problems import BadInput

_FOLDERS = (
    PROJECT_ROOT,
    "/opt",
    "/run",
    "/usr/local/bin",
    "/var/lib",
    "/var/log/slurm",
    "/var/spool/slurmctld",
    "/var/spool/slurmd",
)
_SCRATCH_FOLDERS = ("/tmp", "/var/tmp", "/run/lock", "/dev/shm")
_LINKS = {"/var/run": "/run", "/var/lock": "/run/lock"}
_DEVICES = ("null", "zero", "random", "urandom", "stdin", "stdout", "stderr")


def file_inode(data: bytes, modified: int = EPOCH) -> Inode:
    """Return an inode for a file. A trace does not store modes, so a file with a `#!` line is executable."""
    mode = 0o755 if data.startswith(b"#!") else 0o644
    return Inode("file", mode, "root", modified, modified, bytearray(data))


def _link_inode(target: str) -> Inode:
    return Inode("link", 0o777, content=bytearray(encode(target)))


def project_key(name: str) -> str:
    """Convert a project file's name, as a scenario may write it, to its key in `Setup.files`."""
    return normpath(name).removeprefix(PROJECT_ROOT + "/")


def build_image(setup: Setup, scenario: Scenario, users: UserDatabase) -> Disk:
    image = Disk()
    _install_system_files(image, users)
    for name, data in setup.files.items():
        with _as_input_error(setup, name):
            image.install(f"{PROJECT_ROOT}/{name}", file_inode(data))
    for name, target in setup.links.items():
        with _as_input_error(setup, name):
            image.install(f"{PROJECT_ROOT}/{name}", _link_inode(target))
    for name in scenario.stubs.project_files():
        _existing_project_path(image, setup, name)
    for path, name in scenario.machine.mounts.items():
        with _as_input_error(setup, path):
            source = _existing_project_path(image, setup, name)
            if normpath(path) != source:
                image.install(path, _link_inode(source))
    for path, seeded in scenario.stubs.files.items():
        with _as_input_error(setup, path):
            image.install(path, _seeded_inode(path, seeded))
    for path in scenario.machine.shared:
        with _as_input_error(setup, path):
            _mark_shared(image, path)
    return image


def _install_system_files(image: Disk, users: UserDatabase) -> None:
    for path in _FOLDERS:
        image.install(path, Inode("folder", 0o755))
    for path in _SCRATCH_FOLDERS:
        image.install(path, Inode("folder", 0o1777))
    for path, target in _LINKS.items():
        image.install(path, _link_inode(target))
    for name in _DEVICES:
        image.install(f"/dev/{name}", Inode("device", 0o666, content=bytearray(name.encode())))
    for user in users.by_name.values():
        image.install(home_of(user), Inode("folder", 0o750, user.name))
    image.install("/etc/passwd", file_inode(encode(users.passwd_file())))
    image.install("/etc/group", file_inode(encode(users.group_file())))


def _seeded_inode(path: str, seeded: str | SeededFile) -> Inode:
    if isinstance(seeded, str):
        seeded = SeededFile(seeded)
    node = Inode("folder", 0o755) if path.endswith("/") else file_inode(encode(seeded.text))
    node.owner = seeded.owner
    if seeded.mode:
        node.mode = int(seeded.mode, 8)
    return node


def _mark_shared(image: Disk, path: str) -> None:
    try:
        found = image.locate(path)[1]
    except OSError:
        found = None
    if found is None:
        image.install(path, found := Inode("folder", 0o755))
    for _, node in found.walk(path):
        node.owning_disk = SHARED


def _existing_project_path(image: Disk, setup: Setup, name: str) -> str:
    """Return the path of a project file or folder. Raises BadInput if it does not exist."""
    path = normpath(f"{PROJECT_ROOT}/{project_key(name)}")
    try:
        if image.locate(path)[1] and f"{path}/".startswith(f"{PROJECT_ROOT}/"):
            return path
    except OSError:
        pass
    fix = "Use a path that is relative to the project folder."
    raise BadInput(
        f"`{name}` does not exist in the project.", setup.scenario, _scenario_line_of(setup, name), fix
    )


def _scenario_line_of(setup: Setup, text: str) -> int | None:
    before, found, _ = setup.files.get(setup.scenario, b"").partition(encode(text))
    return before.count(b"\n") + 1 if found else None


@contextmanager
def _as_input_error(setup: Setup, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"`{path}` cannot be created on the simulated hosts: {error.strerror}."
        raise BadInput(
            message, setup.scenario, _scenario_line_of(setup, path), "Choose another path."
        ) from None
