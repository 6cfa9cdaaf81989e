"""The files that every host starts with."""

from collections.abc import Iterator
from contextlib import contextmanager
from posixpath import normpath

from workbench.host.disk import SHARED, Disk, Node
from workbench.host.text import encode
from workbench.host.users import Users, home_of
from workbench.project.machine import SeededFile
from workbench.project.scenario import Scenario
from workbench.project.settings import PROJECT_ROOT
from workbench.sim import EPOCH
from workbench.trace.model import Setup
from workbench.trace.problems import BadInput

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


def file_node(data: bytes, modified: int = EPOCH) -> Node:
    """A trace keeps no modes, so what looks like a program may be run."""
    mode = 0o755 if data.startswith(b"#!") else 0o644
    return Node("file", mode, "root", modified, modified, bytearray(data))


def _link(target: str) -> Node:
    return Node("link", 0o777, content=bytearray(encode(target)))


def project_key(name: str) -> str:
    """A project file as a scenario may spell it, as a key of `Setup.files`."""
    return normpath(name).removeprefix(PROJECT_ROOT + "/")


def build_image(setup: Setup, scenario: Scenario, users: Users) -> Disk:
    image = Disk()
    _plant_system(image, users)
    for name, data in setup.files.items():
        with _blaming(setup, name):
            image.plant(f"{PROJECT_ROOT}/{name}", file_node(data))
    for name, target in setup.links.items():
        with _blaming(setup, name):
            image.plant(f"{PROJECT_ROOT}/{name}", _link(target))
    for name in scenario.stubs.project_files():
        _require(image, setup, name)
    for path, name in scenario.machine.mounts.items():
        with _blaming(setup, path):
            source = _require(image, setup, name)
            if normpath(path) != source:
                image.plant(path, _link(source))
    for path, seeded in scenario.stubs.files.items():
        with _blaming(setup, path):
            image.plant(path, _seeded_node(path, seeded))
    for path in scenario.machine.shared:
        with _blaming(setup, path):
            _share(image, path)
    return image


def _plant_system(image: Disk, users: Users) -> None:
    for path in _FOLDERS:
        image.plant(path, Node("folder", 0o755))
    for path in _SCRATCH_FOLDERS:
        image.plant(path, Node("folder", 0o1777))
    for path, target in _LINKS.items():
        image.plant(path, _link(target))
    for name in _DEVICES:
        image.plant(f"/dev/{name}", Node("device", 0o666, content=bytearray(name.encode())))
    for user in users.by_name.values():
        image.plant(home_of(user), Node("folder", 0o750, user.name))
    image.plant("/etc/passwd", file_node(encode(users.passwd_file())))
    image.plant("/etc/group", file_node(encode(users.group_file())))


def _seeded_node(path: str, seeded: str | SeededFile) -> Node:
    if isinstance(seeded, str):
        seeded = SeededFile(seeded)
    node = Node("folder", 0o755) if path.endswith("/") else file_node(encode(seeded.text))
    node.owner = seeded.owner
    if seeded.mode:
        node.mode = int(seeded.mode, 8)
    return node


def _share(image: Disk, path: str) -> None:
    try:
        found = image.locate(path)[1]
    except OSError:
        found = None
    if found is None:
        image.plant(path, found := Node("folder", 0o755))
    for _, node in found.walk(path):
        node.keeper = SHARED


def _require(image: Disk, setup: Setup, name: str) -> str:
    """The path of a project file or folder that the scenario names."""
    path = normpath(f"{PROJECT_ROOT}/{project_key(name)}")
    try:
        if image.locate(path)[1] and f"{path}/".startswith(f"{PROJECT_ROOT}/"):
            return path
    except OSError:
        pass
    fix = "Name a file by its path inside the project folder."
    raise BadInput(f"The project has no {name}.", setup.scenario, _line_of(setup, name), fix)


def _line_of(setup: Setup, text: str) -> int | None:
    before, found, _ = setup.files.get(setup.scenario, b"").partition(encode(text))
    return before.count(b"\n") + 1 if found else None


@contextmanager
def _blaming(setup: Setup, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path} cannot be put on the hosts: {error.strerror}."
        raise BadInput(message, setup.scenario, _line_of(setup, path), "Choose another path.") from None
