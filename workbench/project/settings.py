"""The typed settings of a cluster, as slurm.conf and resources.yaml give them."""

from typing import Self

from msgspec import Struct, field

from workbench.slurm.constants import INFINITE
from workbench.slurm.states import PartitionState
from workbench.util.problems import BadInput, Problem

PROJECT_ROOT = "/etc/slurm"
CONFIG_FILES = ("slurm.conf", "resources.yaml")
CONTROLLER_HOST = "head"


class User(Struct, frozen=True):
    name: str
    uid: int
    gid: int
    groups: tuple[str, ...] = ()  # Besides the one of the user's own name.
    accounts: tuple[str, ...] = ()  # The default one first.
    qos: tuple[str, ...] = ()  # The default one first.


class NodeConf(Struct, frozen=True):
    name: str
    cpus: int = 1
    memory_mb: int = 1
    sockets: int = 1
    cores_per_socket: int = 1
    threads_per_core: int = 1
    features: tuple[str, ...] = ()
    gres: tuple[tuple[str, str, int], ...] = ()  # Name, type (may be empty) and count.
    weight: int = 1
    state: str = "UNKNOWN"
    reason: str = ""


class PartitionConf(Struct, frozen=True):
    name: str
    nodes: tuple[str, ...]
    default: bool = False
    state: PartitionState = PartitionState.UP
    max_minutes: int = INFINITE
    default_minutes: int | None = None
    min_nodes: int = 0
    max_nodes: int = INFINITE
    values: dict[str, str] = field(default_factory=dict)  # Every key of its line, in lower case.

    def flag(self, key: str) -> bool:
        return self.values.get(key.lower(), "").lower() in ("yes", "true", "1")


class SlurmConf(Struct, frozen=True):
    nodes: tuple[NodeConf, ...]  # In Slurm's order, which is sorted by name.
    partitions: tuple[PartitionConf, ...]
    licenses: dict[str, int]
    values: dict[str, str]  # Every other key, in lower case.
    ignored_keys: tuple[str, ...] = ()  # Keys that nothing here acts on, as they were spelt.
    notes: tuple[Problem, ...] = ()  # What would matter on a real cluster, and is left out here.

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key.lower(), default)

    def selects_lua(self, key: str) -> bool:
        """Whether a plugin setting is `lua`, with or without its type in front."""
        return self.get(key).lower().rpartition("/")[2] == "lua"

    def number(self, key: str, default: int) -> int:
        """The reader has checked the numeric keys that the workbench acts on."""
        text = self.get(key)
        return int(text) if text.isdecimal() else default

    def options(self, key: str) -> dict[str, str]:
        """A comma-separated value such as SchedulerParameters, by option name in lower case."""
        pairs = (item.strip().partition("=") for item in self.get(key).split(",") if item.strip())
        return {name.lower(): value for name, _, value in pairs}


class LayerConf(Struct, frozen=True):
    name: str  # In the form without names: its ranged node list.
    nodes: tuple[str, ...]  # In Slurm's order. A mode 3 parent has its children's.
    count: int
    base: tuple[tuple[str, int], ...] = ()
    parent: str = ""  # Also worked out in the form without names.
    disabled: bool = False


class PluginConf(Struct, frozen=True):
    type: str
    config: dict[str, str]
    maintenance_cycle: int = 0
    maintenance_timeout: int = 3
    line: int = 0


class ResourceConf(Struct, frozen=True):
    name: str
    mode: int
    layers: tuple[LayerConf, ...]  # In layer order: the file's, but in mode 3 deeper layers first.
    named: bool = True
    variables: dict[str, int] = field(default_factory=dict)
    disabled: bool = False
    plugin: PluginConf | None = None
    line: int = 0


class ConfigRejected(BadInput):
    """A real slurmctld would not start on this file. `log` has its lines, as level and text."""

    log: tuple[tuple[str, str], ...] = ()

    def with_log(self, *lines: tuple[str, str]) -> Self:
        self.log = lines
        return self
