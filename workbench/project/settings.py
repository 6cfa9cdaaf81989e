"""The typed settings of a cluster, as read from slurm.conf and resources.yaml."""

from typing import Self

from msgspec import Struct, field

from workbench.project.templates import TEMPLATE_SUFFIXES
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.slurm.states import PartitionState
from workbench.util.problems import BadInput, Problem

PROJECT_ROOT = "/etc/slurm"
CONFIG_FILES = ("slurm.conf", "resources.yaml", *(f"slurm.conf{suffix}" for suffix in TEMPLATE_SUFFIXES))
CONTROLLER_HOST = "head"


class User(Struct, frozen=True):
    """A user of the simulated cluster."""

    name: str
    uid: int
    gid: int
    groups: tuple[str, ...] = ()  # In addition to the group that has the user's name.
    accounts: tuple[str, ...] = ()  # The first one is the default.
    qos: tuple[str, ...] = ()  # The first one is the default.


class NodeConf(Struct, frozen=True):
    """The configuration of one node."""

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
    tmp_disk_mb: int = 0


class PartitionConf(Struct, frozen=True):
    """The configuration of one partition."""

    name: str
    nodes: tuple[str, ...]
    default: bool = False
    state: PartitionState = PartitionState.UP
    max_minutes: int = INFINITE
    default_minutes: int | None = None
    min_nodes: int = 0
    max_nodes: int = INFINITE
    values: dict[str, str] = field(default_factory=dict)  # All values on its line, by lower-case key.

    def flag(self, key: str) -> bool:
        return self.values.get(key.lower(), "").lower() in ("yes", "true", "1")


class SlurmConf(Struct, frozen=True):
    """The contents of slurm.conf."""

    nodes: tuple[NodeConf, ...]  # In Slurm's order, which is sorted by name.
    partitions: tuple[PartitionConf, ...]
    licenses: dict[str, int]
    values: dict[str, str]  # All other settings, by lower-case key.
    ignored_keys: tuple[str, ...] = ()  # Keys that the simulation does not use, as they were written.
    notes: tuple[Problem, ...] = ()  # Findings about the file, such as settings that are not simulated.
    default_keys: frozenset[str] = frozenset()  # The keys of `values` that the file does not set.
    is_incomplete: bool = False  # The file has template placeholders, or includes a missing file.
    release: Release = DEFAULT_RELEASE  # The release of the daemon that has read the file.

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key.lower(), default)

    def selects_lua(self, key: str) -> bool:
        """Whether a plugin setting is `lua`, with or without a prefix such as `jobcomp/`."""
        return self.get(key).lower().rpartition("/")[2] == "lua"

    def number(self, key: str, default: int) -> int:
        """Return a numeric setting, or `default` if it is not set or is unlimited."""
        text = self.get(key)
        return int(text) if text.isdecimal() else default

    def options(self, key: str) -> dict[str, str]:
        """Return the options of a comma-separated setting such as SchedulerParameters, by lower-case name."""
        pairs = (item.strip().partition("=") for item in self.get(key).split(",") if item.strip())
        return {name.lower(): value for name, _, value in pairs}


class LayerConf(Struct, frozen=True):
    """The configuration of one layer of a hierarchical resource."""

    name: str  # For an unnamed layer, this is its host list, such as "n[1-4]".
    nodes: tuple[str, ...]  # In Slurm's order. A mode 3 parent has the nodes of its children.
    count: int
    base: tuple[tuple[str, int], ...] = ()
    parent: str = ""  # For an unnamed layer, the parent is derived from the node lists.
    disabled: bool = False


class PluginConf(Struct, frozen=True):
    """The `plugin` section of a hierarchical resource."""

    type: str
    config: dict[str, str]
    maintenance_cycle: int = 0
    maintenance_timeout: int = 3
    line: int = 0


class ResourceConf(Struct, frozen=True):
    """The configuration of one hierarchical resource."""

    name: str
    mode: int
    layers: tuple[LayerConf, ...]  # In the order of the file, but in mode 3 the deepest come first.
    named: bool = True  # Whether its layers have a `layer_name`.
    variables: dict[str, int] = field(default_factory=dict)
    disabled: bool = False
    plugin: PluginConf | None = None
    line: int = 0


class ConfigRejected(BadInput):
    """A real slurmctld would not start with this file. `log` has the level and text of its log lines."""

    log: tuple[tuple[str, str], ...] = ()

    def with_log(self, *lines: tuple[str, str]) -> Self:
        self.log = lines
        return self
