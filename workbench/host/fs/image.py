"""Builds the disk image: the files that every host starts with."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from posixpath import dirname, normpath

from workbench.host.fs.disk import SHARED, Disk, Inode
from workbench.host.text import encode
from workbench.host.users import UserDatabase, home_of
from workbench.project.conf.slurm_conf import read_slurm_conf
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
_SLURM_USER_FOLDERS = ("/run/slurmctld", "/var/lib/slurm", "/var/log/slurm", "/var/spool/slurmctld")
_LINKS = {"/var/run": "/run", "/var/lock": "/run/lock"}
_DEVICES = ("null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr")


def file_inode(data: bytes, modified: int = EPOCH) -> Inode:
    """Return an inode for a file. A trace does not store modes, so a file with a `#!` line is executable."""
    mode = 0o755 if data.startswith(b"#!") else 0o644
    return Inode("file", mode, "root", modified, modified, bytearray(data))


def save_project_file(disk: Disk, name: str, data: bytes, modified: int) -> None:
    """Replace a project file as an editor does, which keeps the owner and mode that it was given."""
    path, node = f"{PROJECT_ROOT}/{name}", file_inode(data, modified)
    if (old := _find(disk, path)) and old.kind == "file":
        node.owner, node.group = old.owner, old.group
        if old.mode != file_inode(bytes(old.content[:2])).mode:
            node.mode = old.mode
    disk.install(path, node)


def _link_inode(target: str) -> Inode:
    return Inode("link", 0o777, content=bytearray(encode(target)))


def project_key(name: str) -> str:
    """Convert a project file's name, as a scenario may write it, to its key in `Setup.files`."""
    return normpath(name).removeprefix(PROJECT_ROOT + "/")


def build_image(setup: Setup, scenario: Scenario, users: UserDatabase) -> Disk:
    image = Disk()
    _install_system_files(image, users)
    _give_folders_to_slurm_user(image, setup, users)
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
    for path in scenario.machine.shared:
        with _as_input_error(setup, path):
            if _find(image, path) is None:  # The site's permissions are unknown, so nobody is refused.
                image.install(path, Inode("folder", 0o777))
    for path, seeded in scenario.stubs.files.items():
        with _as_input_error(setup, path):
            _install_seeded(image, users, path, SeededFile(seeded) if isinstance(seeded, str) else seeded)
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


def _give_folders_to_slurm_user(image: Disk, setup: Setup, users: UserDatabase) -> None:
    """Create the folders that a SlurmUser other than root owns on a working cluster."""
    if not any(b"slurmuser" in data.lower() for data in setup.files.values()):
        return  # Most projects do not set it, and reading slurm.conf takes time.
    try:
        conf = read_slurm_conf(setup.files)
    except BadInput:  # slurmctld reports this when it starts.
        return
    user = users.slurm_user(conf.get("SlurmUser"))
    if user.uid == 0:
        return
    own_files = (conf.get(key) for key in ("SlurmctldLogFile", "SlurmctldPidFile", "SlurmSchedLogFile"))
    new_folders = [dirname(path) for path in own_files if _find(image, dirname(path)) is None]
    for path in (*_SLURM_USER_FOLDERS, conf.get("StateSaveLocation", "/var/spool"), *new_folders):
        if path.startswith("/") and path.rstrip("/") not in _SCRATCH_FOLDERS:
            with suppress(OSError):
                image.install(path, Inode("folder", 0o755, user.name))


def _install_seeded(image: Disk, users: UserDatabase, path: str, seeded: SeededFile) -> None:
    """Create a file of `stubs.files`. An entry without a text only sets an existing file's attributes."""
    is_folder, node = path.endswith("/"), _find(image, path)
    if node is None or (seeded.text is not None and not is_folder):
        node = Inode("folder", 0o755) if is_folder else file_inode(encode(seeded.text or ""))
        image.install(path, node)
        node.owner = (_find(image, dirname(path.rstrip("/"))) or node).owner
    if seeded.owner:
        node.owner = users.owner(seeded.owner).name
    if seeded.group:
        node.group = users.find_group(seeded.group) or seeded.group
    if seeded.mode:
        node.mode = int(seeded.mode, 8)


def _find(image: Disk, path: str) -> Inode | None:
    try:
        return image.locate(path)[1]
    except OSError:
        return None


def _mark_shared(image: Disk, path: str) -> None:
    if found := _find(image, path):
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
