"""The request that is sent into the isolated namespaces, and the reply that comes back."""

from typing import Literal

from msgspec import Struct

from workbench.verify.installation import SlurmInstallation
from workbench.verify.transcript import ClusterTranscript

NAMESPACES_CREATED = b"\n"  # The agent writes this when it is ready for its user ids to be mapped.
SYSTEM_FOLDER = "/.system"  # The machine's folders are mounted below it, and from there at their own paths.
RUNTIME_FOLDER = "/run/workbench"
LOG_FOLDER = "/var/log/slurm"
MUNGE_SOCKET = f"{RUNTIME_FOLDER}/munge"
NOBODY_ID = 65534


class FileEntry(Struct, frozen=True):
    """A file, folder or symbolic link to create on the cluster."""

    path: str
    kind: Literal["file", "folder", "link"]
    content: bytes = b""  # The data, or the target of a link.
    mode: int = 0o755
    uid: int = 0
    gid: int = 0


class LoginUser(Struct, frozen=True):
    """A user who can run a scenario's commands."""

    uid: int
    gid: int
    groups: list[int]
    environment: dict[str, str]


class FileReplacement(Struct, frozen=True):
    """What a `copy` step writes, and the nodes that the configuration has afterwards."""

    content: bytes
    nodes: list[str]


class AccountingSetup(Struct, frozen=True):
    """The arguments of the sacctmgr commands that fill the database."""

    before_controller: list[list[str]] = []  # slurmctld does not start unless each partition's QOS exists.
    after_controller: list[list[str]] = []  # A limit can name a TRES only after slurmctld has registered it.


class ClusterRequest(Struct, frozen=True):
    """Everything that the agent needs. Without a scenario, it only tests the isolation."""

    installation: SlurmInstallation | None
    scenario: bytes | None = None
    files: list[FileEntry] = []
    users: dict[str, LoginUser] = {}  # By name and by uid.
    nodes: list[str] = []
    replacements: list[FileReplacement] = []  # One for each `copy` step, in order.
    accounting: AccountingSetup | None = None  # None means that slurmdbd does not run.
    lua: str = "5.4"  # The Lua version for command stubs.
    max_wait: float = 60  # The longest that one step may take, in seconds.
    stop_if_controller_dies: bool = False
    commands: dict[str, str] = {}  # The path of each Slurm command. Stubs never replace these files.


class ClusterReply(Struct, frozen=True):
    """The agent's only message."""

    transcript: ClusterTranscript | None = None
    version: str = ""  # The output of `slurmctld -V`, if the request has no scenario.
    error: str = ""
    isolation_failed: bool = False


class ClusterFailure(Exception):
    """The real cluster cannot continue. The message is a sentence that gives the reason."""
